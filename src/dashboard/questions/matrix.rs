//! The matrix of workloads by clusters, kept up to date by watches.
//!
//! A `MatrixWatcher` lists each workload type into a store, and applies the watch events that follow. It never lists
//! twice: it expires when a watch ends, a `Cluster` changes or its time is up, and the caller starts a new one.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{BoxStream, SelectAll};
use futures::{StreamExt, future};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::client::{Client, FLEET};
use super::cluster_list::ClusterList;
use super::error::ReadError;
use super::list_watch::{ListWatch, WatchEvent};
use super::omissions::Omissions;
use super::resource_type::ResourceType;
use crate::workloads::distribution::{self, Distribution};
use crate::workloads::fields::Fields;

const WORKLOADS: [(&str, &str, &str); 5] = [
    ("apps", "deployments", "Deployment"),
    ("apps", "statefulsets", "StatefulSet"),
    ("apps", "daemonsets", "DaemonSet"),
    ("batch", "cronjobs", "CronJob"),
    ("batch", "jobs", "Job"),
];

/// A rollout's events come in bursts, and one update for each burst is enough.
const DEBOUNCE: Duration = Duration::from_millis(200);
const DEBOUNCE_PER_OBJECT: Duration = Duration::from_micros(500);
/// No event says that a partial list would be complete again, so it is repeated this soon.
const PARTIAL_RELIST_INTERVAL: Duration = Duration::from_secs(15);
const RELIST_INTERVAL: Duration = Duration::from_secs(600);

#[derive(Serialize)]
pub struct Matrix {
    clusters: Vec<String>,
    workloads: Vec<Workload>,
    #[serde(flatten)]
    omissions: Omissions,
}

#[derive(Serialize)]
struct Workload {
    #[serde(rename = "type")]
    resource: String,
    kind: String,
    #[serde(flatten)]
    distribution: Distribution,
}

/// The objects of one type.
struct Store {
    resource: ResourceType,
    objects: BTreeMap<(String, String), Value>,
    omissions: Omissions,
}

pub struct MatrixWatcher {
    cluster_list: ClusterList,
    stores: Vec<Store>,
    /// The omissions that apply to every type.
    omissions: Omissions,
    /// Each event comes with the index of its store.
    events: SelectAll<BoxStream<'static, (usize, WatchEvent)>>,
    expiry: Instant,
}

impl MatrixWatcher {
    /// A type that cannot be listed becomes a warning. Fails only if no type can be listed.
    pub async fn start(client: &Client, namespace: &str) -> Result<Self, ReadError> {
        let mut cluster_list = ClusterList::read(client).await?;
        cluster_list.narrow_by_suffix(namespace);
        let types = WORKLOADS.map(|(group, plural, kind)| ResourceType::built_in(group, plural, kind));
        let results = future::join_all(types.iter().map(|it| Store::read(client, it, namespace))).await;
        if let [Err(error), ..] = &results[..]
            && results.iter().all(Result::is_err)
        {
            return Err(error.clone());
        }
        let (mut stores, mut omissions, mut events) = (Vec::new(), Omissions::default(), SelectAll::new());
        for (resource, result) in types.iter().zip(results) {
            match result {
                Ok((store, watch)) => {
                    let index = stores.len();
                    events.push(watch.map(move |event| (index, event)).boxed());
                    stores.push(store);
                }
                Err(error) => _ = omissions.warnings.insert(format!("{}s are left out: {error}", resource.kind)),
            }
        }
        for store in &stores {
            cluster_list.learn(store.objects.values().map(Value::cluster), &store.omissions);
        }
        let answered = stores.iter().flat_map(|store| store.objects.values().map(Value::cluster));
        let missing = stores.iter().flat_map(|store| store.omissions.missing.keys().map(String::as_str));
        cluster_list.find_skipped(client, &answered.chain(missing).collect(), &mut omissions).await;
        // A fleet watch does not report a member's failure, so any change to a `Cluster` needs a new list.
        let watched = match &cluster_list.resource_version {
            Some(version) => ClusterList::list_watch().watch(client, version).await.ok(),
            None => None,
        };
        let members_are_watched = watched.is_some();
        events.extend(watched.map(|watch| watch.map(|_| (0, WatchEvent::Ended)).boxed()));
        let is_complete = stores.iter().map(|store| &store.omissions).chain([&omissions]).all(Omissions::is_empty);
        let expiry =
            Instant::now() + if is_complete && members_are_watched { RELIST_INTERVAL } else { PARTIAL_RELIST_INTERVAL };
        Ok(Self { cluster_list, stores, omissions, events, expiry })
    }

    /// Applies the next burst of events. Returns false once this watcher has expired.
    pub async fn advance(&mut self) -> bool {
        let objects: usize = self.stores.iter().map(|store| store.objects.len()).sum();
        let debounce = DEBOUNCE + DEBOUNCE_PER_OBJECT.saturating_mul(objects.try_into().unwrap_or(u32::MAX));
        let mut debounce_end = None;
        while debounce_end.is_none_or(|debounce_end| Instant::now() < debounce_end) {
            match timeout_at(debounce_end.unwrap_or(self.expiry), self.events.next()).await {
                // A cluster that has entered the fleet needs a column.
                Ok(Some((_, WatchEvent::Applied(object)))) if !self.cluster_list.knows(object.cluster()) => {
                    return false;
                }
                Ok(Some((index, WatchEvent::Applied(object)))) => self.stores[index].insert(object),
                Ok(Some((index, WatchEvent::Deleted(object)))) => _ = self.stores[index].objects.remove(&key(&object)),
                Ok(Some((_, WatchEvent::Ended)) | None) => return false,
                Err(_) => break,
            }
            debounce_end.get_or_insert_with(|| Instant::now() + debounce);
        }
        Instant::now() < self.expiry
    }

    pub fn matrix(&self) -> Matrix {
        let mut omissions = self.omissions.clone();
        self.stores.iter().for_each(|store| omissions.add(store.omissions.clone()));
        let clusters: Vec<_> = self.cluster_list.queried(&omissions).into_keys().collect();
        let mut workloads = Vec::new();
        for Store { resource, objects, omissions: own } in &self.stores {
            let cause = |name| own.missing.get(name).or(self.omissions.missing.get(name)).cloned();
            let queried = clusters.iter().map(|name| (name.clone(), cause(name))).collect();
            // A cluster that joined after the `Cluster` list has no column until the next watcher starts.
            let copies = objects.values().map(|object| (object.cluster(), object));
            let copies =
                copies.filter(|(cluster, _)| clusters.binary_search_by(|name| name.as_str().cmp(cluster)).is_ok());
            for distribution in distribution::by_name(resource.group_kind(), &queried, copies) {
                let distribution = Distribution { differences: Vec::new(), ..distribution };
                workloads.push(Workload { resource: resource.name(), kind: resource.kind.clone(), distribution });
            }
        }
        workloads.sort_by_cached_key(|it| (it.distribution.namespace.clone(), it.distribution.name.clone()));
        Matrix { clusters, workloads, omissions }
    }
}

impl Store {
    async fn read(
        client: &Client,
        resource: &ResourceType,
        namespace: &str,
    ) -> Result<(Self, BoxStream<'static, WatchEvent>), ReadError> {
        let list_watch = ListWatch::new(resource.path(FLEET, namespace, "")?);
        let mut store = Self { resource: resource.clone(), objects: BTreeMap::new(), omissions: Omissions::default() };
        let list_meta = list_watch.for_each(client, |object| store.insert(object)).await?;
        store.omissions = list_meta.omissions;
        let watch =
            list_watch.watch(client, &list_meta.resource_version).await.map(StreamExt::boxed).unwrap_or_else(|error| {
                store.omissions.warnings.insert(format!("{}s are not live: {error}", resource.kind));
                futures::stream::empty().boxed()
            });
        Ok((store, watch))
    }

    fn insert(&mut self, mut object: Value) {
        let is_owned_job = self.resource.kind == "Job" && !object["metadata"]["ownerReferences"].is_null();
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| !is_owned_job) else {
            return;
        };
        // `managedFields` is large. `generateName` would group several objects into a row, which has only one cell for
        // each cluster.
        metadata.retain(|key, _| key != "managedFields" && key != "generateName");
        self.objects.insert(key(&object), object);
    }
}

fn key(object: &Value) -> (String, String) {
    (object.text("/metadata/namespace").to_owned(), object.text("/metadata/name").to_owned())
}
