//! What the ConfigMap `kubefan-agents` says of each member's agents, so that it outlasts the replicas.

use std::collections::BTreeMap;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::members::record::AgentRecord;

/// The ConfigMap's values, as JSON. Its keys are the members' names.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The uid of the member's Secret.
    pub record_uid: String,
    /// The cluster in which the first agent ran.
    pub cluster_uid: String,
    /// In seconds since 1970.
    pub last_connected: i64,
}

impl Entry {
    pub fn last_connected(&self) -> Timestamp {
        Timestamp::from_second(self.last_connected).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct AgentHistory(ArcSwap<BTreeMap<String, Entry>>);

impl AgentHistory {
    /// A value that cannot be read is written anew when the agent next connects.
    pub fn replace(&self, data: &BTreeMap<String, String>) {
        let entry = |(name, value): (&String, &String)| Some((name.clone(), serde_json::from_str(value).ok()?));
        self.0.store(data.iter().filter_map(entry).collect::<BTreeMap<_, _>>().into());
    }

    /// `None` also if the entry is of an earlier record, or of another cluster than the one that the record names.
    pub(super) fn get(&self, member: &str, record: &AgentRecord) -> Option<Entry> {
        let entry = self.0.load().get(member)?.clone();
        let is_same_cluster = record.cluster_uid.as_ref().is_none_or(|uid| *uid == entry.cluster_uid);
        (entry.record_uid == record.uid && is_same_cluster).then_some(entry)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.load().keys().cloned().collect()
    }
}
