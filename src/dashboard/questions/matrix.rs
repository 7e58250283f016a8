//! Every workload by every cluster, kept current.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{BoxStream, SelectAll};
use futures::{StreamExt, future};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::listing::{Change, Listing};
use super::roster::Roster;
use super::types::ResourceType;
use super::{Client, FLEET, Failure, Gaps};
use crate::workloads::fields::Fields;
use crate::workloads::spread::{self, Spread};

const WORKLOADS: [(&str, &str, &str); 5] = [
    ("apps", "deployments", "Deployment"),
    ("apps", "statefulsets", "StatefulSet"),
    ("apps", "daemonsets", "DaemonSet"),
    ("batch", "cronjobs", "CronJob"),
    ("batch", "jobs", "Job"),
];

/// The events of a rollout come in bursts, and one picture of each burst is enough.
const SETTLING: Duration = Duration::from_millis(200);
const SETTLING_PER_OBJECT: Duration = Duration::from_micros(500);
/// Nothing announces that a gap has closed, so a picture with one is read again after this long.
const LIFE_WITH_GAPS: Duration = Duration::from_secs(15);
const LIFE: Duration = Duration::from_secs(600);

#[derive(Serialize)]
pub struct Matrix {
    clusters: Vec<String>,
    workloads: Vec<Workload>,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Serialize)]
struct Workload {
    #[serde(rename = "type")]
    resource: String,
    kind: String,
    #[serde(flatten)]
    spread: Spread,
}

/// The objects of one type.
struct Shelf {
    resource: ResourceType,
    objects: BTreeMap<(String, String), Value>,
    gaps: Gaps,
}

pub struct Follower {
    roster: Roster,
    shelves: Vec<Shelf>,
    /// Those that concern every type.
    gaps: Gaps,
    /// Each with the index of its shelf.
    changes: SelectAll<BoxStream<'static, (usize, Change)>>,
    expiry: Instant,
}

impl Follower {
    /// A type that cannot be read costs only itself, unless none can.
    pub async fn start(client: &Client, namespace: &str) -> Result<Self, Failure> {
        let mut roster = Roster::read(client).await?;
        roster.narrow_by_suffix(namespace);
        let types = WORKLOADS.map(|(group, plural, kind)| ResourceType::built_in(group, plural, kind));
        let outcomes = future::join_all(types.iter().map(|it| Shelf::read(client, it, namespace))).await;
        if let [Err(failure), ..] = &outcomes[..]
            && outcomes.iter().all(Result::is_err)
        {
            return Err(failure.clone());
        }
        let (mut shelves, mut gaps, mut changes) = (Vec::new(), Gaps::default(), SelectAll::new());
        for (resource, outcome) in types.iter().zip(outcomes) {
            match outcome {
                Ok((shelf, watch)) => {
                    let index = shelves.len();
                    changes.push(watch.map(move |change| (index, change)).boxed());
                    shelves.push(shelf);
                }
                Err(failure) => _ = gaps.warnings.insert(format!("{}s are left out: {failure}", resource.kind)),
            }
        }
        let heard = shelves.iter().flat_map(|shelf| shelf.objects.values().map(Value::cluster));
        let named = shelves.iter().flat_map(|shelf| shelf.gaps.missing.keys().map(String::as_str));
        roster.explain_silence(client, &heard.chain(named).collect(), &mut gaps).await;
        // A watch outlives a member's failure in silence, so any change to a member calls for a new list.
        let watched = Roster::listing().watch(client, &roster.version).await;
        let members_are_watched = watched.is_ok();
        changes.extend(watched.map(|watch| watch.map(|_| (0, Change::Ended)).boxed()));
        let whole = shelves.iter().map(|shelf| &shelf.gaps).chain([&gaps]).all(Gaps::is_empty);
        let expiry = Instant::now() + if whole && members_are_watched { LIFE } else { LIFE_WITH_GAPS };
        Ok(Self { roster, shelves, gaps, changes, expiry })
    }

    /// Waits for a burst of changes. False means that only a new follower can tell what holds now.
    pub async fn advance(&mut self) -> bool {
        let objects: usize = self.shelves.iter().map(|shelf| shelf.objects.len()).sum();
        let settling = SETTLING + SETTLING_PER_OBJECT.saturating_mul(objects.try_into().unwrap_or(u32::MAX));
        let mut settled = None;
        while settled.is_none_or(|settled| Instant::now() < settled) {
            match timeout_at(settled.unwrap_or(self.expiry), self.changes.next()).await {
                Ok(Some((index, Change::Put(object)))) => self.shelves[index].put(object),
                Ok(Some((index, Change::Deleted(object)))) => _ = self.shelves[index].objects.remove(&key(&object)),
                Ok(Some((_, Change::Ended)) | None) => return false,
                Err(_) => break,
            }
            settled.get_or_insert_with(|| Instant::now() + settling);
        }
        Instant::now() < self.expiry
    }

    pub fn matrix(&self) -> Matrix {
        let mut gaps = self.gaps.clone();
        self.shelves.iter().for_each(|shelf| gaps.add(shelf.gaps.clone()));
        let clusters: Vec<_> = self.roster.attendance(&gaps).into_keys().collect();
        let mut workloads = Vec::new();
        for Shelf { resource, objects, gaps: own } in &self.shelves {
            let cause = |name| own.missing.get(name).or(self.gaps.missing.get(name)).cloned();
            let attendance = clusters.iter().map(|name| (name.clone(), cause(name))).collect();
            // A cluster that joined a moment ago has no column until the next follower.
            let copies = objects.values().map(|object| (object.cluster(), object));
            let copies =
                copies.filter(|(cluster, _)| clusters.binary_search_by(|name| name.as_str().cmp(cluster)).is_ok());
            workloads.extend(spread::by_name(resource.as_kind(), &attendance, copies).into_iter().map(|spread| {
                let spread = Spread { differences: Vec::new(), ..spread };
                Workload { resource: resource.name(), kind: resource.kind.clone(), spread }
            }));
        }
        workloads.sort_by_cached_key(|it| (it.spread.namespace.clone(), it.spread.name.clone()));
        Matrix { clusters, workloads, gaps }
    }
}

impl Shelf {
    async fn read(
        client: &Client,
        resource: &ResourceType,
        namespace: &str,
    ) -> Result<(Self, BoxStream<'static, Change>), Failure> {
        let listing = Listing::new(resource.path(FLEET, namespace, "")?);
        let mut shelf = Self { resource: resource.clone(), objects: BTreeMap::new(), gaps: Gaps::default() };
        let listed = listing.each(client, |object| shelf.put(object)).await?;
        shelf.gaps = listed.gaps;
        let watch = listing.watch(client, &listed.version).await.map(StreamExt::boxed).unwrap_or_else(|failure| {
            shelf.gaps.warnings.insert(format!("{}s are not live: {failure}", resource.kind));
            futures::stream::empty().boxed()
        });
        Ok((shelf, watch))
    }

    fn put(&mut self, mut object: Value) {
        let is_a_run = self.resource.kind == "Job" && !object["metadata"]["ownerReferences"].is_null();
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| !is_a_run) else {
            return;
        };
        // Much of an object's size; and a row has one cell for each cluster, so it cannot stand for a family.
        metadata.retain(|key, _| key != "managedFields" && key != "generateName");
        self.objects.insert(key(&object), object);
    }
}

fn key(object: &Value) -> (String, String) {
    (object.text("/metadata/namespace").to_owned(), object.text("/metadata/name").to_owned())
}
