//! A fake server's response, with the faults that a test can add.

use std::future::{pending, ready};
use std::io;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt};
use http::Response;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

/// A connection after a 101.
pub type Tunnel = TokioIo<Upgraded>;

type TunnelHandler = Box<dyn FnOnce(Tunnel) -> BoxFuture<'static, io::Result<()>> + Send>;

#[must_use]
pub struct Answer {
    start: BoxFuture<'static, ()>,
    head: http::response::Builder,
    body: BoxStream<'static, io::Result<Bytes>>,
    handler: Option<TunnelHandler>,
}

impl Answer {
    pub fn bytes(code: u16, content_type: &str, body: impl Into<Bytes>) -> Answer {
        let head = Response::builder().status(code).header("content-type", content_type);
        Answer { start: ready(()).boxed(), head, body: stream::iter([Ok(body.into())]).boxed(), handler: None }
    }

    /// A 101, after which `handler` has the connection.
    pub fn upgrade<F>(protocol: &str, handler: impl FnOnce(Tunnel) -> F + Send + 'static) -> Answer
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let head = Response::builder().status(101).header("connection", "Upgrade").header("upgrade", protocol);
        let handler: TunnelHandler = Box::new(|tunnel| handler(tunnel).boxed());
        Answer { start: ready(()).boxed(), head, body: stream::empty().boxed(), handler: Some(handler) }
    }

    pub fn json(body: &Value) -> Answer {
        Answer::bytes(200, "application/json", body.to_string())
    }

    /// A Kubernetes `Status`.
    pub fn failure(code: u16, reason: &str, message: &str) -> Answer {
        Answer::bytes(code, "application/json", failure(code, reason, message).to_string())
    }

    pub fn not_found() -> Answer {
        Answer::failure(404, "NotFound", "the server could not find the requested resource")
    }

    /// Sends nothing, not even headers.
    pub fn never() -> Answer {
        Answer::not_found().after(pending())
    }

    pub fn header(self, name: &str, value: &str) -> Answer {
        Answer { head: self.head.header(name, value), ..self }
    }

    /// Holds back the headers until the future completes.
    pub fn after(self, start: impl Future<Output = ()> + Send + 'static) -> Answer {
        Answer { start: start.boxed(), ..self }
    }

    /// Appends these chunks to the body.
    pub fn then(self, chunks: impl Stream<Item = String> + Send + 'static) -> Answer {
        self.then_bytes(chunks.map(|chunk| Ok(chunk.into())))
    }

    /// An error among them resets the stream.
    pub fn then_bytes(self, chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Answer {
        Answer { body: self.body.chain(chunks).boxed(), ..self }
    }

    /// Never ends the body.
    pub fn then_hang(self) -> Answer {
        self.then(stream::pending())
    }

    /// Resets the stream instead of ending the body.
    pub fn then_cut(self) -> Answer {
        let cut = stream::once(async {
            // hyper discards what it has not yet written when a body fails.
            tokio::time::sleep(Duration::from_millis(200)).await;
            Err(io::ErrorKind::ConnectionReset.into())
        });
        self.then_bytes(cut)
    }

    pub(super) async fn into_response(self, upgrade: OnUpgrade) -> Response<Body> {
        self.start.await;
        if let Some(handler) = self.handler {
            tokio::spawn(async move { handler(TokioIo::new(upgrade.await.map_err(io::Error::other)?)).await });
        }
        self.head.body(Body::from_stream(self.body)).expect("valid headers")
    }
}

pub(crate) fn failure(code: u16, reason: &str, message: &str) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": message})
}
