//! The health of a kind that has no rule of its own, by the conventions that controllers share.
//!
//! Each part of the status that follows a convention gives a `Finding`, and the weightiest finding decides. With none,
//! nothing is known, and the object is not called healthy.

mod conditions;
mod fields;
mod finding;
mod parts;
mod words;

use serde_json::Value;

use self::finding::Weight;
use super::status::Health::{Healthy, Suspended, Unknown};
use super::status::{HealthResult, NO_STATUS_REASON, STALE_STATUS_REASON, has_stale_status};
use crate::workloads::fields::Fields;

/// `has_status` says whether the kind has a status subresource.
pub fn assess(object: &Value, has_status: bool) -> HealthResult {
    if let Some(field) = ["suspend", "suspended", "paused"].into_iter().find(|field| object["spec"][field] == true) {
        return Ok(Suspended.with_reason(format!("spec.{field} is true")));
    }
    let status = &object["status"];
    if status.is_null() && !has_status {
        return Ok(Healthy.with_reason(NO_STATUS_REASON));
    }

    let generation = object.count("/metadata/generation")?.unwrap_or(0);
    let conditions = conditions::all_in(object)?;
    let is_ready = conditions::say_ready(&conditions);
    let mut findings = conditions::findings(&conditions, generation, is_ready || fields::say_ready(status))?;
    findings.extend(fields::findings(object, is_ready));
    if findings.is_empty() {
        findings = fields::nested_findings(status);
    }
    if has_stale_status(object) {
        findings.push(Weight::Stale.because(STALE_STATUS_REASON));
    }

    Ok(match findings.into_iter().min_by_key(|finding| finding.weight) {
        Some(finding) => finding.weight.health().with_reason(finding.reason),
        None if status.as_object().is_some_and(|fields| !fields.is_empty()) => {
            Unknown.with_reason("its status follows no known convention")
        }
        None => Unknown.with_reason("its controller has reported no status"),
    })
}
