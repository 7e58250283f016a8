//! The members that another system already keeps on the hub.

mod argocd;
mod cluster_api;
mod cluster_profile;
mod config;
mod feed;
mod fields;
mod karmada;
mod kubeadmiral;
mod name;
mod secrets;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use kube::ResourceExt;
use kube::api::DynamicObject;
use tokio::sync::oneshot;

pub use self::config::{Import, ImportSource};
use self::feed::{Feed, Kind};
pub use self::name::{derive_name, hashed_name};
use self::secrets::Secrets;
use crate::client::Endpoint;
use crate::members::{Access, Record, Registry};

/// A source that is slow to answer must not keep the joined members from being served.
const FIRST_LIST_PATIENCE: Duration = Duration::from_secs(10);
const MAX_BATCH: usize = 4096;

/// How one system keeps its members.
struct System {
    /// Its own type of object, if it has one.
    kind: Option<Kind>,
    /// Narrows the Secrets that are held in memory.
    secret_labels: &'static str,
    read: for<'a> fn(&[&'a DynamicObject], &Secrets<'a>) -> Vec<Found<'a>>,
}

/// A member as its system describes it.
struct Found<'a> {
    name: String,
    origin: String,
    /// Gives the member its labels, its annotations and its age.
    object: &'a DynamicObject,
    endpoint: Result<Endpoint, String>,
}

/// Follows each source for good. Returns once their records are in, so that a new replica answers as the others do.
pub async fn start(hub: kube::Client, own_namespace: &str, imports: &[Import], registry: Arc<Registry>) {
    let first_lists = imports.iter().map(|import| {
        let (listed, first_list) = oneshot::channel();
        let mut import = import.clone();
        import.namespaces.remove(own_namespace);
        tokio::spawn(follow(hub.clone(), import, registry.clone(), listed));
        first_list
    });
    let _ = tokio::time::timeout(FIRST_LIST_PATIENCE, join_all(first_lists)).await;
}

async fn follow(hub: kube::Client, import: Import, registry: Arc<Registry>, listed: oneshot::Sender<()>) {
    let system = match import.source {
        ImportSource::KubeAdmiral => kubeadmiral::SYSTEM,
        ImportSource::Karmada => karmada::SYSTEM,
        ImportSource::ArgoCd => argocd::SYSTEM,
        ImportSource::ClusterApi => cluster_api::SYSTEM,
        ImportSource::ClusterProfile => cluster_profile::SYSTEM,
    };
    let namespaces = || import.namespaces.iter().map(|namespace| Some(namespace.clone()));
    let mut feeds: Vec<_> = namespaces().map(|scope| Feed::new(secrets::KIND, scope, system.secret_labels)).collect();
    let secret_feeds = feeds.len();
    match system.kind {
        Some(kind) if kind.namespaced => feeds.extend(namespaces().map(|scope| Feed::new(kind, scope, ""))),
        Some(kind) => feeds.push(Feed::new(kind, None, "")),
        None => {}
    }
    let streams = feeds.iter().enumerate().map(|(index, feed)| feed.changes(hub.clone()).map(move |it| (index, it)));
    let mut batches = futures::stream::select_all(streams.collect::<Vec<_>>()).ready_chunks(MAX_BATCH);
    let mut listed = Some(listed);
    while let Some(batch) = batches.next().await {
        for (index, change) in batch {
            feeds[index].apply(change);
        }
        // Until then a record's Secret would seem to be missing.
        if feeds.iter().all(Feed::has_answered) {
            let (secrets, objects) = feeds.split_at(secret_feeds);
            let objects: Vec<_> = objects.iter().flat_map(Feed::objects).collect();
            let found = (system.read)(&objects, &Secrets::new(secrets));
            let source = import.source.name();
            registry.publish(source, found.into_iter().map(|found| record(source, found)).collect());
            listed.take().map(|listed| listed.send(()));
        }
    }
}

fn record(source: &'static str, found: Found) -> Record {
    let access = Access::from_annotations(found.object.annotations(), "impersonate");
    Record {
        name: derive_name(&found.name),
        source,
        origin: found.origin,
        labels: found.object.labels().clone(),
        created: found.object.creation_timestamp().map(|time| time.0),
        access: access.clone().unwrap_or(Access::Impersonate { prefix: None }),
        endpoint: access.and(found.endpoint),
    }
}

/// As in "Secret argocd/east".
fn title(kind: &str, object: &DynamicObject) -> String {
    let scope = object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{kind} {scope}{}", object.name_any())
}
