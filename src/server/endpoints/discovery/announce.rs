//! Tells the hub when the mirror's types have changed, which it would otherwise learn up to a minute later.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use super::own;
use crate::api::names::{MIRROR_GROUP, VERSION};
use crate::fleet::FleetContext;

/// A member that keeps changing its types must not make kubefan write to the hub more often than this.
const MIN_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);

/// Any change to an APIService makes the hub read its discovery again. If the patch fails, the hub's next poll does.
pub async fn announce_changes(hub: kube::Client, context: Arc<FleetContext>) {
    let services = ApiResource::from_gvk(&GroupVersionKind::gvk("apiregistration.k8s.io", "v1", "APIService"));
    let services = Api::<DynamicObject>::all_with(hub, &services);
    let mut member_changes = context.registry.changes();
    let mut announced = own::catalog(&context);
    loop {
        // Both begin before the catalog is read, so that no change is missed.
        let hub_changed = OptionFuture::from(context.hub.as_ref().map(|hub| hub.changed()));
        member_changes.mark_unchanged();
        let catalog = own::catalog(&context);
        if catalog != announced {
            let digest = format!("{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&catalog));
            let touch = Patch::Merge(json!({"metadata": {"annotations": {"kubefan.io/discovery": digest}}}));
            let name = format!("{VERSION}.{MIRROR_GROUP}");
            let _ = tokio::time::timeout(TIMEOUT, services.patch(&name, &PatchParams::default(), &touch)).await;
        }

        announced = catalog;
        tokio::time::sleep(MIN_INTERVAL).await;
        tokio::select! {
            Some(()) = hub_changed => {}
            Ok(()) = member_changes.changed(), if !context.extra_mirrored.is_empty() => {}
            else => return,
        }
    }
}
