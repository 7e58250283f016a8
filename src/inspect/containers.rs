//! The containers of a pod, for choosing a log.

use serde::Serialize;
use serde_json::Value;

use crate::workloads::fields::Fields;

const LISTS: [(&str, &str); 3] = [
    ("/spec/containers", "/status/containerStatuses"),
    ("/spec/initContainers", "/status/initContainerStatuses"),
    ("/spec/ephemeralContainers", "/status/ephemeralContainerStatuses"),
];

const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Container {
    name: String,
    /// If so, there is a previous log.
    restarted: bool,
}

/// The first is the one whose log is most likely wanted.
pub(super) fn of(pod: &Value) -> Vec<Container> {
    let mut ranked = Vec::new();
    for (specs, statuses) in LISTS {
        for spec in pod.list(specs).unwrap_or_default() {
            let status = pod.list(statuses).unwrap_or_default().iter().find(|status| status["name"] == spec["name"]);
            let status = status.unwrap_or(&Value::Null);
            let name = spec.text("/name").to_owned();
            let is_default = pod["metadata"]["annotations"][DEFAULT_CONTAINER] == *name;
            let container = Container { name, restarted: status["restartCount"].as_u64() > Some(0) };
            ranked.push((!is_at_fault(status), !is_default, container));
        }
    }
    ranked.sort_by_key(|(is_sound, is_other, _)| (*is_sound, *is_other));
    ranked.into_iter().map(|(.., container)| container).collect()
}

/// One that has succeeded, or that only waits for an init container, is not.
fn is_at_fault(status: &Value) -> bool {
    let state = &status["state"];
    let is_excused = state["terminated"]["exitCode"] == 0 || state["waiting"]["reason"] == "PodInitializing";
    !status.is_null() && status["ready"] != true && !is_excused
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_container_that_holds_the_pod_up_comes_first_and_otherwise_the_default_one() {
        let first = |init: Value, main: Value| {
            let status = |name: &str, state: &Value| json!({"name": name, "state": state, "ready": state.get("running").is_some()});
            let pod = json!({
                "metadata": {"annotations": {DEFAULT_CONTAINER: "app"}},
                "spec": {"containers": [{"name": "proxy"}, {"name": "app"}], "initContainers": [{"name": "migrate"}]},
                "status": {
                    "containerStatuses": [status("proxy", &main), status("app", &main)],
                    "initContainerStatuses": [status("migrate", &init)],
                },
            });
            of(&pod).remove(0).name
        };
        let waiting = |reason| json!({"waiting": {"reason": reason}});
        assert_eq!(first(waiting("CrashLoopBackOff"), waiting("PodInitializing")), "migrate");
        assert_eq!(first(json!({"terminated": {"exitCode": 0}}), json!({"running": {}})), "app");
    }
}
