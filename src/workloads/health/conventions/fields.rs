//! What the plain fields of a status say: a phase, a state or a health; flags; errors; counts of replicas.

use serde_json::{Map, Value};

use super::finding::{Finding, Weight};
use super::parts::parts_of;
use super::words::{Meaning, meaning_of};
use crate::workloads::fields::Fields;

/// A key may also end in one of these, as `updateStatus` does.
const STATE_KEYS: [&str; 5] = ["phase", "state", "status", "health", "result"];
/// A key that begins with one of these is not about the present.
const OTHER_TIMES: [&str; 5] = ["last", "previous", "desired", "target", "next"];
const ERROR_KEYS: [&str; 4] = ["error", "errorMessage", "failureMessage", "failureReason"];
const FLAG_KEYS: [&str; 4] = ["ready", "healthy", "available", "readyToUse"];
const MAX_DEPTH: usize = 3;

pub fn say_ready(status: &Value) -> bool {
    STATE_KEYS.iter().any(|key| status[key].as_str().and_then(meaning_of) == Some(Meaning::Success))
}

/// `is_ready` says that a condition calls the whole object ready.
pub fn findings(object: &Value, is_ready: bool) -> Vec<Finding> {
    let status = &object["status"];
    let Some(fields) = status.as_object() else {
        return Vec::from_iter(status.as_str().and_then(|text| of_state("status", text, &Value::Null)));
    };

    let mut findings = of_states(fields, status);
    if let Some(phase) = status["phase"].as_str().filter(|phase| !is_ready && meaning_of(phase).is_none()) {
        findings.push(Weight::Undecided.because(format!("phase is {phase}")));
    }
    findings.extend(fields.iter().flat_map(|(key, value)| of_part_health(key, value)));
    findings.extend(FLAG_KEYS.iter().filter_map(|key| Some(of_flag(key, status[key].as_bool()?))));
    findings.extend(ERROR_KEYS.iter().filter(|_| !is_ready).filter_map(|key| of_error(&status[key])));
    findings.extend(of_replicas(object));
    findings
}

/// The states of an object's parts. They decide only if the object says nothing of itself.
pub fn nested_findings(status: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut level = vec![status];
    for _ in 0..MAX_DEPTH {
        let values = level.iter().filter_map(|part| part.as_object()).flat_map(Map::values);
        level = values.flat_map(parts_of).collect();

        // A condition's `status` is no state.
        for part in level.iter().filter(|part| part["type"].is_null()) {
            findings.extend(part.as_object().into_iter().flat_map(|fields| of_states(fields, part)));
        }
    }
    findings
}

fn of_states(fields: &Map<String, Value>, holder: &Value) -> Vec<Finding> {
    let is_state = |key: &str| {
        let key = key.to_ascii_lowercase();
        STATE_KEYS.iter().any(|end| key.ends_with(end)) && !OTHER_TIMES.iter().any(|start| key.starts_with(start))
    };
    let states = fields.iter().filter(|(key, _)| is_state(key));
    states.filter_map(|(key, value)| of_state(key, value.as_str()?, holder)).collect()
}

/// A part's `health` counts for the whole, as in `ceph.health` and `health.status`.
fn of_part_health(key: &str, value: &Value) -> Vec<Finding> {
    if let Some(fields) = value.as_object().filter(|_| key == "health") {
        return of_states(fields, value);
    }
    parts_of(value)
        .iter()
        .filter_map(|part| of_state(&format!("{key}.health"), part["health"].as_str()?, part))
        .collect()
}

/// `holder` has the field, and may have a message beside it.
fn of_state(key: &str, state: &str, holder: &Value) -> Option<Finding> {
    let weight = match meaning_of(state)? {
        Meaning::Failure | Meaning::Warning => Weight::Failed,
        Meaning::Suspension => Weight::Suspended,
        Meaning::Progress => Weight::Progressing,
        Meaning::Shortfall => Weight::Unmet,
        Meaning::Undecided => Weight::Undecided,
        Meaning::Success => Weight::Met,
    };
    Some(match holder.text("/message").trim() {
        message if message.is_empty() || weight == Weight::Met => weight.because(format!("{key} is {state}")),
        message => weight.because(format!("{state}: {message}")),
    })
}

fn of_flag(key: &str, is_set: bool) -> Finding {
    let weight = if is_set { Weight::Met } else { Weight::Unmet };
    weight.because(format!("{key} is {is_set}"))
}

fn of_error(error: &Value) -> Option<Finding> {
    let message = error.as_str().or(error["message"].as_str())?.trim();
    (!message.is_empty()).then(|| Weight::Failed.because(message))
}

fn of_replicas(object: &Value) -> Option<Finding> {
    let status = &object["status"];
    let desired = object["spec"]["replicas"].as_u64()?;
    let ready = status["availableReplicas"].as_u64().or(status["readyReplicas"].as_u64())?;
    let updated = status["updatedReplicas"].as_u64();

    Some(match (updated, status["replicas"].as_u64()) {
        (Some(updated), _) if updated < desired => {
            Weight::Progressing.because(format!("{updated} of {desired} replicas are updated"))
        }
        (Some(updated), Some(all)) if all > updated => {
            Weight::Progressing.because(format!("old replicas still running: {}", all - updated))
        }
        _ if ready < desired => Weight::TooFewReplicas.because(format!("{ready} of {desired} replicas are ready")),
        _ => Weight::Met.because("all replicas are ready"),
    })
}
