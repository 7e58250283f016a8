//! The health of Pods. Ready and desired count containers and sidecars, as in `kubectl get pods`.

use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::status::{HealthResult, reason_and_message};
use crate::workloads::fields::{FieldError, Fields};

/// Any other reason for waiting makes the pod degraded.
const NORMAL_WAITING_REASONS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub fn pod(object: &Value) -> HealthResult {
    let sidecars = object.list("/spec/initContainers")?.iter().filter(|init| init["restartPolicy"] == "Always");
    let long_running: Vec<_> =
        object.list("/spec/containers")?.iter().chain(sidecars).map(|spec| &spec["name"]).collect();
    let states = [object.list("/status/initContainerStatuses")?, object.list("/status/containerStatuses")?].concat();
    let ready = states.iter().filter(|state| state["ready"] == true && long_running.contains(&&state["name"])).count();
    let (scheduling, readiness) = (object.condition("PodScheduled")?, object.condition("Ready")?);
    let status = match (object.string("/status/phase")?, container_error(&states)?) {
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
        ("Running", _) if readiness["status"] == "True" => Healthy.with_reason("running"),
        ("Running", _) => Progressing.with_reason(reason_and_message(readiness, "running, but not ready")),
        _ => Progressing.with_reason("pending"),
    };
    Ok(status.with_readiness(ready as u64, long_running.len() as u64))
}

fn container_error(states: &[Value]) -> Result<Option<String>, FieldError> {
    for container in states {
        let state = &container["state"];
        if !NORMAL_WAITING_REASONS.contains(&container.string("/state/waiting/reason")?) {
            return Ok(Some(reason_and_message(&state["waiting"], "")));
        }
        if let Some(code) = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0) {
            let (name, cause) = (container.text("/name"), reason_and_message(&state["terminated"], "Error"));
            return Ok(Some(format!("{cause}: {name} exited with {code}")));
        }
    }
    Ok(None)
}
