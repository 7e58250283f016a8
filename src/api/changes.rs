//! What changed, and what is on record, in the form in which programs read it. These names are public.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::names::PROXY_API_VERSION;

/// The parameter that turns a list into the list of its changes, and those that go with it.
pub const CHANGES_SINCE: &str = "changesSince";
pub const CHANGES_UNTIL: &str = "changesUntil";
pub const WITH_STATUS: &str = "withStatus";
pub const WITH_OBJECTS: &str = "withObjects";
pub const MAX_CHANGES_PER_PAGE: usize = 5000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeList {
    pub kind: String,
    pub api_version: String,
    pub since: Timestamp,
    pub until: Timestamp,
    /// The newest first.
    pub changes: Vec<Change>,
    /// Only the first page has them.
    pub gaps: Vec<Gap>,
    /// For the next page, which has older changes.
    #[serde(rename = "continue", default, skip_serializing_if = "Option::is_none")]
    pub continue_token: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// When kubefan received it. One that was found after a gap has the gap instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Period>,
    pub cluster: String,
    pub namespace: String,
    pub name: String,
    pub change: ChangeType,
    #[serde(flatten)]
    pub details: ChangeDetails,
    /// As the member had them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_object: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ChangeType {
    Created,
    Changed,
    /// Only the status or a heartbeat changed, and the health did not.
    StatusChanged,
    Deleted,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangeDetails {
    /// The field managers that wrote, as far as `managedFields` shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub managers: Vec<String>,
    /// Set if the health changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_health: Option<String>,
    /// Also set for an object that was created or deleted as Degraded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub health: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// A time for which a member has no record.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Gap {
    pub cluster: String,
    #[serde(flatten)]
    pub period: Period,
    pub cause: String,
    /// Whether the member was not ready. Any other gap says nothing of the member.
    #[serde(default)]
    pub outage: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Period {
    /// `None` before the record begins.
    pub from: Option<Timestamp>,
    /// `None` if it has not ended.
    pub to: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryStatus {
    pub types: Vec<RecordedType>,
    pub retention_seconds: u64,
    /// An estimate. `None` while the store cannot be read.
    pub bytes: Option<u64>,
    pub limit_bytes: u64,
    /// How far the record is behind the cache, for the type and member where that is most.
    pub lag_seconds: u64,
    /// How many versions this replica has stored since it started, and how many gaps it has closed.
    pub versions: u64,
    pub gaps: u64,
    /// Why nothing is being recorded, or not everything.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RecordedType {
    /// As in `deployments.apps`.
    pub name: String,
    pub since: Option<Timestamp>,
}

impl ChangeList {
    pub fn new(
        since: Timestamp,
        until: Timestamp,
        changes: Vec<Change>,
        gaps: Vec<Gap>,
        continue_token: Option<String>,
    ) -> Self {
        let kind = "ChangeList".to_owned();
        Self { kind, api_version: PROXY_API_VERSION.to_owned(), since, until, changes, gaps, continue_token }
    }
}
