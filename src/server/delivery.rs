//! Gets a response's body to the caller, or gives up on a caller who does not read it.

use std::io::Write;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::StreamExt;
use http::{HeaderValue, Response, header};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Server;
use super::audit::Audit;
use super::limits::Permit;
use crate::api::reply::Compressible;
use crate::api::text::one_line;
use crate::server::proxy::Tunnel;

/// How long a caller may read nothing. A watch can be resumed, and a list would have to begin again.
const LIST_PATIENCE: Duration = Duration::from_secs(120);
const STREAM_PATIENCE: Duration = Duration::from_secs(30);

/// A connection takes a chunk whole, read or not. In pieces, a large answer counts against the limits until it is read.
const PIECE_BYTES: usize = 192 << 10;

pub struct Delivery {
    pub audit: Audit,
    pub gzip: bool,
    pub is_long_running: bool,
    pub permit: Option<Permit>,
}

/// `None` marks a body's proper end. A channel that closes without it aborts the response.
type Chunks = mpsc::Sender<Option<Bytes>>;

pub fn deliver(server: &Server, mut response: Response<Body>, delivery: Delivery) -> Response<Body> {
    let Delivery { mut audit, gzip, is_long_running, permit } = delivery;
    audit.note(&mut response);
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
    // A stream is logged as it opens, and not hours later.
    let mut audit = Some(audit).filter(|_| !is_long_running);
    let (sender, mut receiver) = mpsc::channel(1);
    let source = std::mem::take(response.body_mut()).into_data_stream();
    // A task of its own, because a connection stops polling a body while its caller does not read.
    server.lifecycle.tasks.spawn(async move {
        let outcome = pump(source, &sender, gzip, stopping).await;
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

async fn pump(
    mut source: BodyDataStream,
    chunks: &Chunks,
    gzip: bool,
    stopping: Option<CancellationToken>,
) -> Result<(), String> {
    const LEFT: &str = "the caller left";
    let patience = if stopping.is_some() { STREAM_PATIENCE } else { LIST_PATIENCE };
    let send = async |chunk: Option<Bytes>| match timeout(patience, chunks.send(chunk)).await {
        Ok(sent) => sent.map_err(|_| LEFT.to_owned()),
        Err(_) => Err(format!("the caller read nothing for {patience:?}")),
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
