//! Workloads that keep a number of pods running. A rollout is over when `kubectl rollout status` would say so.

use serde_json::Value;

use super::Health::{Degraded, Healthy, Progressing, Suspended};
use super::{Judged, UNOBSERVED, Verdict, explain, is_stale};
use crate::workloads::fields::{Fields, Malformed};

pub fn deployment(object: &Value) -> Judged {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [all, updated, ready, available] =
        counts(object, ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])?;
    let (progress, failure) = (object.condition("Progressing")?, object.condition("ReplicaFailure")?);
    let availability = object.condition("Available")?;
    let verdict = if is_stale(object)? {
        Progressing.because(UNOBSERVED)
    } else if progress["status"] == "False" {
        Degraded.because(explain(progress, "the rollout has failed"))
    } else if failure["status"] == "True" {
        Degraded.because(explain(failure, "it cannot create pods"))
    } else if object.flag("/spec/paused")? {
        Suspended.because("the rollout is paused")
    } else if updated < desired {
        Progressing.because(format!("{updated} of {desired} pods are updated"))
    } else if all > updated {
        Progressing.because(format!("old pods still running: {}", all - updated))
    } else if progress["reason"] == "NewReplicaSetAvailable" && availability["status"] == "False" {
        // No deadline runs once a rollout is over, so nothing else would ever call this a failure.
        Degraded.because(explain(availability, "too few pods are available"))
    } else {
        settled(available, desired)
    };
    Ok(verdict.counting(ready, desired))
}

pub fn stateful_set(object: &Value) -> Judged {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [updated, ready] = counts(object, ["updatedReplicas", "readyReplicas"])?;
    let held_back = object.count("/spec/updateStrategy/rollingUpdate/partition")?.unwrap_or(0);
    let due = if rolls(object)? { desired.saturating_sub(held_back) } else { 0 };
    Ok(rollout(object, updated, due, settled(ready, desired))?.counting(ready, desired))
}

pub fn daemon_set(object: &Value) -> Judged {
    let [desired, updated, ready, available] =
        counts(object, ["desiredNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"])?;
    let due = if rolls(object)? { desired } else { 0 };
    let rest = if desired == 0 { Healthy.because("no node matches it") } else { settled(available, desired) };
    Ok(rollout(object, updated, due, rest)?.counting(ready, desired))
}

pub fn replica_set(object: &Value) -> Judged {
    let desired = object.count("/spec/replicas")?.unwrap_or(1);
    let [ready, available] = counts(object, ["readyReplicas", "availableReplicas"])?;
    let failure = object.condition("ReplicaFailure")?;
    let verdict = if is_stale(object)? {
        Progressing.because(UNOBSERVED)
    } else if failure["status"] == "True" {
        Degraded.because(explain(failure, "it cannot create pods"))
    } else {
        settled(available, desired)
    };
    Ok(verdict.counting(ready, desired))
}

fn rolls(object: &Value) -> Result<bool, Malformed> {
    Ok(object.word("/spec/updateStrategy/type")? != "OnDelete")
}

fn rollout(object: &Value, updated: u64, due: u64, afterwards: Verdict) -> Judged {
    Ok(if is_stale(object)? {
        Progressing.because(UNOBSERVED)
    } else if updated < due {
        Progressing.because(format!("{updated} of {due} pods are updated"))
    } else {
        afterwards
    })
}

fn settled(available: u64, desired: u64) -> Verdict {
    match desired {
        0 => Healthy.because("scaled to zero"),
        _ if available < desired => Progressing.because(format!("{available} of {desired} pods are available")),
        _ => Healthy.because("all pods are available"),
    }
}

fn counts<const N: usize>(object: &Value, fields: [&str; N]) -> Result<[u64; N], Malformed> {
    let mut counts = [0; N];
    for (count, field) in counts.iter_mut().zip(fields) {
        *count = object.count(&format!("/status/{field}"))?.unwrap_or(0);
    }
    Ok(counts)
}
