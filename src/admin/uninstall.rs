//! Removes kubefan from the hub.

use anyhow::ensure;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, PersistentVolumeClaim};
use serde_json::Value;

use super::client::{ApiClient, DryRun, reference};
use super::grants;
use super::install::manifests::{self, Manifests};
use super::install::registration::Registration;
use super::install::{delete_objects, import_roles};
use super::membership::record::Record;
use super::membership::removal::revoke_all;
use super::rbac::list_rbac;
use crate::api::names;
use crate::terminal::{info, warn};
use crate::workloads::fields::Fields;

/// With `purges`, the members' records and tokens, the named fleets, the grants and the history's volume claim go too.
pub async fn uninstall(hub: &ApiClient, namespace: &str, purges: bool) -> anyhow::Result<()> {
    let registration = Registration::find(hub).await?;
    if let Some(Registration { namespace: used, .. }) = &registration {
        ensure!(used == namespace, "kubefan is installed in the namespace {used}: pass --namespace {used}");
    }

    delete_installation(hub, namespace).await?;
    if purges {
        delete_objects(hub, &list_rbac(hub, grants::SELECTOR).await?).await?;
    }

    let records = Record::list(hub, namespace).await?;
    match hub.find_stored(&reference::<Namespace>(None, namespace)).await? {
        None => info(format!("kubefan is not installed, and there is no namespace {namespace}.")),
        Some(namespace_object) if purges => purge(hub, &namespace_object, &records).await?,
        Some(_) => info(format!(
            "kubefan is uninstalled. The namespace {namespace} was kept, with its member records ({}) and named \
             fleets; --purge deletes them.",
            records.len()
        )),
    }

    let claim = reference::<PersistentVolumeClaim>(Some(namespace), names::HISTORY_CLAIM);
    if !purges && hub.find_stored(&claim).await.is_ok_and(|claim| claim.is_some()) {
        info(format!("The history was kept too, on the volume claim {}.", names::HISTORY_CLAIM));
    }
    if let Some(release) = registration.and_then(|registration| registration.helm_release) {
        warn(format!("Helm may still list the release: run `helm uninstall {release} -n {namespace}`"));
    }
    Ok(())
}

async fn delete_installation(hub: &ApiClient, namespace: &str) -> anyhow::Result<()> {
    let mut manifests = Manifests::for_namespace(namespace)?;
    manifests.base.retain(|object| object["kind"] != "Namespace");
    manifests.base.reverse();

    // A server registers its APIServices again for as long as it has its Service.
    let service: Vec<Value> = manifests.base.extract_if(.., |object| object["kind"] == "Service").collect();
    delete_objects(hub, &service).await?;
    // These go before the pods: while one has no server, the hub cannot finish deleting any namespace.
    delete_objects(hub, &manifests.api_services).await?;
    delete_objects(hub, &manifests.workload).await?;
    delete_objects(hub, &import_roles::list_existing(hub).await?).await?;
    delete_objects(hub, &manifests.base).await
}

async fn purge(hub: &ApiClient, namespace_object: &Value, records: &[Record]) -> anyhow::Result<()> {
    let namespace = namespace_object.text("/metadata/name");
    revoke_all(hub, namespace, records).await?;

    let mut objects: Vec<Value> = records.iter().map(Record::reference).collect();
    objects.push(reference::<ConfigMap>(Some(namespace), names::FLEETS_CONFIG_MAP));
    objects.push(reference::<ConfigMap>(Some(namespace), names::AGENTS_CONFIG_MAP));
    objects.push(reference::<PersistentVolumeClaim>(Some(namespace), names::HISTORY_CLAIM));
    delete_objects(hub, &objects).await?;

    if !manifests::is_managed(namespace_object) {
        info(format!("The namespace {namespace} was kept, since kubefan did not make it."));
    } else if namespace_object["metadata"]["deletionTimestamp"].is_null()
        && hub.delete(namespace_object, DryRun::No).await?
    {
        info(format!("Namespace {namespace} deleted"));
    }

    info("kubefan is uninstalled.");
    if !records.is_empty() {
        warn("accounts on the members remain: the warnings above say how to remove each");
    }
    Ok(())
}
