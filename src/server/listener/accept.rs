//! Accepts connections until the server stops, and then lets them finish.

use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use tokio_util::sync::CancellationToken;

use super::long_url::LongUrlFilter;
use crate::server::authentication::Peer;
use crate::server::connection::{ABORT, Connection};
use crate::server::filters::request_size::{MAX_HEAD_BYTES, MAX_HEADERS};
use crate::server::state::Server;
use crate::server::{handler, memory, tls};

/// For the handshake, and again for the first request.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// For a later request's headers, and so also how long an HTTP/1.1 connection may idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const PING_INTERVAL: Duration = Duration::from_secs(30);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_STREAMS: u32 = 1000;
const SEND_BUFFER_BYTES: usize = 128 << 10;
const BACKLOG: u32 = 4096;

pub fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    // Each member takes two connections, and the usual soft limit is 1,024 files.
    let hard = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: hard, maximum: hard })
        .or_else(|_| setrlimit(Resource::Nofile, Rlimit { current: Some(10_240), maximum: hard }));
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

pub async fn run(server: Arc<Server>, listener: TcpListener) {
    let router = handler::router(server.clone());
    let lifecycle = &server.lifecycle;
    tokio::spawn(memory::monitor(server.clone()));
    while let Some(accepted) = lifecycle.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, address)) => {
                let connection = Arc::new(server.unauthenticated.add(address.ip()));
                let close = connection.close.clone();
                let serving = Box::pin(serve_connection(server.clone(), router.clone(), stream, connection));
                lifecycle.tasks.spawn(abortable(close, serving));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }

    drop(listener);
    lifecycle.tasks.close();
    if timeout(DRAIN_TIMEOUT, lifecycle.tasks.wait()).await.is_err() {
        tracing::warn!("some requests were still unfinished after {DRAIN_TIMEOUT:?}");
    }
}

async fn serve_connection(server: Arc<Server>, router: Router, stream: TcpStream, connection: Arc<Connection>) {
    let _ = stream.set_nodelay(true);
    let _ = rustix::net::sockopt::set_socket_keepalive(&stream, true);
    let Ok(config) = tls::config(&server) else { return };
    let handshake = timeout(HANDSHAKE_TIMEOUT, Box::pin(TlsAcceptor::from(config).accept(stream)));
    let Some(Ok(Ok(stream))) = server.lifecycle.stopping.run_until_cancelled(handshake).await else { return };
    let session = stream.get_ref().1;
    let is_http2 = session.alpn_protocol() == Some(b"h2");
    let peer = Arc::new(Peer::new(session.peer_certificates().unwrap_or_default().to_vec()));
    let has_request = Arc::new(AtomicBool::new(false));
    let service = hyper::service::service_fn({
        let has_request = has_request.clone();
        move |mut request: Request<Incoming>| {
            has_request.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(peer.clone());
            request.extensions_mut().insert(connection.clone());
            router.clone().oneshot(request)
        }
    });

    if is_http2 {
        let mut builder = http2::Builder::new(StreamExecutor);
        builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(IDLE_TIMEOUT);
        builder
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .max_send_buf_size(SEND_BUFFER_BYTES);
        let connection = Box::pin(builder.serve_connection(TokioIo::new(LongUrlFilter::new(stream)), service));
        drive(&server, connection, &has_request, |connection| connection.graceful_shutdown()).await;
    } else {
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            .max_headers(MAX_HEADERS);
        let connection = Box::pin(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        drive(&server, connection, &has_request, |connection| connection.graceful_shutdown()).await;
    }
}

/// Runs each HTTP/2 stream in a task that can be aborted, which resets the stream.
#[derive(Clone)]
struct StreamExecutor;

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for StreamExecutor {
    fn execute(&self, stream: F) {
        tokio::spawn(abortable(CancellationToken::new(), Box::pin(stream)));
    }
}

async fn abortable(abort: CancellationToken, task: impl Future<Output = ()>) {
    ABORT.scope(abort.clone(), abort.run_until_cancelled(task)).await;
}

/// Closes a connection that sends no request in time, and shuts the others down gracefully when the server stops.
async fn drive<C: Future>(
    server: &Server,
    mut connection: Pin<Box<C>>,
    has_request: &AtomicBool,
    shut_down: impl FnOnce(Pin<&mut C>),
) {
    let closing = pin!(async {
        sleep(HANDSHAKE_TIMEOUT).await;
        if has_request.load(Ordering::Relaxed) {
            server.lifecycle.stopping.cancelled().await;
        }
    });

    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = server.lifecycle.stopping.cancelled() => {}
        () = closing => {}
    }
    if has_request.load(Ordering::Relaxed) {
        shut_down(connection.as_mut());
        connection.await;
    }
}
