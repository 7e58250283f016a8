//! Which fleets and members the hub lets the caller reach.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde_json::{Value, json};

use super::object::elements;
use super::requests::{ApiClient, ApiError};
use crate::api::names::{PROXY_GROUP, is_dns_label};

const MAX_CONCURRENT_REVIEWS: usize = 16;

/// `resource` is `fleets` or `clusters`. The empty name stands for every one.
pub async fn may_proxy(hub: &ApiClient, resource: &str, name: &str) -> Result<bool, ApiError> {
    let access =
        json!({"verb": "get", "group": PROXY_GROUP, "resource": resource, "subresource": "proxy", "name": name});
    match hub.can_i(access).await {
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
    let own = own_rules(hub).await?;
    let is_ours = |rule: &&Value| elements(rule, "/apiGroups").iter().any(|group| group == PROXY_GROUP);
    let rules = elements(&own, "").iter().filter(is_ours);
    let rules = rules.filter(|rule| elements(rule, "/resources").contains(&json!(format!("{resource}/proxy"))));
    let named = rules.flat_map(|rule| elements(rule, "/resourceNames")).filter_map(Value::as_str);
    known.extend(named.filter(|name| is_dns_label(name)).map(str::to_owned));
    let check = |name: String| async move { Ok(may_proxy(hub, resource, &name).await?.then_some(name)) };
    let checked: Vec<_> = stream::iter(known).map(check).buffered(MAX_CONCURRENT_REVIEWS).try_collect().await?;
    Ok(checked.into_iter().flatten().collect())
}

/// The caller's own RBAC rules on the hub.
pub async fn own_rules(hub: &ApiClient) -> Result<Value, ApiError> {
    match rules_in(hub, "default").await {
        // kubefan's own port has no such review.
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(json!([])),
        status => Ok(status?["resourceRules"].clone()),
    }
}

/// The status of a SelfSubjectRulesReview.
pub async fn rules_in(api: &ApiClient, namespace: &str) -> Result<Value, ApiError> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    });
    Ok(api.create("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &review).await?["status"].take())
}
