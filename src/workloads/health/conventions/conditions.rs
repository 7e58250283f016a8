//! What an object's conditions say, also those of its parts, such as a route's parents.

use serde_json::Value;

use super::finding::{Finding, Weight};
use super::parts::parts_of;
use super::words::{Meaning, meaning_of};
use crate::workloads::fields::{FieldError, Fields};
use crate::workloads::health::status::{STALE_STATUS_REASON, describe_condition, is_stale};

/// When one of these is true, a lesser condition may be false with no harm.
const SUMMARIES: [&str; 3] = ["Ready", "Available", "Healthy"];
/// Each of these must be true, whatever the others say.
const REQUIRED: [&str; 11] = [
    "Accepted",
    "Admitted",
    "Complete",
    "Completed",
    "Established",
    "Installed",
    "Programmed",
    "ResolvedRefs",
    "Succeeded",
    "Synced",
    "Valid",
];

/// The object's own first.
pub fn all_in(object: &Value) -> Result<Vec<&Value>, FieldError> {
    let Some(status) = object["status"].as_object() else { return Ok(Vec::new()) };
    let mut conditions = Vec::from_iter(object.list("/status/conditions")?);
    for value in status.values() {
        conditions.extend(parts_of(value).iter().filter_map(|part| part["conditions"].as_array()).flatten());
    }
    Ok(conditions)
}

pub fn say_ready(conditions: &[&Value]) -> bool {
    conditions.iter().any(|condition| SUMMARIES.contains(&condition.text("/type")) && is_true(condition))
}

/// A schema that keeps unknown fields lets a controller write a boolean.
fn is_true(condition: &Value) -> bool {
    condition["status"] == "True" || condition["status"] == true
}

/// `is_ready` says that some summary of the whole object is good.
pub fn findings(conditions: &[&Value], generation: u64, is_ready: bool) -> Result<Vec<Finding>, FieldError> {
    let mut findings = Vec::new();
    for condition in conditions {
        let kind = condition.text("/type");
        let is_required = SUMMARIES.contains(&kind) || REQUIRED.contains(&kind);
        if is_required && !condition["status"].is_boolean() {
            condition.string("/status")?;
        }
        let Some(weight) = weigh(condition, is_required, is_ready) else { continue };

        if !is_stale(condition, generation) {
            findings.push(weight.because(describe_condition(condition)));
        } else if is_required || !is_ready {
            findings.push(Weight::Stale.because(STALE_STATUS_REASON));
        }
    }
    Ok(findings)
}

fn weigh(condition: &Value, is_required: bool, is_ready: bool) -> Option<Weight> {
    let kind = condition.text("/type");
    let reason = meaning_of(condition.text("/reason"));
    let meaning = if is_required { Some(Meaning::Success) } else { meaning_of(kind) };
    // Some controllers list a condition only while it holds.
    let holds = is_true(condition) || condition["status"].is_null() && !is_required;

    match (meaning, holds) {
        (Some(Meaning::Failure), true) => Some(Weight::Failed),
        (Some(Meaning::Suspension), true) => Some(Weight::Suspended),
        (Some(Meaning::Shortfall), true) => (kind == "NotReady" || !is_ready).then(|| weigh_unmet(condition, reason)),
        // As in a Deployment, `Progressing` may stay true after a rollout.
        (Some(Meaning::Progress), true) if kind == "Progressing" && (is_ready || reason == Some(Meaning::Success)) => {
            None
        }
        (Some(Meaning::Progress), true) => Some(Weight::Progressing),
        (Some(Meaning::Success), true) if is_required && reason == Some(Meaning::Failure) => Some(Weight::Failed),
        (Some(Meaning::Success), true) => Some(Weight::Met),
        (Some(Meaning::Success), false) if is_required || !is_ready => Some(weigh_unmet(condition, reason)),
        (Some(Meaning::Success | Meaning::Progress) | None, false) => {
            let has_failed = condition["status"] == "False" && reason == Some(Meaning::Failure);
            (has_failed && condition["severity"] != "Info").then_some(Weight::Failed)
        }
        _ => None,
    }
}

/// For something that should hold and does not, or not yet.
fn weigh_unmet(condition: &Value, reason: Option<Meaning>) -> Weight {
    let is_undecided = !matches!(condition.text("/status"), "True" | "False") && !condition["status"].is_boolean();
    match (reason, condition.text("/severity")) {
        (_, "Error" | "Warning") | (Some(Meaning::Failure), "") => Weight::Failed,
        (Some(Meaning::Suspension), _) => Weight::Suspended,
        (Some(Meaning::Progress), _) | (_, "Info") => Weight::Progressing,
        (Some(Meaning::Undecided), _) if is_undecided => Weight::Undecided,
        _ if is_undecided && condition.text("/reason").is_empty() => Weight::Undecided,
        _ if is_undecided || condition.text("/type").starts_with("Complete") => Weight::Progressing,
        _ => Weight::Unmet,
    }
}
