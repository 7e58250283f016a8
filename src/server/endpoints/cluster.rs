//! The per-cluster URL: one member, with its objects unchanged.

use std::sync::Arc;
use std::time::Duration;

use super::discovery::documents::{self, Document};
use super::health_rules::{asks_for_health_rules, health_rules};
use super::self_review::{self, ReviewKind, ReviewScope};
use crate::api::error::AuthorizationError;
use crate::api::names::{PROXY_GROUP, member_context};
use crate::api::request_info::RequestInfo;
use crate::fleet::{FleetContext, FleetError, FleetView, NoSuchObject, UnknownCluster};
use crate::members::{Member, MemberError};
use crate::server::authorization::{Action, AuthorizedUser};
use crate::server::error::ServerError;
use crate::server::proxy::ProxyRequest;
use crate::server::request_body::RequestBody;
use crate::server::response::{self, ConsultedMembers, ServerResult};

/// Whoever has just created a CRD looks for it in discovery at once.
const MAX_DISCOVERY_AGE: Duration = Duration::from_millis(250);

/// `fleet` is the one below whose URL the request came.
pub async fn serve(
    context: &Arc<FleetContext>,
    user: AuthorizedUser,
    name: &str,
    fleet: Option<&str>,
    info: &RequestInfo,
    body: RequestBody,
) -> ServerResult {
    let member = match fleet {
        Some(fleet) => {
            let members = FleetView::open(context.clone(), Arc::new(user.clone()), fleet).await?.members;
            let member = members.iter().find(|member| member.name() == name).cloned();
            member.ok_or_else(|| FleetError::from(UnknownCluster::new(name, &members)))?
        }
        None => {
            // For a read, authorizing the endpoint was this same check.
            if !info.is_read() {
                user.authorize_member(name).await?;
            }
            let member = context.registry.snapshot().member(name).cloned();
            member.ok_or_else(|| FleetError::from(NoSuchObject::new(PROXY_GROUP, "clusters", name)))?
        }
    };

    if let Some(kind) = ReviewKind::of(info) {
        let members = std::slice::from_ref(&member);
        let scope = ReviewScope { user: &user, members, is_fleet: false, timeout: context.member_timeout };
        return Box::pin(self_review::serve(&scope, kind, info, body.body)).await;
    }

    if asks_for_health_rules(info) {
        return Ok(health_rules(context));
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

    let consulted = ConsultedMembers::of_one(name, &outcome);
    let mut response = outcome.unwrap_or_else(|error| response::error(ServerError::in_cluster(name, error)));
    response.extensions_mut().insert(consulted);
    let real_name = info.resource.as_ref().and_then(|path| path.name.as_ref()?.strip_suffix(name)?.strip_suffix('@'));
    if let Some(real_name) = real_name.filter(|_| response.status() == 404) {
        let context = member_context(name);
        response::warn(&mut response, &format!("on {context} names have no @{name}: ask for {real_name}"));
    }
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
