//! The containers of a pod, for choosing a log.

use serde::Serialize;
use serde_json::Value;

use crate::workloads::fields::Fields;

const LISTS: [(&str, &str); 3] = [
    ("/spec/containers", "/status/containerStatuses"),
    ("/spec/initContainers", "/status/initContainerStatuses"),
    ("/spec/ephemeralContainers", "/status/ephemeralContainerStatuses"),
];

#[derive(Serialize)]
pub struct Container {
    name: String,
    /// If so, there is a previous log.
    restarted: bool,
    ready: bool,
}

pub(super) fn of(pod: &Value) -> Vec<Container> {
    let mut containers = Vec::new();
    for (specs, statuses) in LISTS {
        for spec in pod.list(specs).unwrap_or_default() {
            let status = pod.list(statuses).unwrap_or_default().iter().find(|status| status["name"] == spec["name"]);
            containers.push(Container {
                name: spec.text("/name").to_owned(),
                restarted: status.is_some_and(|status| status["restartCount"].as_u64() > Some(0)),
                ready: status.is_some_and(|status| status["ready"] == true),
            });
        }
    }
    containers
}
