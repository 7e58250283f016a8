//! Work that ends.

use jiff::Timestamp;
use serde_json::Value;

use super::Health::{Degraded, Healthy, Progressing, Suspended};
use super::{Judged, explain};
use crate::workloads::fields::{Fields, Malformed};

/// Ready and desired count completions.
pub fn job(object: &Value) -> Judged {
    let succeeded = object.count("/status/succeeded")?.unwrap_or(0);
    let desired = object.count("/spec/completions")?.unwrap_or(1);
    let endings = [object.condition("Failed")?, object.condition("FailureTarget")?];
    let verdict = if let Some(failure) = endings.into_iter().find(|condition| condition["status"] == "True") {
        Degraded.because(explain(failure, "failed"))
    } else if object.condition("Complete")?["status"] == "True" {
        Healthy.because("complete")
    } else if object.flag("/spec/suspend")? {
        Suspended.because("the job is suspended")
    } else {
        Progressing.because(format!("active pods: {}", object.count("/status/active")?.unwrap_or(0)))
    };
    Ok(verdict.counting(succeeded, desired))
}

pub fn cron_job(object: &Value) -> Judged {
    let (scheduled, succeeded) =
        (time(object, "/status/lastScheduleTime")?, time(object, "/status/lastSuccessfulTime")?);
    let running = !object.list("/status/active")?.is_empty();
    Ok(match scheduled {
        _ if object.flag("/spec/suspend")? => Suspended.because("the schedule is suspended"),
        _ if running => Healthy.because("a run is under way"),
        None => Healthy.because("it has not been due yet"),
        Some(due) if succeeded < scheduled => Degraded.because(format!("the run of {due} did not succeed")),
        Some(_) => Healthy.because("the last run succeeded"),
    })
}

fn time(object: &Value, pointer: &str) -> Result<Option<Timestamp>, Malformed> {
    match object.word(pointer)? {
        "" => Ok(None),
        text => text.parse().map(Some).map_err(|_| Malformed::new(pointer, "a time")),
    }
}
