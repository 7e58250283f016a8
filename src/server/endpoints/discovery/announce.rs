//! Tells the hub when the mirror's types have changed, which it would otherwise learn up to a minute later.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use super::own;
use crate::api::names::{MIRROR_GROUP, VERSION};
use crate::fleet::FleetContext;

const INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);

/// Any change to an APIService makes the hub read its discovery again. If the patch fails, the hub's next poll does.
pub async fn announce_changes(hub: kube::Client, context: Arc<FleetContext>) {
    let services = ApiResource::from_gvk(&GroupVersionKind::gvk("apiregistration.k8s.io", "v1", "APIService"));
    let services = Api::<DynamicObject>::all_with(hub, &services);
    let digest = || {
        let mut hasher = DefaultHasher::new();
        own::catalog(&context).hash(&mut hasher);
        hasher.finish()
    };
    let mut announced = digest();
    loop {
        tokio::time::sleep(INTERVAL).await;
        if std::mem::replace(&mut announced, digest()) != announced {
            let touch =
                Patch::Merge(json!({"metadata": {"annotations": {"kubefan.io/discovery": format!("{announced:x}")}}}));
            let _ = tokio::time::timeout(
                TIMEOUT,
                services.patch(&format!("{VERSION}.{MIRROR_GROUP}"), &PatchParams::default(), &touch),
            )
            .await;
        }
    }
}
