//! One workload's copies, reduced to what the matrix shows.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::inspect::resource_type::ResourceType;
use crate::workloads::fields::{Fields, UNREADABLE};
use crate::workloads::health::HealthStatus;
use crate::workloads::{drift, images};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RowKey {
    #[serde(rename = "type")]
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Row {
    #[serde(flatten)]
    key: RowKey,
    /// True also if an outage leaves open which of the copies has drifted.
    differs: bool,
    /// Clusters with no copy are in none of them.
    states: Vec<SharedState>,
}

#[derive(Clone, PartialEq, Serialize)]
struct SharedState {
    #[serde(flatten)]
    state: State,
    drifted: bool,
    /// Indexes into the matrix's clusters.
    clusters: Vec<usize>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct State {
    #[serde(flatten)]
    status: HealthStatus,
    images: Vec<String>,
}

struct Summary {
    state: State,
    /// As JSON text, which takes a tenth of a `Value`'s memory. Equal copies share it. `None` if it is unreadable.
    normalized: Option<Arc<str>>,
}

/// By cluster.
#[derive(Default)]
pub struct Summaries(BTreeMap<String, Summary>);

impl fmt::Display for RowKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.resource, self.namespace, self.name)
    }
}

impl Summaries {
    /// Returns when time alone may change the object's health.
    pub fn insert(&mut self, resource: &ResourceType, object: &Value) -> Option<Timestamp> {
        let normalized = object[UNREADABLE].is_null().then(|| {
            let text = drift::normalize(resource.group_kind(), object).to_string();
            let equal = self.0.values().filter_map(|it| it.normalized.as_ref()).find(|other| ***other == *text);
            equal.cloned().unwrap_or_else(|| text.into())
        });
        let mut state = State { status: resource.assess(object), images: images::of(object) };
        let valid_until = state.status.valid_until.take();
        self.0.insert(object.cluster().to_owned(), Summary { state, normalized });
        valid_until
    }

    pub fn remove(&mut self, cluster: &str) {
        self.0.remove(cluster);
    }

    pub fn clusters(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// `clusters` is sorted. Returns `None` if none of them has a copy.
    pub fn row<'a>(&self, key: &RowKey, clusters: &[String], missing: impl Iterator<Item = &'a String>) -> Option<Row> {
        let indexed =
            self.0.iter().filter_map(|(name, it)| Some((clusters.binary_search(name).ok()?, name.as_str(), it)));
        let copies: Vec<_> = indexed.collect();
        let texts = copies.iter().filter_map(|(_, name, it)| Some((*name, it.normalized.as_deref()?)));
        let mut differences = compare(&texts.collect::<Vec<_>>());
        drift::allow_for_unanswered(&mut differences, missing.filter(|name| !self.0.contains_key(*name)).count());
        let drifted = drift::drifted_clusters(&differences);
        let mut states: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, name, summary) in &copies {
            states.entry((&summary.state, drifted.contains(name))).or_default().push(*index);
        }

        let shared =
            |((state, drifted), clusters): ((&State, _), _)| SharedState { state: state.clone(), drifted, clusters };
        let states = states.into_iter().map(shared).collect();
        (!copies.is_empty()).then(|| Row { key: key.clone(), differs: !differences.is_empty(), states })
    }
}

/// Parses each distinct text once, and none if all are equal.
fn compare(copies: &[(&str, &str)]) -> Vec<drift::Difference> {
    if copies.windows(2).all(|pair| pair[0].1 == pair[1].1) {
        return Vec::new();
    }
    let mut parsed: BTreeMap<&str, Value> = BTreeMap::new();
    for (_, text) in copies {
        parsed.entry(text).or_insert_with(|| serde_json::from_str(text).unwrap_or_default());
    }
    drift::differences_of_normalized(&copies.iter().map(|(name, text)| (*name, &parsed[text])).collect::<Vec<_>>())
}
