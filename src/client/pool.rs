//! The connections of one lane to one server.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::Instant;

use super::RequestClass;
use super::dial::{Dialer, Identity, Protocol, Stream};
use super::error::TransportError;
use super::lease::{Lease, Multiplexed};

/// What kube-apiserver allows. A server that announces fewer gets fewer.
const MAX_STREAMS: usize = 100;
/// Far above the sum of the stream windows, which alone bound memory. h2 also derives from it how many small unread
/// frames it tolerates before it closes the connection, and a stalled log is made of those.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// Each frame wakes a task, which costs more than the frame's bytes do.
const MAX_FRAME_BYTES: u32 = 64 << 10;
const PING_AFTER: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_IDLE_HTTP1: usize = 32;
/// Room for the many Warning headers of a member that is itself a fleet.
const MAX_HEADER_BYTES: u32 = 256 << 10;

/// Yields the new connection if it is one to share.
type Dialing = Shared<BoxFuture<'static, Result<Option<Arc<Multiplexed>>, TransportError>>>;

/// Every connection in a pool shows the same client certificate.
pub(super) struct Pool {
    dialer: Arc<Dialer>,
    lane: RequestClass,
    pub identity: Identity,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    multiplexed: Vec<Arc<Multiplexed>>,
    idle: Vec<(http1::SendRequest<Body>, Instant)>,
    dialing: Option<Dialing>,
    /// The last handshake chose HTTP/1.1, so there is no point in waiting for another request's.
    exclusive: bool,
}

impl Pool {
    pub fn new(dialer: Arc<Dialer>, lane: RequestClass, identity: Identity) -> Arc<Self> {
        Arc::new(Self { dialer, lane, identity, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn lease(self: &Arc<Self>) -> Result<Lease, TransportError> {
        loop {
            let dialing = {
                let mut state = self.state();
                state.multiplexed.retain(|connection| connection.is_usable());
                if let Some(lease) = state.multiplexed.iter().find_map(Multiplexed::lease) {
                    return Ok(lease);
                }
                while let Some((sender, _)) = state.idle.pop() {
                    if sender.is_ready() {
                        return Ok(Lease::exclusive(sender, self));
                    }
                }
                (!state.exclusive).then(|| state.dialing.get_or_insert_with(|| self.dial_for_all()).clone())
            };
            let connection = match dialing {
                Some(dialing) => dialing.await?,
                None => match Box::pin(self.dial()).await? {
                    Dialed::Exclusive(sender) => return Ok(Lease::exclusive(sender, self)),
                    Dialed::Multiplexed(connection) => Some(connection),
                },
            };
            // Taken even if it has closed since, or a server that hangs up at once would be dialed for ever.
            if let Some(lease) = connection.as_ref().and_then(Multiplexed::lease) {
                return Ok(lease);
            }
        }
    }

    /// In a task of its own, so that it outlives the request that began it.
    fn dial_for_all(self: &Arc<Self>) -> Dialing {
        let pool = self.clone();
        let task = tokio::spawn(async move {
            let dialed = pool.dial().await;
            let mut state = pool.state();
            state.dialing = None;
            Ok(match dialed? {
                Dialed::Multiplexed(connection) => Some(connection),
                Dialed::Exclusive(sender) => {
                    state.idle.push((sender, Instant::now()));
                    None
                }
            })
        });
        let dialer = self.dialer.clone();
        async move { task.await.map_err(|error| TransportError::connecting(&dialer.address, &error))? }.boxed().shared()
    }

    async fn dial(self: &Arc<Self>) -> Result<Dialed, TransportError> {
        let (stream, protocol) = self.dialer.dial(self.identity.clone(), Protocol::Http2).await?;
        let dialed = match protocol {
            Protocol::Http1 => self.start_http1(stream).await.map(Dialed::Exclusive),
            Protocol::Http2 => self.start_http2(stream).await.map(Dialed::Multiplexed),
        };
        let dialed = dialed.map_err(|error| TransportError::talking(&self.dialer.address, &error))?;
        let mut state = self.state();
        state.exclusive = protocol == Protocol::Http1;
        if let Dialed::Multiplexed(connection) = &dialed {
            state.multiplexed.push(connection.clone());
        }
        Ok(dialed)
    }

    async fn start_http1(self: &Arc<Self>, stream: Stream) -> hyper::Result<http1::SendRequest<Body>> {
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(drive(connection.boxed(), Arc::downgrade(self)));
        Ok(sender)
    }

    async fn start_http2(self: &Arc<Self>, stream: Stream) -> hyper::Result<Arc<Multiplexed>> {
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(match self.lane {
                RequestClass::Regular => 512 << 10,
                RequestClass::LongRunning => 64 << 10,
            })
            .max_frame_size(MAX_FRAME_BYTES)
            .max_header_list_size(MAX_HEADER_BYTES)
            .keep_alive_interval(PING_AFTER)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            // Frames still on their way to a response that we dropped count as the peer's errors once h2 has
            // forgotten the stream. They must never add up to closing the connection under its neighbours.
            .max_local_error_reset_streams(None)
            .handshake(TokioIo::new(stream))
            .await?;
        let capacity = Arc::new(AtomicUsize::new(MAX_STREAMS));
        let multiplexed = Multiplexed::new(sender, capacity.clone());
        let connection = std::future::poll_fn(move |context| {
            let poll = Pin::new(&mut connection).poll(context);
            capacity.store(connection.current_max_send_streams().clamp(1, MAX_STREAMS), Ordering::Relaxed);
            poll
        });
        tokio::spawn(drive(connection.boxed(), Arc::downgrade(self)));
        Ok(multiplexed)
    }

    pub fn give_back(&self, sender: http1::SendRequest<Body>) {
        let mut state = self.state();
        if state.idle.len() < MAX_IDLE_HTTP1 {
            state.idle.push((sender, Instant::now()));
        }
    }

    /// Only the first connection for short requests is worth keeping warm.
    fn close_idle(&self) {
        let mut state = self.state();
        state.idle.retain(|(_, since)| since.elapsed() < IDLE_TIMEOUT);
        let mut keep_next = self.lane == RequestClass::Regular;
        state
            .multiplexed
            .retain(|connection| connection.is_usable() && (std::mem::take(&mut keep_next) || !connection.is_idle()));
    }
}

enum Dialed {
    Multiplexed(Arc<Multiplexed>),
    Exclusive(http1::SendRequest<Body>),
}

/// A connection's errors reach the requests on it, so there is nothing to report here.
async fn drive(mut connection: BoxFuture<'static, hyper::Result<()>>, pool: Weak<Pool>) {
    while tokio::time::timeout(IDLE_TIMEOUT, &mut connection).await.is_err() {
        if let Some(pool) = pool.upgrade() {
            pool.close_idle();
        }
    }
}
