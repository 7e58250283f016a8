//! The life of one pod, from its binding to its deletion.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::container::Container;
use super::network::PodNetwork;
use super::probes::Probes;
use super::{SYNC_INTERVAL, text};
use crate::Client;

pub fn run(cluster: &Client, pod: &Value, ports: &[u16], stop: &CancellationToken) {
    let name = text(&pod["metadata"]["name"]);
    let spec = &pod["spec"];
    let path = format!("/api/v1/namespaces/{}/pods/{name}", text(&pod["metadata"]["namespace"]));
    cluster.create("/api/v1/nodes", &json!({"metadata": {"name": name}}));
    let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": name}});
    if cluster.post(&format!("{path}/binding"), &binding).status != 201 {
        // It was deleted first.
        return;
    }
    let network = PodNetwork::enter(spec["hostNetwork"] == true, ports);
    let container = Container::start(cluster, pod);
    let mut probes = Probes::new(&spec["containers"][0], &network.address);
    let mut reported = None;
    let mut terminating_since = None::<Instant>;
    while container.process.is_running() {
        if stop.is_cancelled() {
            return eprintln!("The end of the log of {name}:\n{}", container.process.tail());
        }
        let is_ready = probes.is_ready(terminating_since.is_some());
        if reported.replace(is_ready) != Some(is_ready) {
            cluster.patch(&format!("{path}/status"), &status(&network.address, is_ready));
        }
        if let Some(since) = terminating_since {
            let grace = Duration::from_secs(spec["terminationGracePeriodSeconds"].as_u64().expect("a default"));
            assert!(since.elapsed() < grace, "{name} outlived its grace period:\n{}", container.process.tail());
        } else if cluster.get(&path).ok()["metadata"]["deletionTimestamp"].is_string() {
            // A container that is still starting may have no handler for the signal yet.
            if !probes.has_started() {
                break;
            }
            container.terminate();
            terminating_since = Some(Instant::now());
        }
        thread::sleep(SYNC_INTERVAL);
    }
    if !container.process.is_running() {
        container.process.wait().ok();
        assert!(terminating_since.is_some(), "{name} ended by itself:\n{}", container.process.tail());
    }
    cluster.delete(&format!("{path}?gracePeriodSeconds=0"));
}

fn status(address: &str, is_ready: bool) -> Value {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": now});
    json!({"status": {"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "conditions": [ready]}})
}
