//! Carries one permitted request to a member, and its answer back.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::{HeaderValue, Request, Response, StatusCode, header};
use tokio::time::{sleep, timeout};

use super::{Cargo, Tunnel, headers};
use crate::api::accept::JSON;
use crate::api::body;
use crate::api::reply::Reply;
use crate::api::request_info::{Call, is_tunnel};
use crate::api::status::Status;
use crate::client::RequestClass;
use crate::members::{Member, Reader, Registry};
use crate::server::auth::self_review::member_allows;
use crate::server::auth::{Action, Pass, RECHECK_INTERVAL};

/// Nobody else waits for this member, so it has as long as it would give itself.
const PATIENCE: Duration = Duration::from_secs(65);

pub struct Passage {
    pub registry: Arc<Registry>,
    pub pass: Pass,
    pub member: Arc<Member>,
    pub action: Action,
}

impl Passage {
    /// `path` is as the member knows it.
    pub async fn forward(self, path: &str, call: &Call, cargo: Cargo) -> Reply {
        let (is_upgrade, is_long) = (self.action.is_upgrade, call.is_long_running());
        // An outdated hash would be answered with a redirect.
        let query = if path.starts_with("/openapi/") { call.query.clone().without("hash") } else { call.query.clone() };
        let body = if call.is_read() { Body::empty() } else { body::read(cargo.body).await?.into() };
        let request = Request::builder().method(&call.method).uri(format!("{path}{query}")).body(body);
        let mut request =
            request.map_err(|error| Status::bad_request(format!("the request cannot be passed on: {error}")))?;
        *request.headers_mut() = headers::to_member(&call.headers, is_upgrade);
        let lane = (!is_upgrade).then_some(if is_long { RequestClass::LongRunning } else { RequestClass::Regular });
        let mut answer = tokio::select! {
            biased;
            answer = self.member.send(&self.pass.caller, request, lane, PATIENCE) => answer?,
            cause = self.member.link.failure() => return Err(cause),
        };

        let code = answer.status();
        let is_switch = code == StatusCode::SWITCHING_PROTOCOLS;
        let mut response = Response::new(Body::empty());
        *response.status_mut() = code;
        *response.headers_mut() = headers::from_member(answer.headers(), is_switch);
        if let Some(caller) = cargo.upgrade.filter(|_| is_switch && is_upgrade) {
            response.extensions_mut().insert(Tunnel::new(caller, hyper::upgrade::on(&mut answer), self.revoked()));
            return Ok(response);
        }
        if !is_relayable(&answer, call) {
            let told = Box::pin(Reader::of_success(answer, PATIENCE)).await.err();
            return Err(told.unwrap_or_else(|| Status::bad_gateway(format!("it answered {code}"))));
        }
        response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let chunks = answer
            .into_body()
            .into_data_stream()
            .map(|chunk| chunk.map_err(|error| Status::bad_gateway(format!("the member's answer broke off: {error}"))));
        *response.body_mut() = match is_long {
            true => Body::from_stream(until(chunks, self.revoked())),
            false => Body::from_stream(unless_stalled(chunks)),
        };
        Ok(response)
    }

    /// Completes when the caller would no longer be let through.
    async fn revoked(self) -> Status {
        loop {
            sleep(RECHECK_INTERVAL).await;
            if let Err(cause) = Box::pin(self.recheck()).await {
                return cause;
            }
        }
    }

    async fn recheck(&self) -> Result<(), Status> {
        let name = self.member.name();
        let is_same = |member: &Arc<Member>| {
            member.id == self.member.id && member.record.access.name() == self.member.record.access.name()
        };
        let member = self.registry.snapshot().member(name).cloned().filter(is_same);
        let member = member.ok_or_else(|| Status::expired(format!("cluster {name} has left")))?;
        self.pass.check_door().await?;
        self.pass.check_member(name).await?;
        self.pass.refusal(&member, &self.action).await?.map_or(Ok(()), Err)?;
        if member.record.access.impersonates()
            && member_allows(&self.pass, &member, &self.action.access, RECHECK_INTERVAL).await == Ok(false)
        {
            return Err(Status::forbidden(format!("cluster {name} no longer allows this")));
        }
        Ok(())
    }
}

/// A redirect could send the caller anywhere, and a 401 would blame them for kubefan's credential. Other errors about
/// objects must be a `Status`.
fn is_relayable(answer: &Response<Body>, call: &Call) -> bool {
    let content_type =
        answer.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_about_objects =
        call.resource.as_ref().is_some_and(|path| !path.subresource.as_deref().is_some_and(is_tunnel));
    match answer.status().as_u16() {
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
    chunks: impl Stream<Item = Result<Bytes, Status>> + Unpin,
) -> impl Stream<Item = Result<Bytes, Status>> {
    futures::stream::try_unfold(chunks, |mut chunks| async move {
        let chunk =
            timeout(PATIENCE, chunks.next()).await.map_err(|_| Status::unavailable("the member's answer stalled"))?;
        Ok(chunk.transpose()?.map(|chunk| (chunk, chunks)))
    })
}

fn until(
    chunks: impl Stream<Item = Result<Bytes, Status>> + Unpin,
    revoked: impl Future<Output = Status>,
) -> impl Stream<Item = Result<Bytes, Status>> {
    futures::stream::try_unfold((chunks, Box::pin(revoked)), |(mut chunks, mut revoked)| async move {
        let chunk = tokio::select! {
            biased;
            cause = &mut revoked => return Err(cause),
            chunk = chunks.next() => chunk,
        };
        Ok(chunk.transpose()?.map(|chunk| (chunk, (chunks, revoked))))
    })
}
