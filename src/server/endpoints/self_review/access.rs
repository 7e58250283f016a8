//! The answer to `kubectl auth can-i`.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::scope::ReviewScope;
use crate::api::discovery::self_reviews::is_self_review;
use crate::api::error::{AuthorizationError, RequestError};
use crate::api::review::AccessSpec;
use crate::api::text::one_line;
use crate::api::verbs::is_readable_subresource;
use crate::members::{Access, Member};
use crate::server::authorization::{Action, REVIEWS_AT_ONCE, cluster_access};
use crate::server::error::ServerError;

/// What any one member allows is allowed, since a list then gives that member's objects.
pub async fn review(scope: &ReviewScope<'_>, mut access: AccessSpec) -> Result<Value, ServerError> {
    if access.resource_attributes.is_some() == access.non_resource_attributes.is_some() {
        return Err(
            RequestError::Invalid("an access review needs either resourceAttributes or nonResourceAttributes").into()
        );
    }
    let mut members = scope.members.to_vec();
    if let Some(attributes) = &mut access.resource_attributes {
        // The caller has just created one.
        if attributes.verb == "create"
            && attributes.subresource.is_empty()
            && is_self_review(&attributes.group, &attributes.resource)
        {
            return Ok(json!({"allowed": true}));
        }
        scope.narrow(&mut attributes.namespace, &mut members);
        scope.narrow(&mut attributes.name, &mut members);
    }
    let action = &Action { access, is_upgrade: false };
    let is_offered = action
        .access
        .resource_attributes
        .as_ref()
        .is_none_or(|it| is_readable_subresource(&it.group, &it.resource, &it.subresource));
    if scope.is_fleet && !(is_offered && action.required_grants().is_empty()) {
        return Ok(json!({"allowed": false, "reason": "the fleet view is read-only"}));
    }
    // A fleet with no members yet answers any read with an empty list.
    if scope.members.is_empty() {
        return Ok(json!({"allowed": true}));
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

async fn authorize(scope: &ReviewScope<'_>, member: &Member, action: &Action) -> Result<(), AuthorizationError> {
    scope.user.authorize_action(member, action).await?;
    if matches!(member.record.access, Access::Viewer { .. }) {
        return Ok(());
    }
    // The hub authorizes the per-cluster URL by the request's method.
    let by_method = match action.verb() {
        "update" | "put" => "update",
        "patch" => "patch",
        "delete" | "deletecollection" => "delete",
        _ => "get",
    };
    scope.user.authorize_on_hub(&cluster_access(by_method, "proxy", member.name())).await?;
    let reason = match member.client.allows(&scope.user.info, &action.access, scope.timeout).await {
        Ok(true) => return Ok(()),
        Ok(false) => "its RBAC does not allow it".to_owned(),
        Err(error) => error.message,
    };
    Err(AuthorizationError::Forbidden(format!("cluster {}: {reason}", member.name())))
}
