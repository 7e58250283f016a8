//! The per-cluster URL: one member, with its objects unchanged.

use std::time::Duration;

use super::discovery::documents::{self, Document};
use super::self_review::{self, ReviewKind, ReviewScope};
use crate::api::error::AuthorizationError;
use crate::api::names::PROXY_GROUP;
use crate::api::request_info::RequestInfo;
use crate::fleet::{FleetContext, FleetError, NoSuchObject};
use crate::members::{Member, MemberError};
use crate::server::authorization::{Action, AuthorizedUser};
use crate::server::error::ServerError;
use crate::server::proxy::ProxyRequest;
use crate::server::request_body::RequestBody;
use crate::server::response::{self, ConsultedMembers, ServerResult};

/// Whoever has just created a CRD looks for it in discovery at once.
const MAX_DISCOVERY_AGE: Duration = Duration::from_millis(250);

pub async fn serve(
    context: &FleetContext,
    user: AuthorizedUser,
    name: &str,
    info: &RequestInfo,
    body: RequestBody,
) -> ServerResult {
    // For a read, authorizing the endpoint was this same check.
    if !info.is_read() {
        user.authorize_member(name).await?;
    }
    let member = context.registry.snapshot().member(name).cloned();
    let member = member.ok_or_else(|| FleetError::from(NoSuchObject::new(PROXY_GROUP, "clusters", name)))?;
    if let Some(kind) = ReviewKind::of(info) {
        let members = std::slice::from_ref(&member);
        let scope = ReviewScope { user: &user, members, is_fleet: false, timeout: context.member_timeout };
        return Box::pin(self_review::serve(&scope, kind, info, body.body)).await;
    }
    let outcome = match Document::at(&info.path).filter(|_| info.is_read()) {
        Some(document) => serve_discovery(&member, document, info).await,
        None => {
            let action = Action { access: info.access_spec(), is_upgrade: info.is_upgrade() };
            user.authorize_action(&member, &action).await.map_err(|error| match error {
                AuthorizationError::Forbidden(_) => ServerError::in_cluster(name, error),
                AuthorizationError::ReviewFailed => error.into(),
            })?;
            let request = ProxyRequest { registry: context.registry.clone(), user, member, action };
            request.forward(&info.path.to_string(), info, body).await
        }
    };
    let mut consulted = ConsultedMembers::default();
    match &outcome {
        Ok(_) => consulted.answered.push(name.to_owned()),
        Err(ServerError::Member(error)) if error.is_member_fault() => consulted.missing.push(name.to_owned()),
        Err(_) => {}
    }
    let mut response = outcome.unwrap_or_else(|error| response::error(ServerError::in_cluster(name, error)));
    response.extensions_mut().insert(consulted);
    Ok(response)
}

/// From the member's catalog, in which no group is orphaned.
async fn serve_discovery(member: &Member, document: Document<'_>, info: &RequestInfo) -> ServerResult {
    let lacks = |document| member.health().catalog.as_ref().is_none_or(|catalog| !documents::exists(catalog, document));
    if document == Document::Groups || lacks(document) {
        member.health_state.refresh_discovery(MAX_DISCOVERY_AGE).await;
    }
    let health = member.health();
    let catalog = health.catalog.as_ref().ok_or_else(|| MemberError::unavailable(&health.message))?;
    documents::serve(catalog, document, &info.headers)
}
