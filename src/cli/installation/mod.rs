//! kubefan's own objects on the hub, which `install` applies and `uninstall` deletes.

pub mod import_roles;
pub mod manifests;
pub mod pod_memory;
pub mod registration;

use anyhow::Context;
use serde_json::Value;

use super::api::{ApiClient, display_name, path_of};
use super::output::terminal::info;

pub async fn delete_objects(hub: &ApiClient, objects: &[Value]) -> anyhow::Result<()> {
    for object in objects {
        let title = display_name(object);
        if hub.delete(&path_of(object)).await.with_context(|| format!("cannot delete {title}"))? {
            info(format!("{title} deleted"));
        }
    }
    Ok(())
}
