//! Watches each imported system's objects, and publishes its members to the registry.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use kube::ResourceExt;
use tokio::sync::oneshot;

use super::config::{Import, ImportSource};
use super::dynamic_informer::{DynamicInformer, Snapshot};
use super::importer::ImportedMember;
use super::name::derive_name;
use super::secrets::{self, Secrets};
use super::{argocd, cluster_api, cluster_profile, karmada, kubeadmiral};
use crate::members::sources::reflector::MAX_BATCH;
use crate::members::{Access, Record, Registry};

/// A slow source must not keep the joined members from being served.
const INITIAL_SYNC_TIMEOUT: Duration = Duration::from_secs(10);

/// Watches each source for as long as the process runs. Returns once their records are in the registry, so that a new
/// replica answers as the others do.
pub async fn start(hub: kube::Client, own_namespace: &str, imports: &[Import], registry: Arc<Registry>) {
    let initial_syncs = imports.iter().map(|import| {
        let (synced, initial_sync) = oneshot::channel();
        let mut import = import.clone();
        import.namespaces.remove(own_namespace);
        tokio::spawn(run(hub.clone(), import, registry.clone(), synced));
        initial_sync
    });
    let _ = tokio::time::timeout(INITIAL_SYNC_TIMEOUT, join_all(initial_syncs)).await;
}

async fn run(hub: kube::Client, import: Import, registry: Arc<Registry>, synced: oneshot::Sender<()>) {
    let importer = match import.source {
        ImportSource::KubeAdmiral => kubeadmiral::IMPORTER,
        ImportSource::Karmada => karmada::IMPORTER,
        ImportSource::ArgoCd => argocd::IMPORTER,
        ImportSource::ClusterApi => cluster_api::IMPORTER,
        ImportSource::ClusterProfile => cluster_profile::IMPORTER,
    };
    let namespaces = || import.namespaces.iter().map(|namespace| Some(namespace.clone()));
    let mut watches: Vec<_> = namespaces().map(|scope| (secrets::KIND, scope, importer.secret_selector)).collect();
    let secret_watches = watches.len();
    match importer.kind {
        Some(kind) if kind.namespaced => watches.extend(namespaces().map(|scope| (kind, scope, ""))),
        Some(kind) => watches.push((kind, None, "")),
        None => {}
    }
    let (mut informers, mut streams) = (Vec::new(), Vec::new());
    for (index, (kind, namespace, label_selector)) in watches.into_iter().enumerate() {
        let (informer, results) = DynamicInformer::new(hub.clone(), kind, namespace, label_selector);
        informers.push(informer);
        streams.push(results.map(move |result| (index, result)));
    }
    let mut batches = futures::stream::select_all(streams).ready_chunks(MAX_BATCH);
    let mut synced = Some(synced);
    while let Some(batch) = batches.next().await {
        for (index, result) in batch {
            informers[index].record(result);
        }
        // Before that, a record's Secret would wrongly be reported as missing.
        if informers.iter().all(DynamicInformer::has_synced_or_failed) {
            let snapshots: Vec<_> = informers.iter().map(DynamicInformer::snapshot).collect();
            let (secrets, objects) = snapshots.split_at(secret_watches);
            let objects: Vec<_> = objects.iter().flat_map(Snapshot::objects).collect();
            let members = (importer.read)(&objects, &Secrets::new(secrets));
            let source = import.source.name();
            registry.publish(source, members.into_iter().map(|member| record(source, member)).collect());
            synced.take().map(|synced| synced.send(()));
        }
    }
}

fn record(source: &'static str, member: ImportedMember) -> Record {
    let access = Access::from_annotations(member.object.annotations(), "impersonate");
    Record {
        name: derive_name(&member.name),
        source,
        origin: member.origin,
        alias_of: None,
        labels: member.object.labels().clone(),
        created: member.object.creation_timestamp().map(|time| time.0),
        access: access.clone().unwrap_or(Access::Impersonate { prefix: None }),
        endpoint: access.and(member.endpoint),
    }
}
