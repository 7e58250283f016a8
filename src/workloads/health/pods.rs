//! The health of Pods. Ready and desired count containers and sidecars, as in `kubectl get pods`.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::status::{HealthResult, HealthStatus, reason_and_message};
use crate::api::json_shape::Shape::{self, Each, Fields as Only, Whole};
use crate::workloads::fields::{FieldError, Fields};

/// Any other reason for waiting makes the pod degraded.
const NORMAL_WAITING_REASONS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];
/// Fewer restarts may be a slow start.
const REPEATED_RESTARTS: u64 = 3;
/// After a run this long, the kubelet forgets a container's failures.
const STABLE_RUN: SignedDuration = SignedDuration::from_mins(10);
const MIN_PROBATION: SignedDuration = SignedDuration::from_secs(30);

/// The fields on which a pod's `Health` depends. Its reason and readiness need more.
pub const DECISIVE_FIELDS: Shape = Only(&[
    ("metadata", Only(&[("generation", Whole), ("deletionTimestamp", Whole)])),
    ("spec", Only(&[("containers", Each(&Only(&[]))), ("initContainers", Each(&Only(&[])))])),
    (
        "status",
        Only(&[
            ("observedGeneration", Whole),
            ("phase", Whole),
            ("conditions", Each(&Only(&[("type", Whole), ("status", Whole), ("reason", Whole)]))),
            ("containerStatuses", Each(&CONTAINER_STATUS)),
            ("initContainerStatuses", Each(&CONTAINER_STATUS)),
        ]),
    ),
]);
const CONTAINER_STATUS: Shape =
    Only(&[("ready", Whole), ("restartCount", Whole), ("state", STATE), ("lastState", STATE)]);
const STATE: Shape = Only(&[
    ("waiting", Only(&[("reason", Whole)])),
    ("running", Only(&[("startedAt", Whole)])),
    ("terminated", Only(&[("exitCode", Whole), ("startedAt", Whole), ("finishedAt", Whole)])),
]);

pub fn pod(object: &Value, now: Timestamp) -> HealthResult {
    let sidecars = object.list("/spec/initContainers")?.iter().filter(|init| init["restartPolicy"] == "Always");
    let long_running: Vec<_> =
        object.list("/spec/containers")?.iter().chain(sidecars).map(|spec| &spec["name"]).collect();
    let states: Vec<_> =
        object.list("/status/initContainerStatuses")?.iter().chain(object.list("/status/containerStatuses")?).collect();
    let ready = states.iter().filter(|state| state["ready"] == true && long_running.contains(&&state["name"])).count();
    let scheduling = object.condition("PodScheduled")?;
    let readiness = object.condition("Ready")?;
    let mut status = match (object.string("/status/phase")?, container_error(&states)?) {
        ("Succeeded", _) => Healthy.with_reason("completed"),
        ("Failed", error) => {
            Degraded.with_reason(reason_and_message(&object["status"], error.as_deref().unwrap_or("failed")))
        }
        ("Unknown", _) => Unknown.with_reason(reason_and_message(&object["status"], "its node does not report")),
        (_, Some(error)) => Degraded.with_reason(error),
        _ if scheduling["reason"] == "SchedulingGated" => Suspended.with_reason(reason_and_message(scheduling, "")),
        _ if scheduling["status"] == "False" => {
            Degraded.with_reason(reason_and_message(scheduling, "it cannot be scheduled"))
        }
        ("Running", _) if let Some(status) = keeps_restarting(&states, now)? => status,
        ("Running", _) if readiness["status"] == "True" => Healthy.with_reason("running"),
        ("Running", _) => Progressing.with_reason(reason_and_message(readiness, "running, but not ready")),
        _ => Progressing.with_reason("pending"),
    };
    status.reason += &history(&states)?;
    Ok(status.with_readiness(ready as u64, long_running.len() as u64))
}

/// A container that its liveness probe keeps killing runs for a while each time, and is ready if it has no readiness probe.
/// So a ready one has recovered only once it has run for twice as long as the last time.
fn keeps_restarting(states: &[&Value], now: Timestamp) -> Result<Option<HealthStatus>, FieldError> {
    for container in states {
        let last = &container["lastState"]["terminated"];
        let restarts = container.count("/restartCount")?.unwrap_or(0);
        if restarts < REPEATED_RESTARTS || !last.is_object() || !container["state"]["running"].is_object() {
            continue;
        }
        let last_run =
            last.time("/startedAt")?.zip(last.time("/finishedAt")?).map(|(from, to)| to.duration_since(from));
        if last_run.is_some_and(|last_run| last_run >= STABLE_RUN) {
            continue;
        }

        let status = Degraded.with_reason(format!("{} keeps restarting", container.text("/name")));
        if container["ready"] != true {
            return Ok(Some(status));
        }
        let this_run = container.time("/state/running/startedAt")?.map(|started| now.duration_since(started));
        let time_left = last_run.zip(this_run).map(|(last_run, this_run)| last_run * 2 + MIN_PROBATION - this_run);
        if let Some(time_left) = time_left.filter(SignedDuration::is_positive) {
            return Ok(Some(status.until(now, time_left)));
        }
    }
    Ok(None)
}

/// The last termination and the restarts, as the end of a reason. Of several containers, one that is not ready is
/// preferred, and then the latest.
fn history(states: &[&Value]) -> Result<String, FieldError> {
    let terminated = states.iter().filter(|state| state["lastState"]["terminated"].is_object());
    let last = terminated.max_by_key(|state| (state["ready"] != true, state.text("/lastState/terminated/finishedAt")));
    let mut history = String::new();
    if let Some(container) = last {
        let name = container.text("/name");
        let termination = &container["lastState"]["terminated"];
        history += &format!("; {name} last exited");
        history.extend(termination["exitCode"].as_i64().map(|code| format!(" with {code}")));
        history.extend(termination["reason"].as_str().map(|reason| format!(" ({reason})")));
    }

    let mut restarts = 0_u64;
    for container in states {
        restarts = restarts.saturating_add(container.count("/restartCount")?.unwrap_or(0));
    }
    Ok(match restarts {
        0 => history,
        1 => history + "; 1 restart",
        _ => format!("{history}; {restarts} restarts"),
    })
}

fn container_error(states: &[&Value]) -> Result<Option<String>, FieldError> {
    for container in states {
        let state = &container["state"];
        if !NORMAL_WAITING_REASONS.contains(&container.string("/state/waiting/reason")?) {
            return Ok(Some(reason_and_message(&state["waiting"], "")));
        }
        if let Some(code) = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0) {
            let name = container.text("/name");
            let cause = reason_and_message(&state["terminated"], "Error");
            return Ok(Some(format!("{cause}: {name} exited with {code}")));
        }
    }
    Ok(None)
}
