//! Lists each workload type into a store, and applies the watch events that follow.
//!
//! A watcher never lists twice. It expires when a watch ends, a cluster's state changes or its time is up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::stream::{self, BoxStream, SelectAll};
use futures::{StreamExt, future};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use super::rows::{Row, RowKey, Summaries};
use crate::inspect::client::{Client, FLEET};
use crate::inspect::cluster_list::{self, ClusterList};
use crate::inspect::error::ReadError;
use crate::inspect::list_watch::{ListWatch, WatchEvent};
use crate::inspect::omissions::Omissions;
use crate::inspect::resource_type::ResourceType;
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
const CLUSTER_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// No event says that a partial list would be complete again, so it is repeated this soon.
const PARTIAL_RELIST_INTERVAL: Duration = Duration::from_secs(15);
/// Added to that, so that a large fleet is not listed all the time while one cluster is down.
const RELIST_INTERVAL_PER_OBJECT: Duration = Duration::from_millis(5);
const RELIST_INTERVAL: Duration = Duration::from_secs(600);

/// What the rows share.
#[derive(Clone, PartialEq, Serialize)]
pub struct Header {
    /// Sorted.
    clusters: Vec<String>,
    types: BTreeMap<String, TypeHeader>,
    #[serde(flatten)]
    omissions: Omissions,
}

#[derive(Clone, PartialEq, Serialize)]
struct TypeHeader {
    kind: String,
    #[serde(flatten)]
    omissions: Omissions,
}

/// The objects of one type.
struct Store {
    resource: ResourceType,
    rows: BTreeMap<RowKey, Summaries>,
    /// By row and cluster, the objects whose health time alone will change, each with that time.
    expiring: BTreeMap<(RowKey, String), (Instant, Value)>,
    omissions: Omissions,
}

pub struct MatrixWatcher {
    header: Header,
    stores: Vec<Store>,
    /// Each event comes with the index of its store.
    events: SelectAll<BoxStream<'static, (usize, WatchEvent)>>,
    expiry: Instant,
}

impl MatrixWatcher {
    /// A type that cannot be listed becomes a warning. Fails only if no type can be listed.
    pub async fn start(client: &Client, namespace: &str) -> Result<Self, ReadError> {
        let change = wait_for_cluster_change(client.clone(), cluster_list::read(client).await?);
        let health_rules = client.health_rules().await?;
        let types = WORKLOADS.map(|(group, plural, kind)| {
            ResourceType::built_in(group, plural, kind).with_health_rules(&health_rules, true)
        });
        let results = future::join_all(types.iter().map(|it| Store::read(client, it, namespace))).await;
        if let [Err(error), ..] = &results[..]
            && results.iter().all(Result::is_err)
        {
            return Err(error.clone());
        }

        let mut stores = Vec::new();
        let mut omissions = Omissions::default();
        let mut events = SelectAll::new();
        events.push(stream::once(change).map(|()| (0, WatchEvent::Ended)).boxed());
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
        stores.iter().for_each(|store| omissions.add(store.omissions.clone()));

        let objects = stores.iter().flat_map(Store::clusters).count().try_into().unwrap_or(u32::MAX);
        let soon = PARTIAL_RELIST_INTERVAL + RELIST_INTERVAL_PER_OBJECT * objects;
        let expiry = Instant::now() + if omissions.is_empty() { RELIST_INTERVAL } else { soon.min(RELIST_INTERVAL) };
        let clusters = omissions.selected.iter().cloned().collect();
        let header = Header { clusters, types: stores.iter().map(Store::header).collect(), omissions };
        Ok(Self { header, stores, events, expiry })
    }

    /// Applies the next burst of events, and returns the rows that it touched. `None` once this watcher has expired.
    pub async fn advance(&mut self) -> Option<BTreeSet<RowKey>> {
        let mut changed = BTreeSet::new();
        let due = self.stores.iter().flat_map(|store| store.expiring.values()).map(|(due, _)| *due);
        let mut deadline = due.fold(self.expiry, Instant::min);
        while Instant::now() < deadline {
            let Ok(next) = timeout_at(deadline, self.events.next()).await else { break };
            let (index, event) = next?;
            let store = self.stores.get_mut(index)?;
            match event {
                // A cluster that has entered the fleet needs a column.
                WatchEvent::Applied(object) if !self.header.omissions.selected.contains(object.cluster()) => {
                    return None;
                }
                // Only a list tells when all of its objects have arrived.
                WatchEvent::Applied(object) if store.omissions.missing.contains_key(object.cluster()) => {}
                WatchEvent::Applied(object) => _ = changed.insert(store.insert(&object)),
                WatchEvent::Deleted(object) => _ = changed.insert(store.remove(&object)),
                WatchEvent::Outcome(now) if now.missing.keys().all(|it| store.omissions.missing.contains_key(it)) => {}
                // A cluster that allows a list and refuses a watch would do so again at once.
                WatchEvent::Outcome(now) if !now.is_incomplete => {
                    self.expiry = self.expiry.min(Instant::now() + PARTIAL_RELIST_INTERVAL);
                }
                WatchEvent::Outcome(_) | WatchEvent::Ended => return None,
            }
            deadline = deadline.min(Instant::now() + DEBOUNCE);
        }
        changed.extend(self.stores.iter_mut().flat_map(Store::assess_expired));
        (Instant::now() < self.expiry).then_some(changed)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn keys(&self) -> impl Iterator<Item = RowKey> {
        self.stores.iter().flat_map(|store| store.rows.keys().cloned())
    }

    pub fn row(&self, key: &RowKey) -> Option<Row> {
        let (store, copies) = self.stores.iter().find_map(|store| Some((store, store.rows.get(key)?)))?;
        copies.row(key, &self.header.clusters, store.omissions.missing.keys())
    }
}

/// The list is polled, since a user may be allowed to read a fleet's members and not to watch `Cluster`s.
async fn wait_for_cluster_change(client: Client, known: ClusterList) {
    // A cause may be worded differently at each probe, which is no reason to list again.
    let readiness =
        |list: ClusterList| Vec::from_iter(list.into_iter().map(|(name, it)| (name, it.map(|it| it.ready))));
    let known = readiness(known);
    loop {
        sleep(CLUSTER_POLL_INTERVAL).await;
        if !cluster_list::read(&client).await.is_ok_and(|list| readiness(list) == known) {
            return;
        }
    }
}

impl Store {
    async fn read(
        client: &Client,
        resource: &ResourceType,
        namespace: &str,
    ) -> Result<(Self, BoxStream<'static, WatchEvent>), ReadError> {
        let list_watch = ListWatch::new(resource.path(FLEET, namespace, "")?);
        let mut store = Self {
            resource: resource.clone(),
            rows: BTreeMap::new(),
            expiring: BTreeMap::new(),
            omissions: Omissions::default(),
        };
        let list_meta = list_watch.for_each(client, |object| _ = store.insert(&object)).await?;
        store.omissions = list_meta.omissions;
        let watch =
            list_watch.watch(client, &list_meta.resource_version).await.map(StreamExt::boxed).unwrap_or_else(|error| {
                store.omissions.warnings.insert(format!("{}s are not live: {error}", resource.kind));
                stream::empty().boxed()
            });
        Ok((store, watch))
    }

    fn header(&self) -> (String, TypeHeader) {
        (self.resource.name(), TypeHeader { kind: self.resource.kind.clone(), omissions: self.omissions.clone() })
    }

    /// Once for each object.
    fn clusters(&self) -> impl Iterator<Item = &str> {
        self.rows.values().flat_map(Summaries::clusters)
    }

    fn insert(&mut self, object: &Value) -> RowKey {
        // The row of a CronJob tells how its last run went.
        let owners = object.list("/metadata/ownerReferences").unwrap_or_default();
        if owners.iter().any(|owner| owner["kind"] == "CronJob" && owner.text("/apiVersion").starts_with("batch/")) {
            return self.remove(object);
        }
        let key = self.key(object);
        let copy = (key.clone(), object.cluster().to_owned());
        self.expiring.remove(&copy);
        if let Some(valid_until) = self.rows.entry(key.clone()).or_default().insert(&self.resource, object) {
            let time_left = valid_until.duration_since(Timestamp::now()).unsigned_abs().min(RELIST_INTERVAL);
            self.expiring.insert(copy, (Instant::now() + time_left, object.clone()));
        }
        key
    }

    /// Returns the rows of the objects whose time has come.
    fn assess_expired(&mut self) -> Vec<RowKey> {
        let expired: Vec<_> = self.expiring.extract_if(.., |_, (due, _)| *due <= Instant::now()).collect();
        expired.iter().map(|(_, (_, object))| self.insert(object)).collect()
    }

    fn remove(&mut self, object: &Value) -> RowKey {
        let key = self.key(object);
        self.expiring.remove(&(key.clone(), object.cluster().to_owned()));
        if let Some(copies) = self.rows.get_mut(&key) {
            copies.remove(object.cluster());
            if copies.clusters().next().is_none() {
                self.rows.remove(&key);
            }
        }
        key
    }

    fn key(&self, object: &Value) -> RowKey {
        let namespace = object.text("/metadata/namespace").to_owned();
        let name = object.real_name().to_owned();
        RowKey { resource: self.resource.name(), namespace, name }
    }
}
