//! What an informer knows: the objects by cluster, and how far they can be trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::table::Columns;
use crate::inspect::error::ReadError;
use crate::inspect::list_watch::Item;
use crate::inspect::omissions::Omissions;
use crate::workloads::fields::Fields;

/// What is kept of an object.
pub trait Summary: Send + 'static {
    /// When time alone changes it. The object is then summarized again.
    fn valid_until(&self) -> Option<Timestamp> {
        None
    }
}

impl Summary for Value {}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey {
    pub namespace: String,
    /// The real one. A row of a count has its cells instead.
    pub name: String,
}

pub type Objects<T> = BTreeMap<ObjectKey, T>;

pub struct Store<T> {
    /// Those of a missing cluster stay, since its watch may go on from them.
    clusters: BTreeMap<String, Objects<T>>,
    /// By cluster, what was added, changed or removed since `take_changed`.
    changed: BTreeMap<String, BTreeSet<ObjectKey>>,
    /// `None` until the collection has been read.
    pub omissions: Option<Omissions>,
    /// When the objects were last known to be current. `None` while a watch keeps them so.
    pub read_at: Option<Timestamp>,
    /// Why the last attempt to read failed.
    pub error: Option<ReadError>,
    /// Of a Table.
    pub columns: Arc<Columns>,
}

impl ObjectKey {
    pub(super) fn of(item: &Item) -> Self {
        let name = match item.object.real_name() {
            "" => json!(item.cells).to_string(),
            name => name.to_owned(),
        };
        Self { namespace: item.object.text("/metadata/namespace").to_owned(), name }
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self {
            clusters: BTreeMap::new(),
            changed: BTreeMap::new(),
            omissions: None,
            read_at: None,
            error: None,
            columns: Arc::default(),
        }
    }
}

impl<T> Store<T> {
    /// Whether it has been read, or that has failed.
    pub fn is_settled(&self) -> bool {
        self.omissions.is_some() || self.error.is_some()
    }

    /// With those of missing clusters.
    pub fn all(&self) -> impl Iterator<Item = (&String, &Objects<T>)> {
        self.clusters.iter()
    }

    /// The objects that may be shown: the current ones, and those in a last known state.
    pub fn known(&self) -> impl Iterator<Item = (&String, &Objects<T>)> {
        self.all().filter(|(cluster, _)| self.omissions.as_ref().is_some_and(|it| !it.is_left_out(cluster)))
    }

    pub fn of_cluster(&self, cluster: &str) -> impl Iterator<Item = (&ObjectKey, &T)> {
        self.clusters.get(cluster).into_iter().flatten()
    }

    pub fn get(&self, cluster: &str, key: &ObjectKey) -> Option<&T> {
        self.clusters.get(cluster)?.get(key)
    }

    pub fn take_changed(&mut self) -> BTreeMap<String, BTreeSet<ObjectKey>> {
        std::mem::take(&mut self.changed)
    }

    /// `None` removes the object.
    pub(super) fn set(&mut self, cluster: &str, key: ObjectKey, summary: Option<T>) {
        let objects = self.clusters.entry(cluster.to_owned()).or_default();
        let has_changed = match summary {
            Some(summary) => {
                objects.insert(key.clone(), summary);
                true
            }
            None => objects.remove(&key).is_some(),
        };
        if has_changed {
            self.changed.entry(cluster.to_owned()).or_default().insert(key);
        }
    }

    /// Puts `listed` in the place of the objects of each cluster that `is_replaced` accepts.
    pub(super) fn replace(&mut self, is_replaced: impl Fn(&String) -> bool, listed: BTreeMap<String, Objects<T>>) {
        for (cluster, objects) in self.clusters.extract_if(.., |cluster, _| is_replaced(cluster)) {
            self.changed.entry(cluster).or_default().extend(objects.into_keys());
        }
        for (cluster, objects) in listed {
            self.changed.entry(cluster.clone()).or_default().extend(objects.keys().cloned());
            self.clusters.insert(cluster, objects);
        }
    }
}
