//! Lists roles and bindings.

use serde_json::{Value, json};

use super::client::{ApiClient, ApiError, text};

pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Whole objects of that kind, in all namespaces.
pub async fn list_kind(hub: &ApiClient, kind: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
    let mut objects = hub.list(&format!("/apis/{RBAC}/{}s", kind.to_lowercase()), selector).await?;
    for object in objects.iter_mut().filter(|object| object.is_object()) {
        object["apiVersion"] = json!(RBAC);
        object["kind"] = json!(kind);
    }
    Ok(objects)
}

/// The roles and bindings with these labels, bindings first. Each has only its kind, name, namespace and labels.
pub async fn list_rbac(hub: &ApiClient, selector: &str) -> Result<Vec<Value>, ApiError> {
    let mut objects = Vec::new();
    for kind in ["RoleBinding", "ClusterRoleBinding", "Role", "ClusterRole"] {
        for item in list_kind(hub, kind, selector).await? {
            let name = text(&item, "/metadata/name");
            let stored = &item["metadata"];
            let metadata = json!({"name": name, "namespace": stored["namespace"], "labels": stored["labels"]});
            objects.push(json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata}));
        }
    }
    Ok(objects)
}
