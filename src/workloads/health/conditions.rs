//! Any other type, by the conditions that API conventions give a meaning.

use serde_json::Value;

use super::Health::{Degraded, Healthy, Progressing, Unknown};
use super::{Judged, UNOBSERVED, explain};
use crate::workloads::fields::Fields;

const BAD_WHEN_TRUE: [&str; 3] = ["Stalled", "Degraded", "Failed"];
const GOOD_WHEN_TRUE: [&str; 7] = ["Ready", "Available", "Healthy", "Established", "Synced", "Succeeded", "Complete"];

pub fn any(object: &Value) -> Judged {
    let conditions = object.list("/status/conditions")?;
    let of = |types: &'static [&str]| conditions.iter().filter(move |entry| types.contains(&entry.text("/type")));
    let told = |entry: &Value| explain(entry, &format!("{} is {}", entry.text("/type"), entry.text("/status")));
    let generation = object.count("/metadata/generation")?.unwrap_or(0);
    // Some controllers keep a hash in this field, which says nothing about age.
    let lags = |status: &Value| status["observedGeneration"].as_u64().is_some_and(|seen| seen < generation);
    for entry in of(&BAD_WHEN_TRUE).chain(of(&GOOD_WHEN_TRUE)) {
        entry.word("/status")?;
    }
    Ok(if lags(&object["status"]) || of(&GOOD_WHEN_TRUE).any(lags) {
        Progressing.because(UNOBSERVED)
    } else if let Some(bad) = of(&BAD_WHEN_TRUE).find(|entry| entry["status"] == "True") {
        Degraded.because(told(bad))
    } else if let Some(busy) = of(&["Reconciling"]).find(|entry| entry["status"] == "True") {
        Progressing.because(told(busy))
    } else if let Some(unmet) = of(&GOOD_WHEN_TRUE).find(|entry| entry["status"] == "False") {
        Degraded.because(told(unmet))
    } else if let Some(open) = of(&GOOD_WHEN_TRUE).find(|entry| entry["status"] != "True") {
        Unknown.because(told(open))
    } else {
        Healthy.because(of(&GOOD_WHEN_TRUE).next().map_or_else(|| "it exists, and reports no fault".to_owned(), told))
    })
}
