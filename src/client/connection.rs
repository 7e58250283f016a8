//! A connection taken from the pool for one request. It is held until the response body ends or is dropped.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes};
use http::{HeaderValue, Request, Response, Uri, Version, header};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::client::conn::{http1, http2};
use tokio::time::Instant;

use super::connector::RouteId;
use super::error::causes;

pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// A response above this size makes its connection's buffers grow, and they never shrink.
const LARGE_RESPONSE_BYTES: usize = 64 << 10;
/// So do more streams at once than this.
const BURST_STREAMS: usize = 8;
const MAX_IDLE_HTTP1: usize = 32;

/// The HTTP/1.1 connections that have no request in flight, each with the time when it became idle.
#[derive(Default)]
pub(super) struct IdleConnections(Mutex<Vec<(http1::SendRequest<Body>, Instant)>>);

impl IdleConnections {
    fn lock(&self) -> MutexGuard<'_, Vec<(http1::SendRequest<Body>, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn checkout(self: &Arc<Self>) -> Option<PooledConnection> {
        let mut idle = self.lock();
        let (sender, _) = std::iter::from_fn(|| idle.pop()).find(|(sender, _)| sender.is_ready())?;
        Some(PooledConnection::http1(sender, self))
    }

    pub fn put(&self, sender: http1::SendRequest<Body>) {
        let mut idle = self.lock();
        if idle.len() < MAX_IDLE_HTTP1 {
            idle.push((sender, Instant::now()));
        }
    }

    pub fn close_expired(&self) {
        self.lock().retain(|(_, since)| since.elapsed() < IDLE_TIMEOUT);
    }
}

pub(super) struct Http2Connection {
    sender: http2::SendRequest<Body>,
    pub route: Option<RouteId>,
    max_streams: Arc<AtomicUsize>,
    open_streams: AtomicUsize,
    /// Set when a request is refused. Open streams continue, but no new one is started.
    retired: AtomicBool,
    last_large_response: Mutex<Option<Instant>>,
}

impl Http2Connection {
    pub fn new(sender: http2::SendRequest<Body>, route: Option<RouteId>, max_streams: Arc<AtomicUsize>) -> Arc<Self> {
        let open_streams = AtomicUsize::new(0);
        let retired = AtomicBool::new(false);
        Arc::new(Self { sender, route, max_streams, open_streams, retired, last_large_response: Mutex::default() })
    }

    pub fn is_usable(&self) -> bool {
        !self.sender.is_closed() && !self.retired.load(Ordering::Relaxed)
    }

    pub fn is_idle(&self) -> bool {
        self.open_streams.load(Ordering::Relaxed) == 0
    }

    /// Whether it holds large buffers that it has not needed lately.
    pub fn is_oversized(&self) -> bool {
        self.last_large_response().is_some_and(|time| time.elapsed() >= IDLE_TIMEOUT / 2)
    }

    fn last_large_response(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_large_response.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the connection is at its limit of streams.
    pub fn checkout(self: &Arc<Self>) -> Option<PooledConnection> {
        let max_streams = self.max_streams.load(Ordering::Relaxed);
        let increment = |open_streams| (open_streams < max_streams).then_some(open_streams + 1);
        self.open_streams.fetch_update(Ordering::Relaxed, Ordering::Relaxed, increment).ok()?;
        Some(PooledConnection::Http2(StreamPermit(self.clone())))
    }
}

pub(super) struct StreamPermit(Arc<Http2Connection>);

impl Drop for StreamPermit {
    fn drop(&mut self) {
        self.0.open_streams.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(super) enum PooledConnection {
    Http2(StreamPermit),
    Http1 { sender: http1::SendRequest<Body>, idle: Weak<IdleConnections> },
}

pub(super) struct SendError {
    pub error: hyper::Error,
    /// The request, if the server is known not to have processed it.
    pub unprocessed: Option<Request<Body>>,
}

impl PooledConnection {
    pub fn http1(sender: http1::SendRequest<Body>, idle: &Arc<IdleConnections>) -> Self {
        Self::Http1 { sender, idle: Arc::downgrade(idle) }
    }

    pub fn route(&self) -> Option<RouteId> {
        match self {
            Self::Http2(StreamPermit(connection)) => connection.route,
            Self::Http1 { .. } => None,
        }
    }

    /// Sends a request whose URI is absolute.
    pub async fn send(mut self, mut request: Request<Body>) -> Result<Response<Body>, Box<SendError>> {
        let response = match &mut self {
            Self::Http2(StreamPermit(connection)) => {
                let copy = copy_if_bodiless(&request);
                connection.sender.clone().try_send_request(request).await.map_err(|mut failure| {
                    let returned = failure.take_message();
                    let error = failure.into_error();
                    let refused = was_refused(&error);
                    if returned.is_some() || refused {
                        tracing::debug!(%error, "retiring a connection that refused a request");
                        connection.retired.store(true, Ordering::Relaxed);
                    }
                    Box::new(SendError { error, unprocessed: returned.or(copy.filter(|_| refused)) })
                })?
            }
            Self::Http1 { sender, .. } => {
                let absolute = to_origin_form(&mut request);
                sender.try_send_request(request).await.map_err(|mut failure| {
                    let unprocessed = failure.take_message().map(|mut request| {
                        *request.uri_mut() = absolute;
                        request.headers_mut().remove(header::HOST);
                        request
                    });
                    Box::new(SendError { error: failure.into_error(), unprocessed })
                })?
            }
        };
        Ok(response.map(|body| Body::new(PooledBody { body, connection: Some(self), received: 0 })))
    }

    fn release(self) {
        let Self::Http1 { mut sender, idle } = self else { return };
        let put_idle = move |sender| idle.upgrade().map(|idle| idle.put(sender));
        if sender.is_ready() {
            put_idle(sender);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                if let Ok(Ok(())) = tokio::time::timeout(IDLE_TIMEOUT, sender.ready()).await {
                    put_idle(sender);
                }
            });
        }
    }
}

/// Moves the host from the URI to the Host header, as HTTP/1.1 requires, and returns the original URI.
pub(super) fn to_origin_form(request: &mut Request<Body>) -> Uri {
    let path = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
    let absolute = std::mem::replace(request.uri_mut(), path);
    if let Some(host) = absolute.authority().and_then(|authority| HeaderValue::from_str(authority.as_str()).ok()) {
        request.headers_mut().insert(header::HOST, host);
    }
    *request.version_mut() = Version::HTTP_11;
    absolute
}

pub(super) fn copy_if_bodiless(request: &Request<Body>) -> Option<Request<Body>> {
    hyper::body::Body::is_end_stream(request.body()).then(|| {
        let mut copy = Request::new(Body::empty());
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        copy
    })
}

/// RFC 9113 §8.7: a refused stream, and one above the last stream ID of a graceful GOAWAY, were not processed.
fn was_refused(error: &hyper::Error) -> bool {
    let mut from_peer = causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).filter(|h2| h2.is_remote());
    from_peer.any(|h2| match h2.reason() {
        Some(h2::Reason::REFUSED_STREAM) => h2.is_reset(),
        Some(h2::Reason::NO_ERROR) => h2.is_go_away(),
        _ => false,
    })
}

struct PooledBody {
    body: Incoming,
    connection: Option<PooledConnection>,
    received: usize,
}

impl PooledBody {
    fn release(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if let PooledConnection::Http2(StreamPermit(http2)) = &connection
            && (self.received > LARGE_RESPONSE_BYTES || http2.open_streams.load(Ordering::Relaxed) > BURST_STREAMS)
        {
            *http2.last_large_response() = Some(Instant::now());
        }
        connection.release();
    }
}

impl hyper::body::Body for PooledBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        match &frame {
            Some(frame) => self.received += frame.as_ref().ok().and_then(Frame::data_ref).map_or(0, Bytes::len),
            None => self.release(),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for PooledBody {
    fn drop(&mut self) {
        self.release();
    }
}
