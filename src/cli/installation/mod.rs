//! kubefan's own objects on the hub, which `install` applies and `uninstall` deletes.

pub mod grants;
pub mod import_roles;
pub mod manifests;
pub mod pod_network;
pub mod registration;

use anyhow::Context;
use serde_json::{Value, json};

use super::api::{ApiClient, ApiError, display_name, path_of, text};
use super::output::terminal::info;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The roles and bindings with these labels, bindings first. Each has only its kind, name, namespace and labels.
pub async fn list_rbac(hub: &ApiClient, selector: &str) -> Result<Vec<Value>, ApiError> {
    let mut objects = Vec::new();
    for kind in ["RoleBinding", "ClusterRoleBinding", "Role", "ClusterRole"] {
        for item in hub.list(&format!("/apis/{RBAC}/{}s", kind.to_lowercase()), selector).await? {
            let (name, stored) = (text(&item, "/metadata/name"), &item["metadata"]);
            let metadata = json!({"name": name, "namespace": stored["namespace"], "labels": stored["labels"]});
            objects.push(json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata}));
        }
    }
    Ok(objects)
}

pub async fn delete_objects(hub: &ApiClient, objects: &[Value]) -> anyhow::Result<()> {
    for object in objects {
        let title = display_name(object);
        if hub.delete(&path_of(object)).await.with_context(|| format!("cannot delete {title}"))? {
            info(format!("{title} deleted"));
        }
    }
    Ok(())
}
