//! The health of any other type, from its conventional status conditions.

use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Unknown};
use super::status::{HealthResult, STALE_STATUS_REASON, reason_and_message};
use crate::workloads::fields::Fields;

const NEGATIVE_CONDITIONS: [&str; 3] = ["Stalled", "Degraded", "Failed"];
const POSITIVE_CONDITIONS: [&str; 7] =
    ["Ready", "Available", "Healthy", "Established", "Synced", "Succeeded", "Complete"];

pub fn generic(object: &Value) -> HealthResult {
    let conditions = object.list("/status/conditions")?;
    let with_type =
        |types: &'static [&str]| conditions.iter().filter(move |entry| types.contains(&entry.text("/type")));
    let describe =
        |entry: &Value| reason_and_message(entry, &format!("{} is {}", entry.text("/type"), entry.text("/status")));
    let generation = object.count("/metadata/generation")?.unwrap_or(0);

    // Some controllers put a hash in this field, so anything but a number is ignored.
    let is_stale = |status: &Value| status["observedGeneration"].as_u64().is_some_and(|seen| seen < generation);
    for entry in with_type(&NEGATIVE_CONDITIONS).chain(with_type(&POSITIVE_CONDITIONS)) {
        entry.string("/status")?;
    }

    Ok(if is_stale(&object["status"]) || with_type(&POSITIVE_CONDITIONS).any(is_stale) {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else if let Some(bad) = with_type(&NEGATIVE_CONDITIONS).find(|entry| entry["status"] == "True") {
        Degraded.with_reason(describe(bad))
    } else if let Some(reconciling) = with_type(&["Reconciling"]).find(|entry| entry["status"] == "True") {
        Progressing.with_reason(describe(reconciling))
    } else if let Some(unmet) = with_type(&POSITIVE_CONDITIONS).find(|entry| entry["status"] == "False") {
        Degraded.with_reason(describe(unmet))
    } else if let Some(undecided) = with_type(&POSITIVE_CONDITIONS).find(|entry| entry["status"] != "True") {
        Unknown.with_reason(describe(undecided))
    } else {
        let reason = with_type(&POSITIVE_CONDITIONS).next().map(describe);
        Healthy.with_reason(reason.as_deref().unwrap_or("it exists, and reports no fault"))
    })
}
