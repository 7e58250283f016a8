//! The last known state of clusters that do not answer: how to ask for it, and how it is marked for scripts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::api::names::LAST_SEEN_ANNOTATION;
use crate::workloads::distribution::{Distribution, ObjectCopy, Total};
use crate::workloads::drift::Difference;

pub(super) const LAST_KNOWN: &str = "lastKnown";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LastKnownMode {
    /// A named fleet may show it.
    #[default]
    FleetDefault,
    Shown,
    /// Asked for, and done without where it is refused, as a strict fleet does.
    WhereAllowed,
    Hidden,
}

/// The clusters whose last known state is in an answer, each with when it was last seen.
pub type LastKnownClusters = BTreeMap<String, Timestamp>;

/// Removes the annotation, which would otherwise count as a difference between copies.
pub(super) fn take_last_seen(object: &mut Value) -> Option<String> {
    let annotations = object.pointer_mut("/metadata/annotations")?.as_object_mut()?;
    Some(annotations.remove(LAST_SEEN_ANNOTATION)?.as_str().unwrap_or_default().to_owned())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MarkedDistribution<'a> {
    namespace: &'a str,
    name: &'a str,
    copies: Vec<MarkedCopy<'a>>,
    total: &'a Total,
    differences: &'a [Difference],
    /// The clusters whose old copies count in `total`, `differences` and each `drifted`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    last_known: Vec<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MarkedCopy<'a> {
    #[serde(flatten)]
    copy: &'a ObjectCopy,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen: Option<&'a Timestamp>,
}

impl<'a> MarkedDistribution<'a> {
    pub fn new(distribution: &'a Distribution, last_known: &'a LastKnownClusters) -> Self {
        let Distribution { namespace, name, copies, total, differences } = distribution;
        let last_seen = |copy: &ObjectCopy| last_known.get(&copy.cluster).filter(|_| copy.name.is_some());
        let copies = copies.iter().map(|copy| MarkedCopy { copy, last_seen: last_seen(copy) }).collect();
        Self { namespace, name, copies, total, differences, last_known: with_old_copy(distribution, last_known) }
    }
}

/// The clusters whose copies in this distribution are last known ones.
pub fn with_old_copy<'a>(distribution: &'a Distribution, last_known: &LastKnownClusters) -> Vec<&'a str> {
    let clusters = distribution.present().map(|copy| copy.cluster.as_str());
    let mut clusters: Vec<_> = clusters.filter(|cluster| last_known.contains_key(*cluster)).collect();
    clusters.dedup();
    clusters
}
