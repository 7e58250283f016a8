//! One workload's copies, reduced to what the matrix shows.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::api::table::Columns;
use crate::inspect::answers::state::State;
use crate::inspect::informer::{ObjectKey, Store, Summary};
use crate::inspect::list_watch::Item;
use crate::inspect::resource_type::ResourceType;
use crate::workloads::drift;
use crate::workloads::fields::{Fields, UNREADABLE};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WorkloadRow {
    #[serde(rename = "type")]
    resource: String,
    namespace: String,
    name: String,
    /// True also if an outage leaves open which of the copies has drifted.
    differs: bool,
    /// Clusters with no copy are in none of them.
    states: Vec<SharedState>,
}

/// What some clusters' copies have in common.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SharedState {
    #[serde(flatten)]
    state: State,
    drifted: bool,
    /// Indexes into the matrix's clusters.
    clusters: Vec<usize>,
}

pub struct WorkloadCopy {
    state: State,
    valid_until: Option<Timestamp>,
    /// As JSON text, which takes a tenth of a `Value`'s memory. Equal copies share it. `None` if it is unreadable.
    normalized: Option<Arc<str>>,
}

/// Holds each text once.
#[derive(Default)]
struct Texts {
    texts: HashSet<Arc<str>>,
    /// How many were in use when the others were last dropped.
    used: usize,
}

impl Summary for WorkloadCopy {
    fn valid_until(&self) -> Option<Timestamp> {
        self.valid_until
    }
}

pub fn summarizer(resource: ResourceType) -> impl FnMut(&Item, &Arc<Columns>) -> Option<WorkloadCopy> {
    let mut texts = Texts::default();
    move |Item { object, .. }, _| {
        // The row of a CronJob tells how its last run went.
        let owners = object.list("/metadata/ownerReferences").unwrap_or_default();
        if owners.iter().any(|owner| owner["kind"] == "CronJob" && owner.text("/apiVersion").starts_with("batch/")) {
            return None;
        }
        let normalize = || texts.share(&drift::normalize(resource.group_kind(), object).to_string());
        let (state, valid_until) = State::of(object, resource.assess(object));
        Some(WorkloadCopy { state, valid_until, normalized: object[UNREADABLE].is_null().then(normalize) })
    }
}

impl Texts {
    fn share(&mut self, text: &str) -> Arc<str> {
        if let Some(known) = self.texts.get(text) {
            return known.clone();
        }
        if self.texts.len() > 2 * self.used {
            self.texts.retain(|text| Arc::strong_count(text) > 1);
            self.used = self.texts.len();
        }
        let text = Arc::<str>::from(text);
        self.texts.insert(text.clone());
        text
    }
}

impl WorkloadRow {
    /// Returns `None` if none of `clusters` is known to have a copy.
    pub fn of(
        resource: &ResourceType,
        key: &ObjectKey,
        store: &Store<WorkloadCopy>,
        clusters: &[&String],
    ) -> Option<Self> {
        let omissions = store.omissions.as_ref()?;
        let copy_in = |cluster: &str| store.get(cluster, key).filter(|_| !omissions.is_left_out(cluster));
        let indexed =
            clusters.iter().enumerate().filter_map(|(index, name)| Some((index, name.as_str(), copy_in(name)?)));
        let copies: Vec<_> = indexed.collect();

        let texts = copies.iter().filter_map(|(_, name, copy)| Some((*name, copy.normalized.as_deref()?)));
        let mut differences = compare(&texts.collect::<Vec<_>>());
        let unanswered = omissions.missing.keys().filter(|name| copy_in(name).is_none()).count();
        drift::allow_for_unanswered(&mut differences, unanswered);
        let drifted = drift::drifted_clusters(&differences);

        let mut states: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, name, copy) in &copies {
            states.entry((&copy.state, drifted.contains(name))).or_default().push(*index);
        }
        let shared =
            |((state, drifted), clusters): ((&State, _), _)| SharedState { state: state.clone(), drifted, clusters };
        (!copies.is_empty()).then(|| Self {
            resource: resource.name(),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            differs: !differences.is_empty(),
            states: states.into_iter().map(shared).collect(),
        })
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
