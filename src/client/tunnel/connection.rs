//! A replica's end of one tunnel.

use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio_util::sync::CancellationToken;

use super::protocol::{
    API_SERVER, CONNECTION_WINDOW, LIVENESS_URL, PING_INTERVAL, PING_TIMEOUT, REPLICAS_URL, Replicas, STREAM_WINDOW,
};
use crate::client::connector::Stream;
use crate::client::error::{Reason, TransportError};

/// Longer than the agent waits for its API server, so that its own account of a failure arrives.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REFUSAL_BYTES: usize = 4 << 10;

#[derive(Clone)]
pub struct TunnelConnection(http2::SendRequest<Body>);

impl TunnelConnection {
    /// Cancelling `closed` ends the tunnel with all its streams. It is also cancelled when the tunnel breaks.
    pub async fn start(stream: Stream, closed: CancellationToken) -> hyper::Result<Self> {
        let executor = CancellingExecutor(closed.clone());
        let (sender, connection) = http2::Builder::new(executor)
            .timer(TokioTimer::new())
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(STREAM_WINDOW)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .max_local_error_reset_streams(None)
            .handshake(TokioIo::new(stream))
            .await?;
        let guard = closed.clone().drop_guard();
        tokio::spawn(closed.run_until_cancelled_owned(connection.map(move |_| drop(guard))));
        Ok(Self(sender))
    }

    /// A new connection to the agent, which it grants only if its API server answers.
    pub async fn connect(&self) -> Result<Stream, TransportError> {
        with_timeout(async {
            let response = self.send(Request::connect(API_SERVER).body(Body::empty())).await?;
            Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(broken)?)) as Stream)
        })
        .await
    }

    pub async fn announce(&self, replicas: &Replicas) -> Result<(), TransportError> {
        let body = serde_json::to_vec(replicas).map_err(broken)?;
        self.send(Request::put(REPLICAS_URL).body(body.into())).await.map(drop)
    }

    /// Succeeds when the agent has answered, and fails if the tunnel breaks first.
    pub async fn check_liveness(&self) -> Result<(), TransportError> {
        let request = Request::get(LIVENESS_URL).body(Body::empty()).map_err(broken)?;
        self.0.clone().send_request(request).await.map(drop).map_err(broken)
    }

    async fn send(&self, request: http::Result<Request<Body>>) -> Result<Response<Incoming>, TransportError> {
        let response = self.0.clone().send_request(request.map_err(broken)?).await.map_err(broken)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let cause = axum::body::to_bytes(Body::new(response.into_body()), MAX_REFUSAL_BYTES).await.map_err(broken)?;
        Err(TransportError::new(Reason::AgentFailed, format!("its agent says: {}", String::from_utf8_lossy(&cause))))
    }
}

async fn with_timeout<T>(exchange: impl Future<Output = Result<T, TransportError>>) -> Result<T, TransportError> {
    let timed_out = |_| Err(TransportError::new(Reason::TimedOut, "its agent stopped answering"));
    tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(timed_out)
}

fn broken(error: impl std::error::Error + 'static) -> TransportError {
    TransportError::after_connect("its agent", &error)
}

/// hyper's own tasks hold the socket for as long as any stream is open, whatever becomes of the connection's future.
#[derive(Clone)]
struct CancellingExecutor(CancellationToken);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for CancellingExecutor {
    fn execute(&self, task: F) {
        tokio::spawn(self.0.clone().run_until_cancelled_owned(Box::pin(task)));
    }
}
