//! The health of Jobs and CronJobs.

use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended};
use super::status::{HealthResult, reason_and_message};
use crate::workloads::fields::Fields;

/// Ready and desired count completions.
pub fn job(object: &Value) -> HealthResult {
    let succeeded = object.count("/status/succeeded")?.unwrap_or(0);
    let is_complete = object.condition("Complete")?["status"] == "True";
    // With no `completions`, each parallel pod works until it ends, and the Job is complete if any succeeded.
    let desired = match object.count("/spec/completions")? {
        Some(completions) => completions,
        None if is_complete => succeeded.max(1),
        None => object.count("/spec/parallelism")?.unwrap_or(1).max(succeeded).max(1),
    };

    let failures = [object.condition("Failed")?, object.condition("FailureTarget")?];
    let status = if let Some(failure) = failures.into_iter().find(|condition| condition["status"] == "True") {
        Degraded.with_reason(reason_and_message(failure, "failed"))
    } else if is_complete {
        Healthy.with_reason("complete")
    } else if object.boolean("/spec/suspend")? {
        Suspended.with_reason("the job is suspended")
    } else {
        Progressing.with_reason(format!("active pods: {}", object.count("/status/active")?.unwrap_or(0)))
    };
    Ok(status.with_readiness(succeeded, desired))
}

pub fn cron_job(object: &Value) -> HealthResult {
    let scheduled = object.time("/status/lastScheduleTime")?;
    let succeeded = object.time("/status/lastSuccessfulTime")?;
    let running = !object.list("/status/active")?.is_empty();
    Ok(match scheduled {
        _ if object.boolean("/spec/suspend")? => Suspended.with_reason("the schedule is suspended"),
        _ if running => Healthy.with_reason("a run is under way"),
        None => Healthy.with_reason("it has not been due yet"),
        Some(due) if succeeded < scheduled => Degraded.with_reason(format!("the run of {due} did not succeed")),
        Some(_) => Healthy.with_reason("the last run succeeded"),
    })
}
