//! The agent's end of one tunnel.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

use super::forward;
use crate::client::tunnel::protocol::{
    API_SERVER, CONNECTION_WINDOW, PING_INTERVAL, PING_TIMEOUT, REPLICAS_URL, Replicas, STREAM_WINDOW,
};
use crate::client::{RequestClass, Stream, Transport};

/// Each exec takes a stream, and so does each hundred of watches.
const MAX_STREAMS: u32 = 4096;
const MAX_REPLICAS_BYTES: usize = 64 << 10;
const API_SERVER_TIMEOUT: Duration = Duration::from_secs(4);

type Refusal = (StatusCode, String);

/// Returns when the tunnel has closed.
pub(super) async fn serve(
    stream: Stream,
    member: Transport,
    on_replicas: impl Fn(Replicas) + Clone + Send + Sync + 'static,
) -> hyper::Result<()> {
    let service = service_fn(move |request: Request<Incoming>| {
        let member = member.clone();
        let on_replicas = on_replicas.clone();
        async move {
            let outcome = match (request.method(), request.uri().to_string().as_str()) {
                (&Method::CONNECT, API_SERVER) => connect(request, member).await,
                (&Method::PUT, REPLICAS_URL) => read_replicas(request).await.map(on_replicas),
                _ => Err((StatusCode::FORBIDDEN, "it connects only to its own API server".to_owned())),
            };
            let (code, text) = outcome.err().unwrap_or_default();
            let mut response = Response::new(Body::from(text));
            *response.status_mut() = code;
            Ok::<_, Infallible>(response)
        }
    });

    http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(STREAM_WINDOW)
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .max_concurrent_streams(MAX_STREAMS)
        // A replica asks all of a member's agents, and cancels the slower ones.
        .max_pending_accept_reset_streams(MAX_STREAMS as usize)
        .max_local_error_reset_streams(None)
        .serve_connection(TokioIo::new(stream), service)
        .await
}

/// Succeeds only if the API server answers, so that the replica learns the cause, or turns to another agent.
async fn connect(request: Request<Incoming>, member: Transport) -> Result<(), Refusal> {
    let mut check = Request::new(Body::empty());
    *check.uri_mut() = http::Uri::from_static("/version");
    let unreachable = |cause: String| (StatusCode::BAD_GATEWAY, format!("it cannot reach its API server: {cause}"));
    let answered = tokio::time::timeout(API_SERVER_TIMEOUT, member.send(check, RequestClass::Regular)).await;
    let answered = answered.map_err(|_| unreachable(format!("no answer within {API_SERVER_TIMEOUT:?}")))?;
    answered.map_err(|error| unreachable(error.to_string()))?;
    tokio::spawn(async move {
        if let Ok(connection) = hyper::upgrade::on(request).await {
            forward::serve(connection, member).await;
        }
    });
    Ok(())
}

async fn read_replicas(request: Request<Incoming>) -> Result<Replicas, Refusal> {
    let body = axum::body::to_bytes(Body::new(request.into_body()), MAX_REPLICAS_BYTES).await.unwrap_or_default();
    serde_json::from_slice(&body)
        .map_err(|_| (StatusCode::BAD_REQUEST, "it cannot read the list of replicas".to_owned()))
}
