//! The connections to one server for one class of request.
//!
//! A request takes a stream on the first HTTP/2 connection that has room, or else an idle HTTP/1.1 connection.
//! Failing both, concurrent requests wait for one shared dial, unless the server is known to speak only HTTP/1.1.
//!
//! hyper-util's pool is not used because it keeps one HTTP/2 connection per host: kube-apiserver allows 100 streams
//! on it, so the request after 100 watches would wait indefinitely.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::sign::CertifiedKey;

use super::connection::{Http2Connection, IDLE_TIMEOUT, IdleConnections, PooledConnection};
use super::connector::{ConnectOptions, Connected, Connector, Protocol, RouteId, Stream};
use super::error::TransportError;

/// kube-apiserver's limit. A server that announces a lower one gets that.
const MAX_STREAMS: usize = 100;
/// Far above the sum of the stream windows, which alone bound memory. h2 also derives from it how many small unread
/// frames it tolerates before it closes the connection, and a stalled log is made of those.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// Each frame wakes a task, which costs more than copying the frame.
const MAX_FRAME_BYTES: u32 = 64 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// Room for the many Warning headers of a member that is itself a fleet.
const MAX_HEADER_BYTES: u32 = 256 << 10;

/// The classes never share a connection, so that watches cannot starve lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestClass {
    Regular,
    /// Watches and followed logs.
    LongRunning,
}

/// Yields the new connection if it is HTTP/2. An HTTP/1.1 connection is added to the idle ones.
type SharedDial = Shared<BoxFuture<'static, Result<Option<Arc<Http2Connection>>, TransportError>>>;

pub(super) struct Pool {
    connector: Arc<dyn Connector>,
    /// `host:port`, for messages.
    address: Arc<str>,
    class: RequestClass,
    /// The same for every connection in the pool.
    pub client_certificate: Option<Arc<CertifiedKey>>,
    state: Mutex<State>,
    idle: Arc<IdleConnections>,
}

#[derive(Default)]
struct State {
    http2: Vec<Arc<Http2Connection>>,
    dialing: Option<SharedDial>,
    /// The last handshake chose HTTP/1.1, so requests cannot share a dial.
    http1_only: bool,
}

enum NewConnection {
    Http1(http1::SendRequest<Body>),
    Http2(Arc<Http2Connection>),
}

impl Pool {
    pub fn new(
        connector: Arc<dyn Connector>,
        address: Arc<str>,
        class: RequestClass,
        client_certificate: Option<Arc<CertifiedKey>>,
    ) -> Arc<Self> {
        Arc::new(Self { connector, address, class, client_certificate, state: Mutex::default(), idle: Arc::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn checkout(self: &Arc<Self>) -> Result<PooledConnection, TransportError> {
        loop {
            let dialing = {
                let mut state = self.state();
                state.http2.retain(|connection| connection.is_usable());
                let pooled = state.http2.iter().find_map(Http2Connection::checkout).or_else(|| self.idle.checkout());
                if let Some(pooled) = pooled {
                    return Ok(pooled);
                }
                (!state.http1_only).then(|| state.dialing.get_or_insert_with(|| self.spawn_shared_dial()).clone())
            };
            let connection = match dialing {
                Some(dialing) => dialing.await?,
                None => match Box::pin(self.dial()).await? {
                    NewConnection::Http1(sender) => return Ok(PooledConnection::http1(sender, &self.idle)),
                    NewConnection::Http2(connection) => Some(connection),
                },
            };
            // Used even if it has closed already. Otherwise a server that closes at once would be redialed forever.
            if let Some(pooled) = connection.as_ref().and_then(Http2Connection::checkout) {
                return Ok(pooled);
            }
        }
    }

    /// The open streams on that route continue, but no new one is started.
    pub fn avoid(&self, route: RouteId) {
        self.state().http2.retain(|connection| connection.route != Some(route));
    }

    /// Runs in its own task, so that cancelling the request that started it does not affect the others.
    fn spawn_shared_dial(self: &Arc<Self>) -> SharedDial {
        let pool = self.clone();
        let task = tokio::spawn(async move {
            let dialed = pool.dial().await;
            let mut state = pool.state();
            state.dialing = None;
            Ok(match dialed? {
                NewConnection::Http2(connection) => Some(connection),
                NewConnection::Http1(sender) => {
                    pool.idle.put(sender);
                    None
                }
            })
        });
        let address = self.address.clone();
        async move { task.await.map_err(|error| TransportError::during_connect(&address, &error))? }.boxed().shared()
    }

    async fn dial(self: &Arc<Self>) -> Result<NewConnection, TransportError> {
        let client_certificate = self.client_certificate.clone();
        let options = ConnectOptions { client_certificate, max_protocol: Protocol::Http2 };
        let Connected { stream, protocol, route } = self.connector.connect(options).await?;
        let dialed = match protocol {
            Protocol::Http1 => self.start_http1(stream).await.map(NewConnection::Http1),
            Protocol::Http2 => self.start_http2(stream, route).await.map(NewConnection::Http2),
        };
        let dialed = dialed.map_err(|error| TransportError::after_connect(&self.address, &error))?;
        tracing::debug!(server = &*self.address, ?protocol, class = ?self.class, "opened a connection");
        let mut state = self.state();
        state.http1_only = protocol == Protocol::Http1;
        if let NewConnection::Http2(connection) = &dialed {
            state.http2.push(connection.clone());
        }
        Ok(dialed)
    }

    async fn start_http1(self: &Arc<Self>, stream: Stream) -> hyper::Result<http1::SendRequest<Body>> {
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        self.spawn_connection(connection.boxed());
        Ok(sender)
    }

    async fn start_http2(
        self: &Arc<Self>,
        stream: Stream,
        route: Option<RouteId>,
    ) -> hyper::Result<Arc<Http2Connection>> {
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(match self.class {
                RequestClass::Regular => 512 << 10,
                RequestClass::LongRunning => 64 << 10,
            })
            .max_frame_size(MAX_FRAME_BYTES)
            .max_header_list_size(MAX_HEADER_BYTES)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            // Frames in flight for a dropped response count as the peer's errors once h2 has discarded the
            // stream. With a limit on those, h2 would close the connection and break its other streams.
            .max_local_error_reset_streams(None)
            .handshake(TokioIo::new(stream))
            .await?;
        let max_streams = Arc::new(AtomicUsize::new(MAX_STREAMS));
        let handle = Http2Connection::new(sender, route, max_streams.clone());
        let connection = std::future::poll_fn(move |context| {
            let poll = Pin::new(&mut connection).poll(context);
            max_streams.store(connection.current_max_send_streams().clamp(1, MAX_STREAMS), Ordering::Relaxed);
            poll
        });
        self.spawn_connection(connection.boxed());
        Ok(handle)
    }

    /// Keeps the first HTTP/2 connection for regular requests, so that the next one needs no handshake, unless a new
    /// one would be much smaller.
    fn close_idle(&self) {
        self.idle.close_expired();
        let mut keep_next = self.class == RequestClass::Regular;
        self.state().http2.retain(|connection| {
            let is_kept = connection.is_usable() && !connection.is_oversized() && std::mem::take(&mut keep_next);
            is_kept || connection.is_usable() && !connection.is_idle()
        });
    }

    /// Drives a connection until it closes. Its errors are returned to the requests on it, and so are ignored here.
    fn spawn_connection(self: &Arc<Self>, mut connection: BoxFuture<'static, hyper::Result<()>>) {
        let pool = Arc::downgrade(self);
        let address = self.address.clone();
        tokio::spawn(async move {
            while tokio::time::timeout(IDLE_TIMEOUT, &mut connection).await.is_err() {
                if let Some(pool) = pool.upgrade() {
                    pool.close_idle();
                }
            }
            tracing::debug!(server = &*address, "a connection closed");
        });
    }
}
