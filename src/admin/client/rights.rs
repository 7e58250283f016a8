//! Who the caller is and what she may do, and so which fleets and members the hub lets her reach.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, ResourceRule, SelfSubjectAccessReview, SelfSubjectRulesReview,
};
use kube::api::PostParams;

use super::api_client::ApiClient;
use super::error::ApiError;
use crate::api::names::{PROXY_GROUP, is_dns_label};

const MAX_CONCURRENT_REVIEWS: usize = 16;

/// `resource` may have a subresource, as in `fleets/proxy`. The empty name stands for every one.
pub fn right(verb: &str, group: &str, resource: &str, name: &str) -> ResourceAttributes {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    ResourceAttributes {
        verb: unless_empty(verb),
        group: unless_empty(group),
        resource: unless_empty(resource),
        subresource: unless_empty(subresource),
        name: unless_empty(name),
        ..ResourceAttributes::default()
    }
}

impl ApiClient {
    pub async fn can_i(&self, right: ResourceAttributes) -> Result<bool, ApiError> {
        let mut review = SelfSubjectAccessReview::default();
        review.spec.resource_attributes = Some(right);
        let review = self.all().create(&PostParams::default(), &review).await?;
        Ok(review.status.is_some_and(|status| status.allowed))
    }

    /// The caller's name. Kubernetes tells it since 1.28.
    pub async fn user_name(&self) -> Option<String> {
        let review = self.all().create(&PostParams::default(), &SelfSubjectReview::default()).await.ok()?;
        review.status?.user_info?.username
    }

    /// The caller's own rules there.
    pub async fn rules_in(&self, namespace: &str) -> Result<Vec<ResourceRule>, ApiError> {
        let mut review = SelfSubjectRulesReview::default();
        review.spec.namespace = Some(namespace.to_owned());
        let review = self.all().create(&PostParams::default(), &review).await?;
        Ok(review.status.map(|status| status.resource_rules).unwrap_or_default())
    }
}

/// `resource` is `fleets` or `clusters`. The empty name stands for every one.
pub async fn may_proxy(hub: &ApiClient, resource: &str, name: &str) -> Result<bool, ApiError> {
    match hub.can_i(right("get", PROXY_GROUP, &format!("{resource}/proxy"), name)).await {
        // kubefan's own port has no such review. It refuses each request that is not allowed.
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(true),
        answer => answer,
    }
}

/// Those that the caller may reach, of the `known` names and of those in the caller's own RBAC rules. A user who may list
/// neither fleets nor clusters can learn a name in no other way.
pub async fn reachable(hub: &ApiClient, resource: &str, mut known: BTreeSet<String>) -> Result<Vec<String>, ApiError> {
    if may_proxy(hub, resource, "").await? {
        return Ok(known.into_iter().collect());
    }

    let subresource = format!("{resource}/proxy");
    for rule in own_rules(hub).await? {
        let has_group = rule.api_groups.iter().flatten().any(|group| group == PROXY_GROUP);
        if has_group && rule.resources.unwrap_or_default().contains(&subresource) {
            known.extend(rule.resource_names.into_iter().flatten().filter(|name| is_dns_label(name)));
        }
    }

    let check = |name: String| async move { Ok::<_, ApiError>(may_proxy(hub, resource, &name).await?.then_some(name)) };
    let checked: Vec<_> = stream::iter(known).map(check).buffered(MAX_CONCURRENT_REVIEWS).try_collect().await?;
    Ok(checked.into_iter().flatten().collect())
}

/// The caller's own RBAC rules on the hub.
pub async fn own_rules(hub: &ApiClient) -> Result<Vec<ResourceRule>, ApiError> {
    match hub.rules_in("default").await {
        // kubefan's own port has no such review.
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(Vec::new()),
        rules => rules,
    }
}
