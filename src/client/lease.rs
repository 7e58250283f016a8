//! One request's claim on a connection, held until its response's body is dropped or ends.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes};
use http::{HeaderValue, Request, Response, Uri, Version, header};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::client::conn::{http1, http2};

use super::error::causes;
use super::pool::{IDLE_TIMEOUT, Pool};

/// An HTTP/2 connection.
pub(super) struct Multiplexed {
    sender: http2::SendRequest<Body>,
    capacity: Arc<AtomicUsize>,
    streams: AtomicUsize,
    /// It turned a request away. Its streams go on, but it gets no more.
    retired: AtomicBool,
}

impl Multiplexed {
    pub fn new(sender: http2::SendRequest<Body>, capacity: Arc<AtomicUsize>) -> Arc<Self> {
        Arc::new(Self { sender, capacity, streams: AtomicUsize::new(0), retired: AtomicBool::new(false) })
    }

    pub fn is_usable(&self) -> bool {
        !self.sender.is_closed() && !self.retired.load(Ordering::Relaxed)
    }

    pub fn is_idle(&self) -> bool {
        self.streams.load(Ordering::Relaxed) == 0
    }

    pub fn lease(self: &Arc<Self>) -> Option<Lease> {
        let capacity = self.capacity.load(Ordering::Relaxed);
        let one_more = |streams| (streams < capacity).then_some(streams + 1);
        self.streams.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok()?;
        Some(Lease::Stream(Slot(self.clone())))
    }
}

pub(super) struct Slot(Arc<Multiplexed>);

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.streams.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(super) enum Lease {
    Stream(Slot),
    Exclusive { sender: http1::SendRequest<Body>, pool: Weak<Pool> },
}

pub(super) struct Failure {
    pub error: hyper::Error,
    /// The request, if the server provably did not act on it.
    pub unsent: Option<Request<Body>>,
}

impl Lease {
    pub fn exclusive(sender: http1::SendRequest<Body>, pool: &Arc<Pool>) -> Self {
        Self::Exclusive { sender, pool: Arc::downgrade(pool) }
    }

    /// Sends a request whose URI is absolute.
    pub async fn send(mut self, mut request: Request<Body>) -> Result<Response<Body>, Box<Failure>> {
        let response = match &mut self {
            Self::Stream(Slot(connection)) => {
                let copy = copy_if_bodiless(&request);
                connection.sender.clone().try_send_request(request).await.map_err(|mut failure| {
                    let returned = failure.take_message();
                    let error = failure.into_error();
                    let refused = was_refused(&error);
                    if returned.is_some() || refused {
                        connection.retired.store(true, Ordering::Relaxed);
                    }
                    Box::new(Failure { error, unsent: returned.or(copy.filter(|_| refused)) })
                })?
            }
            Self::Exclusive { sender, .. } => {
                let absolute = to_origin_form(&mut request);
                sender.try_send_request(request).await.map_err(|mut failure| {
                    let unsent = failure.take_message().map(|mut request| {
                        *request.uri_mut() = absolute;
                        request.headers_mut().remove(header::HOST);
                        request
                    });
                    Box::new(Failure { error: failure.into_error(), unsent })
                })?
            }
        };
        Ok(response.map(|body| Body::new(LeasedBody { body, lease: Some(self) })))
    }

    fn release(self) {
        let Self::Exclusive { mut sender, pool } = self else { return };
        let give_back = move |sender| pool.upgrade().map(|pool| pool.give_back(sender));
        if sender.is_ready() {
            give_back(sender);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                if let Ok(Ok(())) = tokio::time::timeout(IDLE_TIMEOUT, sender.ready()).await {
                    give_back(sender);
                }
            });
        }
    }
}

/// Moves the host from the URI to the Host header, as HTTP/1.1 wants, and returns the URI as it was.
pub(super) fn to_origin_form(request: &mut Request<Body>) -> Uri {
    let path = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
    let absolute = std::mem::replace(request.uri_mut(), path);
    if let Some(host) = absolute.authority().and_then(|authority| HeaderValue::from_str(authority.as_str()).ok()) {
        request.headers_mut().insert(header::HOST, host);
    }
    *request.version_mut() = Version::HTTP_11;
    absolute
}

fn copy_if_bodiless(request: &Request<Body>) -> Option<Request<Body>> {
    hyper::body::Body::is_end_stream(request.body()).then(|| {
        let mut copy = Request::new(Body::empty());
        *copy.method_mut() = request.method().clone();
        *copy.uri_mut() = request.uri().clone();
        *copy.headers_mut() = request.headers().clone();
        copy
    })
}

/// RFC 9113 §8.7: a refused stream, and one that a graceful GOAWAY leaves out, were not processed.
fn was_refused(error: &hyper::Error) -> bool {
    let mut from_peer = causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).filter(|h2| h2.is_remote());
    from_peer.any(|h2| match h2.reason() {
        Some(h2::Reason::REFUSED_STREAM) => h2.is_reset(),
        Some(h2::Reason::NO_ERROR) => h2.is_go_away(),
        _ => false,
    })
}

struct LeasedBody {
    body: Incoming,
    lease: Option<Lease>,
}

impl LeasedBody {
    fn release(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release();
        }
    }
}

impl hyper::body::Body for LeasedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if frame.is_none() {
            self.release();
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

impl Drop for LeasedBody {
    fn drop(&mut self) {
        self.release();
    }
}
