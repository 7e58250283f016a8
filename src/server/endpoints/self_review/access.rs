//! The answer to `kubectl auth can-i`.

use std::sync::Arc;

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::scope::ReviewScope;
use crate::api::discovery::self_reviews::is_self_review;
use crate::api::error::{AuthorizationError, RequestError};
use crate::api::names::PLACEHOLDER_NAME;
use crate::api::review::AccessSpec;
use crate::api::text::one_line;
use crate::api::verbs::{is_fleet_action, is_readable_subresource};
use crate::members::{Access, Member};
use crate::server::authorization::{Action, REVIEWS_AT_ONCE};
use crate::server::error::ServerError;

/// What any one member allows is allowed, since a list then gives that member's objects.
pub async fn review(scope: &ReviewScope<'_>, mut access: AccessSpec) -> Result<Value, ServerError> {
    if access.resource_attributes.is_some() == access.non_resource_attributes.is_some() {
        return Err(
            RequestError::Invalid("an access review needs either resourceAttributes or nonResourceAttributes").into()
        );
    }

    let mut members = scope.members.to_vec();
    let mut is_qualified = false;
    if let Some(attributes) = &mut access.resource_attributes {
        // The caller has just created one.
        if attributes.verb == "create"
            && attributes.subresource.is_empty()
            && is_self_review(&attributes.group, &attributes.resource)
        {
            return Ok(json!({"allowed": true}));
        }
        is_qualified |= scope.narrow(&mut attributes.namespace, &mut members);
        is_qualified |= scope.narrow(&mut attributes.name, &mut members);
    }

    let action = &Action { access, is_upgrade: false };
    if let Some(reason) = why_no_fleet_allows(action, is_qualified).filter(|_| scope.is_fleet) {
        return Ok(json!({"allowed": false, "reason": reason}));
    }

    if scope.is_fleet && is_qualified && action.required_grants().is_empty() {
        let other_users = scope.members.iter().filter(|other| members.iter().any(|it| it.has_other_user(other)));
        members.extend(other_users.cloned().collect::<Vec<_>>());
    }

    // A fleet with no members yet answers any read with an empty list.
    if scope.members.is_empty() {
        return Ok(json!({"allowed": action.required_grants().is_empty()}));
    }

    let mut decisions = stream::iter(members)
        .map(|member| async move { authorize(scope, &member, action).await })
        .buffer_unordered(REVIEWS_AT_ONCE);
    let mut last_reason = String::new();
    while let Some(decision) = decisions.next().await {
        match decision {
            Ok(()) => return Ok(json!({"allowed": true})),
            Err(AuthorizationError::Forbidden(reason)) => last_reason = one_line(&reason),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(json!({"allowed": false, "reason": last_reason}))
}

fn why_no_fleet_allows(action: &Action, is_qualified: bool) -> Option<&'static str> {
    let is_read = action.required_grants().is_empty();
    match &action.access.resource_attributes {
        None if is_read => None,
        Some(it) if is_read && is_readable_subresource(&it.group, &it.resource, &it.subresource) => None,
        Some(it) if it.name == PLACEHOLDER_NAME => Some("the placeholder of a missing cluster cannot be acted on"),
        Some(it) if is_fleet_action(&it.group, &it.resource, &it.subresource, &it.verb) => {
            (!it.name.is_empty() && !is_qualified).then_some("the fleet view acts only on a name that ends in @CLUSTER")
        }
        _ => Some("the fleet view does not offer that: use the context fleet@CLUSTER"),
    }
}

async fn authorize(scope: &ReviewScope<'_>, member: &Arc<Member>, action: &Action) -> Result<(), AuthorizationError> {
    scope.user.authorize_action(member, action).await?;
    if matches!(member.record.access, Access::Viewer { .. }) {
        return Ok(());
    }
    scope.user.authorize_endpoint_for(action).await?;
    let reason = match member.client.allows(&scope.user.info, &action.access, scope.timeout).await {
        Ok(true) => return Ok(()),
        Ok(false) => "its RBAC does not allow it".to_owned(),
        Err(error) => error.message,
    };
    Err(AuthorizationError::Forbidden(format!("cluster {}: {reason}", member.name())))
}
