//! Lists roles and bindings.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use serde::Serialize;
use serde_json::{Value, json};

use super::client::{ApiClient, ApiError, BuiltIn, list_labelled};

pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The manifests of that kind's objects, in all namespaces.
pub async fn list_kind<K: BuiltIn + Serialize>(hub: &ApiClient, selector: &str) -> Result<Vec<Value>, ApiError> {
    let objects = list_labelled(hub.all::<K>(), selector).await?;
    Ok(objects.iter().map(|object| json!(object)).collect())
}

/// The roles and bindings with these labels, bindings first.
pub async fn list_rbac(hub: &ApiClient, selector: &str) -> Result<Vec<Value>, ApiError> {
    let mut objects = list_kind::<RoleBinding>(hub, selector).await?;
    objects.extend(list_kind::<ClusterRoleBinding>(hub, selector).await?);
    objects.extend(list_kind::<Role>(hub, selector).await?);
    objects.extend(list_kind::<ClusterRole>(hub, selector).await?);
    Ok(objects)
}
