//! Writes a response's body, compressed if possible, and gives up on a caller who does not read it.

use std::io::Write;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::StreamExt;
use http::{HeaderValue, Response, header};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::audit::Audit;
use super::max_in_flight::Permit;
use crate::api::text::one_line;
use crate::server::proxy::Tunnel;
use crate::server::response::Compressible;
use crate::server::state::Server;

/// How long a caller may read nothing. A watch can be resumed, and a list would have to begin again.
const LIST_TIMEOUT: Duration = Duration::from_secs(120);
const STREAM_TIMEOUT: Duration = Duration::from_secs(30);

/// hyper buffers a chunk whole, whether or not the caller reads. A large body is split, so that its request counts as in
/// flight until it has been read.
const PIECE_BYTES: usize = 192 << 10;

pub struct ResponseWriter {
    pub audit: Audit,
    pub gzip: bool,
    pub is_long_running: bool,
    pub permit: Option<Permit>,
}

/// `None` marks a body's proper end. A channel that closes without it aborts the response.
type Chunks = mpsc::Sender<Option<Bytes>>;

impl ResponseWriter {
    pub fn write(self, server: &Server, mut response: Response<Body>) -> Response<Body> {
        let Self { mut audit, gzip, is_long_running, permit } = self;
        audit.record(&mut response);
        let stopping = is_long_running.then(|| server.lifecycle.stopping.clone());
        if let Some(tunnel) = response.extensions_mut().remove::<Tunnel>() {
            let stopping = server.lifecycle.stopping.clone();
            server.lifecycle.tasks.spawn(async move {
                stopping.run_until_cancelled(tunnel.run()).await;
                drop(permit);
            });
            return response;
        }
        let gzip = gzip && response.extensions().get::<Compressible>().is_some() && response.status() == 200;
        if !gzip && response.body().size_hint().exact().is_some_and(|bytes| bytes <= PIECE_BYTES as u64) {
            return response;
        }
        if gzip {
            response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            response.headers_mut().append(header::VARY, HeaderValue::from_static("Accept-Encoding"));
        }
        let span = audit.span.clone();
        // A long-running request is logged when it starts, and not hours later.
        let mut audit = Some(audit).filter(|_| !is_long_running);
        let (sender, mut receiver) = mpsc::channel(1);
        let source = std::mem::take(response.body_mut()).into_data_stream();
        // A task of its own, because a connection stops polling a body while its caller does not read.
        server.lifecycle.tasks.spawn(async move {
            let outcome = copy_body(source, &sender, gzip, stopping).instrument(span).await;
            if let (Some(audit), Err(cause)) = (&mut audit, outcome) {
                (audit.is_aborted, audit.error) = (!sender.is_closed(), one_line(&cause));
            }
            drop(permit);
        });
        *response.body_mut() = Body::from_stream(futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|chunk| chunk.ok_or("the answer was aborted").transpose())
        }));
        response
    }
}

async fn copy_body(
    mut source: BodyDataStream,
    chunks: &Chunks,
    gzip: bool,
    stopping: Option<CancellationToken>,
) -> Result<(), String> {
    const LEFT: &str = "the caller left";
    let timeout = if stopping.is_some() { STREAM_TIMEOUT } else { LIST_TIMEOUT };
    let send = async |chunk: Option<Bytes>| match tokio::time::timeout(timeout, chunks.send(chunk)).await {
        Ok(sent) => sent.map_err(|_| LEFT.to_owned()),
        Err(_) => Err(format!("the caller read nothing for {timeout:?}")),
    };
    let stopping = stopping.unwrap_or_default();
    let mut stopped = std::pin::pin!(stopping.cancelled());
    let mut encoder = gzip.then(|| Box::new(GzEncoder::new(Vec::new(), Compression::fast())));
    loop {
        let chunk = tokio::select! {
            biased;
            () = &mut stopped => None,
            chunk = source.next() => chunk,
            () = chunks.closed() => return Err(LEFT.to_owned()),
        };
        let Some(mut chunk) = chunk.transpose().map_err(|error| error.to_string())? else { break };
        if let Some(encoder) = &mut encoder {
            encoder.write_all(&chunk).map_err(|error| error.to_string())?;
            chunk = std::mem::take(encoder.get_mut()).into();
        }
        while !chunk.is_empty() {
            send(Some(chunk.split_to(chunk.len().min(PIECE_BYTES)))).await?;
        }
    }
    if let Some(encoder) = encoder {
        send(Some(encoder.finish().map_err(|error| error.to_string())?.into())).await?;
    }
    send(None).await
}
