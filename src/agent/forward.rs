//! Passes the requests of one connection on to the agent's API server, with the agent's credential.

use std::pin::pin;

use axum::body::Body;
use http::{Method, Request, Response, StatusCode, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio_util::sync::CancellationToken;

use crate::api::error::RequestError;
use crate::api::path::Path;
use crate::api::query::Query;
use crate::api::request_info::RequestInfo;
use crate::client::{RequestClass, Transport, TransportError};
use crate::server::{MAX_HEAD_BYTES, MAX_HEADERS, response};

/// What the agent holds for a response that the replica does not read, besides the window of its API server's stream.
const SEND_BUFFER_BYTES: usize = 64 << 10;
/// A replica may cancel all its requests at once, which HTTP/2 servers otherwise take for an attack.
const MAX_CANCELLED: usize = 1024;

pub(super) async fn serve(connection: Upgraded, member: Transport) {
    let failed = CancellationToken::new();
    let service = service_fn(|request: Request<Incoming>| {
        let member = member.clone();
        let failed = failed.clone();
        async move { forward(&member, request).await.inspect_err(|_| failed.cancel()) }
    });

    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS).auto_date_header(false);
    builder
        .http2()
        .max_header_list_size(MAX_HEAD_BYTES as u32)
        .max_send_buf_size(SEND_BUFFER_BYTES)
        .max_pending_accept_reset_streams(MAX_CANCELLED)
        .max_local_error_reset_streams(None);
    let mut connection = pin!(builder.serve_connection_with_upgrades(connection, service));

    // After a failure the replica must connect again. It then learns the cause, or turns to another agent.
    if failed.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// The transport keeps only the path and the query, and follows no redirect. So no request reaches another address.
async fn forward(member: &Transport, mut request: Request<Incoming>) -> Result<Response<Body>, TransportError> {
    let info = match request_info(&request) {
        Ok(info) => info,
        Err(error) => return Ok(response::error(error.into())),
    };

    let replica = hyper::upgrade::on(&mut request);
    *request.version_mut() = Version::HTTP_11;
    let request = request.map(Body::new);
    if !info.is_upgrade() {
        let class = if info.is_long_running() { RequestClass::LongRunning } else { RequestClass::Regular };
        return member.send(request, class).await;
    }

    let mut response = Box::pin(member.upgrade(request)).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let api_server = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            if let Ok((replica, api_server)) = tokio::try_join!(replica, api_server) {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(replica), &mut TokioIo::new(api_server)).await;
            }
        });
    }
    Ok(response)
}

/// Refuses dot segments, with which a request could leave the path of an API server that is behind a gateway.
fn request_info(request: &Request<Incoming>) -> Result<RequestInfo, RequestError> {
    if request.method() == Method::CONNECT {
        return Err(RequestError::MethodNotAllowed("an agent connects only to its own API server".to_owned()));
    }
    let path = Path::parse(request.uri().path())?;
    let query = Query::parse(request.uri().query().unwrap_or_default());
    Ok(RequestInfo::new(request.method().clone(), path, query, request.headers().clone()))
}
