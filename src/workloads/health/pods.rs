//! Pods. Ready and desired count containers and sidecars, as in `kubectl get pods`.

use serde_json::Value;

use super::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::{Judged, explain};
use crate::workloads::fields::{Fields, Malformed};

/// Any other reason for a container to wait is a fault.
const ORDINARY_WAITS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub fn pod(object: &Value) -> Judged {
    let sidecars = object.list("/spec/initContainers")?.iter().filter(|init| init["restartPolicy"] == "Always");
    let lasting: Vec<_> = object.list("/spec/containers")?.iter().chain(sidecars).map(|spec| &spec["name"]).collect();
    let states = [object.list("/status/initContainerStatuses")?, object.list("/status/containerStatuses")?].concat();
    let ready = states.iter().filter(|state| state["ready"] == true && lasting.contains(&&state["name"])).count();
    let (scheduling, readiness) = (object.condition("PodScheduled")?, object.condition("Ready")?);
    let verdict = match (object.word("/status/phase")?, fault(&states)?) {
        ("Succeeded", _) => Healthy.because("completed"),
        ("Failed", fault) => Degraded.because(explain(&object["status"], fault.as_deref().unwrap_or("failed"))),
        ("Unknown", _) => Unknown.because(explain(&object["status"], "its node does not report")),
        (_, Some(fault)) => Degraded.because(fault),
        _ if scheduling["reason"] == "SchedulingGated" => Suspended.because(explain(scheduling, "")),
        _ if scheduling["status"] == "False" => Degraded.because(explain(scheduling, "it cannot be scheduled")),
        ("Running", _) if readiness["status"] == "True" => Healthy.because("running"),
        ("Running", _) => Progressing.because(explain(readiness, "running, but not ready")),
        _ => Progressing.because("pending"),
    };
    Ok(verdict.counting(ready as u64, lasting.len() as u64))
}

fn fault(states: &[Value]) -> Result<Option<String>, Malformed> {
    for container in states {
        let state = &container["state"];
        if !ORDINARY_WAITS.contains(&container.word("/state/waiting/reason")?) {
            return Ok(Some(explain(&state["waiting"], "")));
        }
        if let Some(code) = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0) {
            let (name, cause) = (container.text("/name"), explain(&state["terminated"], "Error"));
            return Ok(Some(format!("{cause}: {name} exited with {code}")));
        }
    }
    Ok(None)
}
