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
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::limits::{MAX_HEAD_BYTES, MAX_HEADERS};
use super::{Server, chain, tls};
use crate::server::auth::Peer;

/// For the handshake, and again for the first request.
const OPENING_PATIENCE: Duration = Duration::from_secs(10);
/// For a later request's headers, and so also how long an HTTP/1.1 connection may idle.
const IDLE_PATIENCE: Duration = Duration::from_secs(120);
const PING_INTERVAL: Duration = Duration::from_secs(30);
const DRAIN_PATIENCE: Duration = Duration::from_secs(30);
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
    let (router, lifecycle) = (chain::build(server.clone()), &server.lifecycle);
    while let Some(accepted) = lifecycle.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => drop(lifecycle.tasks.spawn(converse(server.clone(), router.clone(), stream))),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
    drop(listener);
    lifecycle.tasks.close();
    if timeout(DRAIN_PATIENCE, lifecycle.tasks.wait()).await.is_err() {
        tracing::warn!("some requests were still unfinished after {DRAIN_PATIENCE:?}");
    }
}

async fn converse(server: Arc<Server>, router: Router, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let _ = rustix::net::sockopt::set_socket_keepalive(&stream, true);
    let Ok(config) = tls::config(&server) else { return };
    let handshake = timeout(OPENING_PATIENCE, Box::pin(TlsAcceptor::from(config).accept(stream)));
    let Some(Ok(Ok(stream))) = server.lifecycle.stopping.run_until_cancelled(handshake).await else { return };
    let session = stream.get_ref().1;
    let is_http2 = session.alpn_protocol() == Some(b"h2");
    let peer = Arc::new(Peer::new(session.peer_certificates().unwrap_or_default().to_vec()));
    let has_spoken = Arc::new(AtomicBool::new(false));
    let service = hyper::service::service_fn({
        let has_spoken = has_spoken.clone();
        move |mut request: Request<Incoming>| {
            has_spoken.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(peer.clone());
            router.clone().oneshot(request)
        }
    });
    if is_http2 {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(IDLE_PATIENCE);
        builder
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .max_send_buf_size(SEND_BUFFER_BYTES);
        let connection = Box::pin(builder.serve_connection(TokioIo::new(stream), service));
        attend(&server, connection, &has_spoken, |connection| connection.graceful_shutdown()).await;
    } else {
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_PATIENCE)
            .max_buf_size(MAX_HEAD_BYTES)
            .max_headers(MAX_HEADERS);
        let connection = Box::pin(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        attend(&server, connection, &has_spoken, |connection| connection.graceful_shutdown()).await;
    }
}

async fn attend<C: Future>(
    server: &Server,
    mut connection: Pin<Box<C>>,
    has_spoken: &AtomicBool,
    shut_down: impl FnOnce(Pin<&mut C>),
) {
    let mute = pin!(async {
        sleep(OPENING_PATIENCE).await;
        if has_spoken.load(Ordering::Relaxed) {
            server.lifecycle.stopping.cancelled().await;
        }
    });
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = server.lifecycle.stopping.cancelled() => {}
        () = mute => {}
    }
    if has_spoken.load(Ordering::Relaxed) {
        shut_down(connection.as_mut());
        connection.await;
    }
}
