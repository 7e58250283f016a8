//! Sends requests to one member on a user's behalf, and tells the probe when they fail.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use http::{Request, Response, header};
use tokio::time::{Instant, sleep, timeout_at};

use super::error::{MemberError, MemberErrorKind};
use super::health::{HealthState, NotReady};
use super::impersonation::impersonation_headers;
use super::record::Access;
use super::response_body::{ResponseBody, check_success};
use super::warnings::MemberWarnings;
use crate::api::accept::JSON;
use crate::api::user::UserInfo;
use crate::client::{RequestClass, Transport};

#[derive(Clone)]
pub struct MemberClient {
    /// `None` for a record that cannot be used.
    pub transport: Option<Transport>,
    pub health: Arc<HealthState>,
    pub access: Access,
}

impl MemberClient {
    /// Gets `target`, a path and query.
    pub async fn get(
        &self,
        user: &UserInfo,
        target: &str,
        accept: &str,
        class: RequestClass,
        timeout: Duration,
    ) -> Result<ResponseBody, MemberError> {
        self.get_with_warnings(user, target, accept, class, timeout, &MemberWarnings::default()).await
    }

    pub(super) async fn get_with_warnings(
        &self,
        user: &UserInfo,
        target: &str,
        accept: &str,
        class: RequestClass,
        timeout: Duration,
        warnings: &MemberWarnings,
    ) -> Result<ResponseBody, MemberError> {
        let request = || {
            let mut request = Request::get(target).header(header::ACCEPT, accept);
            // A decompressor for each open watch would cost more memory than all the rest of it.
            if class == RequestClass::Regular {
                request = request.header(header::ACCEPT_ENCODING, "gzip");
            }
            request.body(Body::empty())
        };
        self.send_retrying(user, request, class, timeout, warnings).await
    }

    /// For reviews, which change nothing and so can be sent again.
    pub(super) async fn post_json(
        &self,
        user: &UserInfo,
        path: &str,
        json: String,
        timeout: Duration,
    ) -> Result<ResponseBody, MemberError> {
        let request = || Request::post(path).header(header::CONTENT_TYPE, JSON).body(Body::from(json.clone()));
        self.send_retrying(user, request, RequestClass::Regular, timeout, &MemberWarnings::default()).await
    }

    /// Sends the request again after a 429, for as long as the member's `Retry-After` fits within `timeout`.
    async fn send_retrying(
        &self,
        user: &UserInfo,
        request: impl Fn() -> http::Result<Request<Body>>,
        class: RequestClass,
        timeout: Duration,
        warnings: &MemberWarnings,
    ) -> Result<ResponseBody, MemberError> {
        let deadline = Instant::now() + timeout;
        let attempt = || async {
            let response = self.send(user, request().map_err(invalid_request)?, Some(class), timeout).await?;
            warnings.collect(response.headers());
            check_success(response, timeout).await.map(ResponseBody::new)
        };

        let mut outcome = attempt().await;
        while let Err(MemberError { kind: MemberErrorKind::TooManyRequests, retry_after: Some(delay), .. }) = outcome {
            if Instant::now() + delay >= deadline {
                break;
            }
            tracing::debug!(seconds = delay.as_secs(), "throttled");
            let retry = sleep(delay).then(|()| attempt());
            let Ok(retried) = Box::pin(timeout_at(deadline, retry)).await else { break };
            outcome = retried;
        }
        outcome
    }

    /// Fails at once if the member is known not to be ready. With no class, the request is an upgrade. `timeout` covers
    /// the wait for the response's headers.
    pub async fn send(
        &self,
        user: &UserInfo,
        mut request: Request<Body>,
        class: Option<RequestClass>,
        timeout: Duration,
    ) -> Result<Response<Body>, MemberError> {
        if let Access::Impersonate { prefix } = &self.access {
            request.headers_mut().extend(impersonation_headers(user, prefix.as_deref())?);
        }

        let health = self.health.probed(timeout).await;
        if !health.ready {
            return Err(MemberError::unavailable(&health.message));
        }

        let responses = self.health.responses.load(Ordering::Relaxed);
        let mut sending = std::pin::pin!(self.send_as_kubefan(request, class));
        let outcome = match tokio::time::timeout(timeout / 2, &mut sending).await {
            Ok(outcome) => outcome,
            Err(_) => {
                // The member is marked not ready only if the probe gets no response either. Otherwise one user's slow
                // list would take the member away from everybody.
                self.health.probe_requested.notify_one();
                tokio::time::timeout(timeout / 2, sending).await.unwrap_or_else(|_| {
                    if self.health.responses.load(Ordering::Relaxed) == responses {
                        self.health.set_not_ready(NotReady::timed_out(timeout));
                    }
                    Err(NotReady::timed_out(timeout))
                })
            }
        };

        if !outcome.as_ref().is_ok_and(|response| response.status() != 401) {
            self.health.probe_requested.notify_one();
        }
        outcome.map_err(|cause| MemberError::unavailable(cause.message))
    }

    /// With no impersonation, timeout or check of health.
    pub(super) async fn send_as_kubefan(
        &self,
        request: Request<Body>,
        class: Option<RequestClass>,
    ) -> Result<Response<Body>, NotReady> {
        let transport =
            self.transport.as_ref().ok_or_else(|| NotReady::new("UnreadableRecord", "its record is unusable"))?;
        // The query stays out of the log: it may hold a command with its secrets.
        tracing::debug!(method = %request.method(), path = request.uri().path(), "sending");
        let sent = Instant::now();
        let response = match class {
            Some(class) => transport.send(request, class).await?,
            None => Box::pin(transport.upgrade(request)).await?,
        };

        tracing::debug!(
            code = response.status().as_u16(),
            milliseconds = sent.elapsed().as_millis() as u64,
            "answered"
        );
        self.health.responses.fetch_add(1, Ordering::Relaxed);
        Ok(response)
    }
}

fn invalid_request(error: http::Error) -> MemberError {
    MemberError::new(MemberErrorKind::BadRequest, format!("the request cannot be passed on: {error}"))
}
