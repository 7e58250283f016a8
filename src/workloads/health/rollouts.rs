//! The health of replicated workloads. A rollout is complete when `kubectl rollout status` would say so.
//!
//! One that wants pods and has none ready is degraded, unless its status shows that they are still to come.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended};
use super::status::{HealthResult, HealthStatus, STALE_STATUS_REASON, reason_and_message};
use crate::workloads::fields::{FieldError, Fields};

const NONE_AVAILABLE: &str = "no pod is available";
/// For the kinds that have no progress deadline. It is a Deployment's default.
const FIRST_PODS_DEADLINE: SignedDuration = SignedDuration::from_mins(10);

pub fn deployment(object: &Value) -> HealthResult {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [all, updated, ready, available] =
        counts(object, ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])?;
    let progress = object.condition("Progressing")?;
    let failure = object.condition("ReplicaFailure")?;
    let availability = object.condition("Available")?;
    let is_paused = object.boolean("/spec/paused")?;
    let is_rolled_out = progress["reason"] == "NewReplicaSetAvailable";

    // The controller writes no `Progressing` condition if there is no deadline.
    let has_no_deadline = progress.is_null() && availability["status"] == "False";
    // Otherwise these are a rollout's first pods, and the deadline decides.
    let should_have_pods = is_rolled_out || all > updated || all > 0 && (is_paused || has_no_deadline);
    let status = if is_stale(object)? {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else if progress["status"] == "False" {
        Degraded.with_reason(reason_and_message(progress, "the rollout has failed"))
    } else if failure["status"] == "True" {
        Degraded.with_reason(reason_and_message(failure, "it cannot create pods"))
    } else if desired > 0 && ready == 0 && should_have_pods {
        Degraded.with_reason(NONE_AVAILABLE)
    } else if is_paused {
        Suspended.with_reason("the rollout is paused")
    } else if updated < desired {
        Progressing.with_reason(format!("{updated} of {desired} pods are updated"))
    } else if all > updated {
        Progressing.with_reason(format!("old pods still running: {}", all - updated))
    } else if is_rolled_out && availability["status"] == "False" {
        // The progress deadline does not apply after a rollout, so no other condition reports this failure.
        Degraded.with_reason(reason_and_message(availability, "too few pods are available"))
    } else {
        by_availability(available, desired)
    };
    Ok(status.with_readiness(ready, desired))
}

pub fn stateful_set(object: &Value, now: Timestamp) -> HealthResult {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [all, updated, ready] = counts(object, ["replicas", "updatedReplicas", "readyReplicas"])?;
    let partition = object.count("/spec/updateStrategy/rollingUpdate/partition")?.unwrap_or(0);
    let to_update = if is_rolling_update(object)? { desired.saturating_sub(partition) } else { 0 };
    let outage = outage(object, all.max(updated), ready, desired, now)?;
    Ok(rollout(object, outage, updated, to_update, by_availability(ready, desired))?.with_readiness(ready, desired))
}

pub fn daemon_set(object: &Value, now: Timestamp) -> HealthResult {
    let [desired, updated, ready, available] =
        counts(object, ["desiredNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"])?;
    let to_update = if is_rolling_update(object)? { desired } else { 0 };
    let when_updated =
        if desired == 0 { Healthy.with_reason("no node matches it") } else { by_availability(available, desired) };
    let scheduled = object.count("/status/currentNumberScheduled")?.unwrap_or(0);
    let outage = outage(object, scheduled.max(updated), ready, desired, now)?;
    Ok(rollout(object, outage, updated, to_update, when_updated)?.with_readiness(ready, desired))
}

/// One with no pod ready is not degraded: every rollout of a Deployment begins with such a one.
pub fn replica_set(object: &Value) -> HealthResult {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [ready, available] = counts(object, ["readyReplicas", "availableReplicas"])?;
    let failure = object.condition("ReplicaFailure")?;
    let status = if is_stale(object)? {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else if failure["status"] == "True" {
        Degraded.with_reason(reason_and_message(failure, "it cannot create pods"))
    } else {
        by_availability(available, desired)
    };
    Ok(status.with_readiness(ready, desired))
}

/// `None` unless no pod is ready. One that is ready is only waiting out `minReadySeconds`.
fn outage(
    object: &Value,
    created: u64,
    ready: u64,
    desired: u64,
    now: Timestamp,
) -> Result<Option<HealthStatus>, FieldError> {
    if desired == 0 || ready > 0 {
        return Ok(None);
    }

    let is_first_spec = object.count("/metadata/generation")?.unwrap_or(0) <= 1;
    let age = object.time("/metadata/creationTimestamp")?.map(|created| now.duration_since(created));
    Ok(match age {
        Some(age) if is_first_spec && age < FIRST_PODS_DEADLINE => {
            Some(Progressing.with_reason("its first pods are starting").until(now, FIRST_PODS_DEADLINE - age))
        }
        None if is_first_spec && created < desired => None,
        _ => Some(Degraded.with_reason(NONE_AVAILABLE)),
    })
}

fn is_rolling_update(object: &Value) -> Result<bool, FieldError> {
    Ok(object.string("/spec/updateStrategy/type")? != "OnDelete")
}

fn rollout(
    object: &Value,
    outage: Option<HealthStatus>,
    updated: u64,
    to_update: u64,
    when_updated: HealthStatus,
) -> HealthResult {
    Ok(if is_stale(object)? {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else if let Some(outage) = outage {
        outage
    } else if updated < to_update {
        Progressing.with_reason(format!("{updated} of {to_update} pods are updated"))
    } else {
        when_updated
    })
}

fn by_availability(available: u64, desired: u64) -> HealthStatus {
    match desired {
        0 => Healthy.with_reason("scaled to zero"),
        _ if available < desired => Progressing.with_reason(format!("{available} of {desired} pods are available")),
        _ => Healthy.with_reason("all pods are available"),
    }
}

fn counts<const N: usize>(object: &Value, fields: [&str; N]) -> Result<[u64; N], FieldError> {
    let mut counts = [0; N];
    for (count, field) in counts.iter_mut().zip(fields) {
        *count = object.count(&format!("/status/{field}"))?.unwrap_or(0);
    }
    Ok(counts)
}

/// Whether the status describes an older spec.
fn is_stale(object: &Value) -> Result<bool, FieldError> {
    let observed = object.count("/status/observedGeneration")?.unwrap_or(0);
    Ok(observed < object.count("/metadata/generation")?.unwrap_or(0))
}
