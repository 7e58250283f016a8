//! Watches each imported system's objects, and publishes its members to the registry.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use kube::ResourceExt;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::config::{Import, ImportSource};
use super::decode::decoding_error;
use super::dynamic_informer::{DynamicInformer, WatchedKind};
use super::importer::{ImportedMember, Importer};
use super::name::derive_name;
use super::secrets::{self, Secrets};
use super::unlisted::{Imported, Publisher, Unlisted};
use super::{argocd, cluster_api, cluster_profile, karmada, kubeadmiral};
use crate::client::kubeconfig::CredentialProviders;
use crate::members::{LABELS_UNKNOWN_LABEL, Record, Registry};
use crate::sources::access;
use crate::sources::reflector::MAX_BATCH;

/// A slow source must not keep the joined members from being served.
const INITIAL_SYNC_TIMEOUT: Duration = Duration::from_secs(10);

/// Watches each source for as long as the process runs. Returns once their records are in the registry, so that a new
/// replica answers as the others do.
pub async fn start(
    hub: kube::Client,
    own_namespace: &str,
    imports: &[Import],
    providers: Arc<CredentialProviders>,
    registry: Arc<Registry>,
) {
    let publisher = Arc::new(Publisher::new(registry));
    let initial_syncs = imports.iter().map(|import| {
        let (synced, initial_sync) = oneshot::channel();
        let mut import = import.clone();
        import.namespaces.remove(own_namespace);
        tokio::spawn(run(hub.clone(), import, providers.clone(), publisher.clone(), synced));
        initial_sync
    });
    join_all(initial_syncs).await;
}

async fn run(
    hub: kube::Client,
    import: Import,
    providers: Arc<CredentialProviders>,
    publisher: Arc<Publisher>,
    synced: oneshot::Sender<()>,
) {
    let importer = importer_of(import.source);
    let watches = watches_of(&import, &importer);
    let secret_watches = import.namespaces.len();
    // Where each Secret is a member, an unknown Secret is an unknown member.
    let has_secrets_as_records = matches!(import.source, ImportSource::ArgoCd | ImportSource::ClusterApi);
    let first_of_records = if has_secrets_as_records { 0 } else { secret_watches };

    let mut informers = Vec::new();
    let mut streams = Vec::new();
    for (index, Watched { kind, namespace, label_selector }) in watches.into_iter().enumerate() {
        let (informer, results) = DynamicInformer::new(hub.clone(), kind, namespace, label_selector);
        informers.push(informer);
        streams.push(results.map(move |result| (index, result)));
    }

    let mut batches = futures::stream::select_all(streams).ready_chunks(MAX_BATCH);
    let mut synced = Some(synced);
    let mut previous: HashMap<String, Record> = HashMap::new();
    let mut initial_timeout = pin!(sleep(INITIAL_SYNC_TIMEOUT));
    loop {
        let batch = tokio::select! {
            batch = batches.next() => batch,
            () = &mut initial_timeout, if synced.is_some() => {
                let unlisted = unlisted(import.source, &informers);
                publisher.publish(import.source, Imported { records: Vec::new(), unlisted });
                synced.take().map(|synced| synced.send(()));
                continue;
            }
        };

        let Some(batch) = batch else { return };
        for (index, result) in batch {
            informers[index].record(result);
        }

        // Before that, a record's Secret would wrongly be reported as missing.
        if informers.iter().all(DynamicInformer::has_synced_or_failed) {
            let snapshots: Vec<_> = informers.iter().map(DynamicInformer::snapshot).collect();
            let (secrets, objects) = snapshots.split_at(secret_watches);
            let source = import.source.name();
            let members = (importer.read)(objects, &Secrets::new(secrets), &providers);
            let records: Vec<_> = members.into_iter().map(|member| record(source, member, &previous)).collect();
            previous = records.iter().map(|record| (record.origin.clone(), record.clone())).collect();
            let unlisted = unlisted(import.source, &informers[first_of_records..]);
            publisher.publish(import.source, Imported { records, unlisted });
            synced.take().map(|synced| synced.send(()));
        }
    }
}

fn importer_of(source: ImportSource) -> Importer {
    match source {
        ImportSource::KubeAdmiral => kubeadmiral::IMPORTER,
        ImportSource::Karmada => karmada::IMPORTER,
        ImportSource::ArgoCd => argocd::IMPORTER,
        ImportSource::ClusterApi => cluster_api::IMPORTER,
        ImportSource::ClusterProfile => cluster_profile::IMPORTER,
    }
}

struct Watched {
    kind: WatchedKind,
    namespace: Option<String>,
    label_selector: &'static str,
}

/// The Secrets of each namespace come first.
fn watches_of(import: &Import, importer: &Importer) -> Vec<Watched> {
    let in_namespaces = |kind, label_selector| {
        let namespaces = import.namespaces.iter().cloned();
        namespaces.map(move |namespace| Watched { kind, namespace: Some(namespace), label_selector })
    };

    let mut watches: Vec<_> = in_namespaces(secrets::KIND, importer.secret_selector).collect();
    match importer.kind {
        Some(kind) if kind.namespaced => watches.extend(in_namespaces(kind, "")),
        Some(kind) => watches.push(Watched { kind, namespace: None, label_selector: "" }),
        None => {}
    }
    watches
}

fn unlisted(source: ImportSource, informers: &[DynamicInformer]) -> Vec<Unlisted> {
    let describe = |informer: &DynamicInformer| {
        Some(Unlisted { source, namespace: informer.namespace().map(str::to_owned), cause: informer.why_unknown()? })
    };
    informers.iter().filter_map(describe).collect()
}

/// `previous` holds the records that were last published, by origin.
fn record(source: &'static str, member: ImportedMember, previous: &HashMap<String, Record>) -> Record {
    let (labels, created) = match (member.object, previous.get(&member.origin)) {
        (Some(object), _) => (object.labels().clone(), object.creation_timestamp().map(|time| time.0)),
        // Without these it would enter fleets that select by `!key`, and lose its name to a younger record.
        (None, Some(previous)) => (previous.labels.clone(), previous.created),
        (None, None) => ([(LABELS_UNKNOWN_LABEL.to_owned(), "true".to_owned())].into(), member.origin_created),
    };

    let access = match member.object.filter(|object| decoding_error(object).is_none()) {
        Some(object) => access::read(&object.metadata, "impersonate"),
        None => Ok(access::NARROWEST),
    };

    Record {
        name: derive_name(&member.name),
        source,
        origin: member.origin,
        alias_of: None,
        labels,
        created,
        access: access.clone().unwrap_or(access::NARROWEST),
        connection: access.and(member.endpoint).map(Into::into),
    }
}
