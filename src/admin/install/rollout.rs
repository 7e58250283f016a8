//! Waits for an installation's pods to become ready, and for those that they replace to end.

use std::time::Duration;

use anyhow::bail;
use futures::future::join_all;
use serde_json::Value;
use tokio::time;

use super::pod_network::PodNetwork;
use crate::admin::client::{ApiClient, ApiError, condition, elements, text};
use crate::terminal::info;

/// The pods' grace period. One that is still listed then is on a node that does not answer.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(45);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const PROXY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Pods {
    pub namespace: String,
    pub network: PodNetwork,
}

pub async fn wait_for_pods(hub: &ApiClient, pods: &Pods, timeout: Duration) -> anyhow::Result<()> {
    info("Waiting for kubefan's pods");
    let Pods { namespace, network } = pods;
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/kubefan");
    if hub.poll_until(&path, timeout, is_rolled_out).await?.is_some() {
        return Ok(());
    }

    let seconds = timeout.as_secs();
    let mut unready = list_pods(hub, namespace).await.unwrap_or_default();
    unready.retain(|pod| condition(pod, "Ready")["status"] != "True" && !is_terminating(pod));
    if join_all(unready.iter().map(|pod| is_unreachable(hub, pod, network.port))).await.contains(&true) {
        bail!(
            "kubefan's pods run, but the hub did not reach them on port {} within {seconds} s. {}",
            network.port,
            network.remedy()
        );
    }
    let deployment = hub.get(&path).await.unwrap_or_default();
    let cause = unready.iter().find_map(fault_of).or_else(|| message_of(condition(&deployment, "ReplicaFailure")));
    let cause = cause.unwrap_or_else(|| format!("`kubectl get events -n {namespace}` and the pods' logs may say why"));
    bail!("kubefan's pods were not ready within {seconds} s ({cause})")
}

/// The hub keeps its connections to a terminating pod, whose answers would hide that it cannot use the new ones.
pub async fn wait_for_old_pods(hub: &ApiClient, namespace: &str) {
    let ended = async {
        while !list_pods(hub, namespace).await.is_ok_and(|pods| !pods.iter().any(is_terminating)) {
            time::sleep(POLL_INTERVAL).await;
        }
    };
    let _ = time::timeout(TERMINATION_TIMEOUT, ended).await;
}

async fn list_pods(hub: &ApiClient, namespace: &str) -> Result<Vec<Value>, ApiError> {
    hub.list(&format!("/api/v1/namespaces/{namespace}/pods"), "app.kubernetes.io/name=kubefan").await
}

fn is_terminating(pod: &Value) -> bool {
    !pod["metadata"]["deletionTimestamp"].is_null()
}

fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    let wanted = &deployment["spec"]["replicas"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == *wanted)
}

/// A refused connection does not count, since a server that is not running causes one too.
async fn is_unreachable(hub: &ApiClient, pod: &Value, port: u16) -> bool {
    if pod["status"]["phase"] != "Running" {
        return false;
    }
    let namespace = text(pod, "/metadata/namespace");
    let path =
        format!("/api/v1/namespaces/{namespace}/pods/https:{}:{port}/proxy/version", text(pod, "/metadata/name"));
    match time::timeout(PROXY_TIMEOUT, hub.get(&path)).await {
        Ok(Ok(_)) => false,
        Ok(Err(error)) => {
            error.code.is_some_and(|code| code.is_server_error()) && !error.to_string().contains("refused")
        }
        Err(_) => true,
    }
}

/// An upgrade's pods are gone once it is undone, so their fault is quoted.
fn fault_of(pod: &Value) -> Option<String> {
    let mut containers = elements(pod, "/status/containerStatuses").iter();
    let of_container = containers.find_map(|container| message_of(&container["state"]["waiting"]));
    of_container.or_else(|| message_of(condition(pod, "PodScheduled")))
}

fn message_of(state: &Value) -> Option<String> {
    Some(format!("{}: {}", state["reason"].as_str()?, state["message"].as_str()?))
}
