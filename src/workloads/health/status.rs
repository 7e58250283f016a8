//! The result of a health assessment.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::workloads::fields::{FieldError, Fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Health {
    Healthy,
    Progressing,
    Suspended,
    Degraded,
    /// The object is malformed, its status cannot be interpreted, or its cluster did not answer.
    Unknown,
    /// The cluster answered, and has no such object.
    #[serde(skip_deserializing)]
    Absent,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct HealthStatus {
    pub health: Health,
    pub reason: String,
    #[serde(flatten)]
    #[cfg_attr(test, ts(skip))]
    pub readiness: Option<Readiness>,
    /// When time alone may change the health, with no change to the object.
    #[serde(skip)]
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Readiness {
    pub ready: u64,
    pub desired: u64,
}

impl Health {
    pub fn name(self) -> &'static str {
        match self {
            Self::Healthy => "Healthy",
            Self::Progressing => "Progressing",
            Self::Suspended => "Suspended",
            Self::Degraded => "Degraded",
            Self::Unknown => "Unknown",
            Self::Absent => "Absent",
        }
    }

    pub fn with_reason(self, reason: impl Into<String>) -> HealthStatus {
        HealthStatus { health: self, reason: reason.into(), readiness: None, valid_until: None }
    }
}

impl HealthStatus {
    pub(super) fn until(self, now: Timestamp, time_left: SignedDuration) -> Self {
        Self { valid_until: Some(now.checked_add(time_left).unwrap_or(Timestamp::MAX)), ..self }
    }

    pub(super) fn with_readiness(self, ready: u64, desired: u64) -> Self {
        Self { readiness: Some(Readiness { ready, desired }), ..self }
    }
}

pub(super) type HealthResult = Result<HealthStatus, FieldError>;

/// `REASON: MESSAGE` of a condition or a container state, or whichever of the two is set.
pub(super) fn reason_and_message(state: &Value, otherwise: &str) -> String {
    match (state.text("/reason"), state.text("/message").trim()) {
        ("", "") => otherwise.to_owned(),
        (only, "") | ("", only) => only.to_owned(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

pub(super) const STALE_STATUS_REASON: &str = "its controller has not seen the latest change";
/// Why an object whose kind has no status is healthy.
pub const NO_STATUS_REASON: &str = "it exists, and reports no fault";

pub fn describe_condition(condition: &Value) -> String {
    match (reason_and_message(condition, ""), condition.text("/type")) {
        (described, _) if !described.is_empty() => described,
        (_, kind) => format!("{kind} is {}", condition["status"].as_str().unwrap_or("set")),
    }
}

/// The first condition of one of these types that is true.
pub(super) fn first_true<'a>(object: &'a Value, types: &[&str]) -> Result<Option<&'a Value>, FieldError> {
    let mut conditions = object.list("/status/conditions")?.iter();
    Ok(conditions.find(|condition| types.contains(&condition.text("/type")) && condition["status"] == "True"))
}

/// Whether the status says that it describes an older spec.
pub(super) fn has_stale_status(object: &Value) -> bool {
    is_stale(&object["status"], object["metadata"]["generation"].as_u64().unwrap_or(0))
}

/// Some controllers write `observedGeneration` as text, and some put a hash there, which says nothing.
pub(super) fn is_stale(status_or_condition: &Value, generation: u64) -> bool {
    let observed = &status_or_condition["observedGeneration"];
    observed.as_u64().or_else(|| observed.as_str()?.parse().ok()).is_some_and(|observed| observed < generation)
}
