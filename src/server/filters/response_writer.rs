//! Writes a response's body, compressed if possible, and gives up on a caller who does not read it.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::StreamExt;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::BodyExt;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TrySendError;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::audit::Audit;
use super::max_in_flight::Permit;
use crate::api::interval::Interval;
use crate::api::text::one_line;
use crate::memory::{Charge, MemoryAccount};
use crate::server::connection::ABORT;
use crate::server::proxy::Tunnel;
use crate::server::response::{Compressible, EndsByItself};
use crate::server::state::Server;

/// How long a caller may read nothing. A watch can be resumed, and a list would have to begin again.
const LIST_TIMEOUT: Duration = Duration::from_secs(120);
const STREAM_TIMEOUT: Interval = Interval::from_secs(30);
/// How long a watch gets for its last bookmark when the server stops. It may be waiting for a member or for the hub.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// hyper buffers a chunk whole, whether or not the caller reads. A large body is split, so that its request counts as in
/// flight until it has been read.
const PIECE_BYTES: usize = 192 << 10;
const COMPRESSOR_BYTES: usize = 384 << 10;

pub struct ResponseWriter {
    pub audit: Audit,
    pub gzip: bool,
    pub is_long_running: bool,
    /// The response is framed as a WebSocket afterwards.
    pub is_websocket: bool,
    pub permit: Option<Permit>,
    /// The request's account, and the charge for the request itself. A request with no user has neither.
    pub memory: Option<(Arc<MemoryAccount>, Charge)>,
}

impl ResponseWriter {
    pub async fn write(self, server: &Server, mut response: Response<Body>) -> Response<Body> {
        let Self { mut audit, gzip, is_long_running, is_websocket, permit, memory } = self;
        audit.record(&mut response);
        if is_websocket && response.status() == StatusCode::OK {
            audit.code = StatusCode::SWITCHING_PROTOCOLS.as_u16();
        }

        let Some((account, charge)) = memory else { return response };
        let stopping = server.lifecycle.stopping.clone();
        let abort = ABORT.get();
        if let Some(tunnel) = response.extensions_mut().remove::<Tunnel>() {
            server.lifecycle.tasks.spawn(async move {
                stopping.run_until_cancelled(abort.run_until_cancelled(tunnel.run())).await;
                drop((permit, charge));
            });
            return response;
        }

        let gzip = gzip && response.extensions().get::<Compressible>().is_some() && response.status() == 200;
        if !gzip && response.body().size_hint().exact().is_some_and(|bytes| bytes <= PIECE_BYTES as u64) {
            account.set_unread(true);
            let whole = std::mem::take(response.body_mut()).collect().await.map(|body| body.to_bytes());
            return response.map(|_| charged(whole.unwrap_or_default(), &account).into());
        }

        if gzip {
            response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            response.headers_mut().append(header::VARY, HeaderValue::from_static("Accept-Encoding"));
        }

        let (chunks, mut receiver) = mpsc::channel(1);
        let copier = BodyCopier {
            chunks,
            account,
            abort,
            timeout: if is_long_running { STREAM_TIMEOUT.get() } else { LIST_TIMEOUT },
            stopping: if is_long_running { stopping } else { CancellationToken::new() },
            stop_grace: response.extensions().get::<EndsByItself>().map(|_| STOP_GRACE),
            is_watch: audit.verb == "watch",
        };

        let span = audit.span.clone();
        // A long-running request is logged when it starts, and not hours later.
        let mut audit = Some(audit).filter(|_| !is_long_running);
        let source = std::mem::take(response.body_mut()).into_data_stream();

        // A task of its own, because a connection stops polling a body while its caller does not read.
        server.lifecycle.tasks.spawn(async move {
            let outcome = copier.copy(source, gzip).instrument(span).await;
            // What hyper still holds has not been read either.
            copier.account.set_unread(true);
            if let (Some(audit), Err(cause)) = (&mut audit, outcome) {
                let is_shed = copier.account.is_shed();
                audit.is_aborted = is_shed || !matches!(cause, Interrupted::CallerLeft);
                audit.error = if is_shed {
                    "shed to stay within --memory-budget".to_owned()
                } else {
                    one_line(&cause.to_string())
                };
            }
            drop((permit, charge));
        });

        *response.body_mut() = Body::from_stream(futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|chunk| chunk.ok_or("the answer was aborted").transpose())
        }));
        response
    }
}

#[derive(Debug, thiserror::Error)]
enum Interrupted {
    #[error("the caller left")]
    CallerLeft,
    #[error("the caller read nothing for {0:?}")]
    Unread(Duration),
    #[error("the server is stopping")]
    Stopping,
    #[error(transparent)]
    Source(#[from] axum::Error),
    #[error(transparent)]
    Compression(#[from] std::io::Error),
}

struct BodyCopier {
    /// `None` marks a body's proper end. A channel that closes without it aborts the response.
    chunks: mpsc::Sender<Option<Bytes>>,
    account: Arc<MemoryAccount>,
    abort: CancellationToken,
    timeout: Duration,
    stopping: CancellationToken,
    stop_grace: Option<Duration>,
    is_watch: bool,
}

impl BodyCopier {
    async fn copy(&self, mut source: BodyDataStream, gzip: bool) -> Result<(), Interrupted> {
        let mut stopped = std::pin::pin!(self.stopped());
        let mut encoder = gzip.then(|| Box::new(GzEncoder::new(Vec::new(), Compression::fast())));
        let _encoder_memory = gzip.then(|| self.account.charge(COMPRESSOR_BYTES));
        loop {
            let chunk = tokio::select! {
                biased;
                // A client resumes a watch that ends. It would take a log or a download that ends for a whole one.
                () = &mut stopped => if self.is_watch { None } else { return Err(Interrupted::Stopping) },
                chunk = source.next() => chunk,
                () = self.chunks.closed() => return Err(Interrupted::CallerLeft),
            };

            let Some(mut chunk) = chunk.transpose()? else { break };
            if let Some(encoder) = &mut encoder {
                encoder.write_all(&chunk)?;
                chunk = std::mem::take(encoder.get_mut()).into();
            }
            let mut chunk = charged(chunk, &self.account);
            while !chunk.is_empty() {
                self.send(Some(chunk.split_to(chunk.len().min(PIECE_BYTES)))).await?;
            }
        }

        drop(source);
        if let Some(encoder) = encoder {
            self.send(Some(encoder.finish()?.into())).await?;
        }
        self.send(None).await
    }

    async fn stopped(&self) {
        self.stopping.cancelled().await;
        if let Some(grace) = self.stop_grace {
            tokio::time::sleep(grace).await;
        }
    }

    async fn send(&self, chunk: Option<Bytes>) -> Result<(), Interrupted> {
        let chunk = match self.chunks.try_send(chunk) {
            Ok(()) => return Ok(()),
            Err(TrySendError::Closed(_)) => return Err(Interrupted::CallerLeft),
            Err(TrySendError::Full(chunk)) => chunk,
        };

        self.account.set_unread(true);
        let Ok(sent) = tokio::time::timeout(self.timeout, self.chunks.send(chunk)).await else {
            self.abort.cancel();
            return Err(Interrupted::Unread(self.timeout));
        };
        self.account.set_unread(false);
        sent.map_err(|_| Interrupted::CallerLeft)
    }
}

/// The same bytes, charged until hyper has written or dropped the last of them.
fn charged(bytes: Bytes, account: &Arc<MemoryAccount>) -> Bytes {
    struct Charged {
        bytes: Bytes,
        _memory: Charge,
    }
    impl AsRef<[u8]> for Charged {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    Bytes::from_owner(Charged { _memory: account.charge(bytes.len()), bytes })
}
