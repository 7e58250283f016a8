//! One authorized request on its way to a member.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::{HeaderValue, Request, Response, StatusCode, header};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::headers;
use super::tunnel::Tunnel;
use crate::api::accept::JSON;
use crate::api::error::{AuthorizationError, RequestError};
use crate::api::request_info::{RequestInfo, is_tunnel};
use crate::client::RequestClass;
use crate::fleet::{FleetAuthorizer, RECHECK_INTERVAL};
use crate::members::{Member, MemberError, Registry, check_success};
use crate::server::authorization::{Action, AuthorizedUser};
use crate::server::error::ServerError;
use crate::server::request_body::{self, RequestBody};
use crate::server::response::ServerResult;

/// No other member's answer waits for this one, so it gets a little more than kube-apiserver's own timeout.
const TIMEOUT: Duration = Duration::from_secs(65);

pub struct ProxyRequest {
    pub registry: Arc<Registry>,
    pub user: AuthorizedUser,
    pub member: Arc<Member>,
    pub action: Action,
}

impl ProxyRequest {
    /// `path` is as the member knows it.
    pub async fn forward(self, path: &str, info: &RequestInfo, sent: RequestBody) -> ServerResult {
        let is_upgrade = self.action.is_upgrade;
        let is_long = info.is_long_running();
        // An outdated hash would be answered with a redirect.
        let query = if path.starts_with("/openapi/") { info.query.clone().without("hash") } else { info.query.clone() };
        let body = if info.is_read() { Body::empty() } else { request_body::read(sent.body).await?.into() };
        let request = Request::builder().method(&info.method).uri(format!("{path}{query}")).body(body);
        let mut request =
            request.map_err(|error| RequestError::malformed(format!("the request cannot be passed on: {error}")))?;
        *request.headers_mut() = headers::to_member(&info.headers, is_upgrade);
        let class = (!is_upgrade).then_some(if is_long { RequestClass::LongRunning } else { RequestClass::Regular });
        let mut upstream = tokio::select! {
            biased;
            upstream = self.member.client.send(&self.user.info, request, class, TIMEOUT).instrument(self.member.span()) => upstream?,
            cause = self.member.health_state.wait_until_unready() => return Err(cause.into()),
        };

        let code = upstream.status();
        let is_switch = code == StatusCode::SWITCHING_PROTOCOLS;
        let mut response = Response::new(Body::empty());
        *response.status_mut() = code;
        *response.headers_mut() = headers::from_member(upstream.headers(), is_switch);
        if let Some(caller) = sent.upgrade.filter(|_| is_switch && is_upgrade) {
            response.extensions_mut().insert(Tunnel::new(caller, hyper::upgrade::on(&mut upstream), self.revoked()));
            return Ok(response);
        }

        if !can_pass_on(&upstream, info) {
            let error = Box::pin(check_success(upstream, TIMEOUT)).await.err();
            return Err(error.unwrap_or_else(|| MemberError::bad_response(format!("it answered {code}"))).into());
        }

        response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let chunks = upstream.into_body().into_data_stream().map(|chunk| {
            chunk.map_err(|error| MemberError::bad_response(format!("the member's answer broke off: {error}")).into())
        });
        *response.body_mut() = match is_long {
            true => Body::from_stream(until(chunks, self.revoked())),
            false => Body::from_stream(unless_stalled(chunks)),
        };
        Ok(response)
    }

    /// Completes when the request is no longer authorized.
    async fn revoked(self) -> ServerError {
        loop {
            sleep(RECHECK_INTERVAL.get()).await;
            if let Err(cause) = Box::pin(self.recheck()).await {
                return cause;
            }
        }
    }

    async fn recheck(&self) -> Result<(), ServerError> {
        let name = self.member.name();
        let is_same = |member: &Arc<Member>| {
            member.id == self.member.id && member.record.access.name() == self.member.record.access.name()
        };

        let member = self.registry.snapshot().member(name).cloned().filter(is_same);
        let member = member.ok_or_else(|| RequestError::expired(format!("cluster {name} has left")))?;
        self.user.authorize_endpoint().await?;
        self.user.authorize_member(name).await?;
        self.user.authorize_action(&member, &self.action).await?;
        let health = member.health();
        if health.is_credential_rejected() {
            return Err(MemberError::unavailable(&health.message).into());
        }

        // A review that fails denies too.
        if member.record.access.impersonates()
            && !member.client.allows(&self.user.info, &self.action.access, RECHECK_INTERVAL.get()).await?
        {
            return Err(AuthorizationError::Forbidden(format!("cluster {name} no longer allows this")).into());
        }
        Ok(())
    }
}

/// A redirect could send the caller anywhere, and a 401 would blame them for kubefan's credential. Other errors about
/// objects must be a `Status`.
fn can_pass_on(upstream: &Response<Body>, info: &RequestInfo) -> bool {
    let content_type =
        upstream.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_about_objects =
        info.resource.as_ref().is_some_and(|path| !path.subresource.as_deref().is_some_and(is_tunnel));
    match upstream.status().as_u16() {
        200..300 | 304 => true,
        ..200 | 300..=399 | 401 => false,
        _ => {
            !is_about_objects
                || content_type.starts_with(JSON)
                || content_type.starts_with("application/vnd.kubernetes.")
        }
    }
}

fn unless_stalled(
    chunks: impl Stream<Item = Result<Bytes, ServerError>> + Unpin,
) -> impl Stream<Item = Result<Bytes, ServerError>> {
    futures::stream::try_unfold(chunks, |mut chunks| async move {
        let chunk = timeout(TIMEOUT, chunks.next())
            .await
            .map_err(|_| MemberError::unavailable("the member's answer stalled"))?;
        Ok(chunk.transpose()?.map(|chunk| (chunk, chunks)))
    })
}

fn until(
    chunks: impl Stream<Item = Result<Bytes, ServerError>> + Unpin,
    revoked: impl Future<Output = ServerError>,
) -> impl Stream<Item = Result<Bytes, ServerError>> {
    futures::stream::try_unfold((chunks, Box::pin(revoked)), |(mut chunks, mut revoked)| async move {
        let chunk = tokio::select! {
            biased;
            cause = &mut revoked => return Err(cause),
            chunk = chunks.next() => chunk,
        };
        Ok(chunk.transpose()?.map(|chunk| (chunk, (chunks, revoked))))
    })
}
