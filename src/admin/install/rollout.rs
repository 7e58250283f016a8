//! Waits for an installation's pods to become ready, and for those that they replace to end.

use std::time::Duration;

use anyhow::bail;
use futures::future::join_all;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Pod, PodCondition};
use kube::ResourceExt;
use tokio::time;

use super::pod_network::PodNetwork;
use crate::admin::client::{ApiClient, ApiError, list_labelled, poll_until};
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
    if poll_until(hub.namespaced(namespace), "kubefan", timeout, is_rolled_out).await?.is_some() {
        return Ok(());
    }

    let seconds = timeout.as_secs();
    let mut unready = list_pods(hub, namespace).await.unwrap_or_default();
    unready.retain(|pod| !is_ready(pod) && !is_terminating(pod));
    if join_all(unready.iter().map(|pod| is_unreachable(hub, pod, network.port))).await.contains(&true) {
        bail!(
            "kubefan's pods run, but the hub did not reach them on port {} within {seconds} s. {}",
            network.port,
            network.remedy()
        );
    }

    let deployment = hub.find_in(namespace, "kubefan").await.ok().flatten();
    let cause = unready.iter().find_map(fault_of).or_else(|| replica_failure(deployment?));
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

async fn list_pods(hub: &ApiClient, namespace: &str) -> Result<Vec<Pod>, ApiError> {
    list_labelled(hub.namespaced(namespace), "app.kubernetes.io/name=kubefan").await
}

fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

fn is_ready(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    let Some(status) = &deployment.status else { return false };
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas);
    let counts = [status.replicas, status.updated_replicas, status.available_replicas];
    status.observed_generation == deployment.metadata.generation && counts == [wanted; 3]
}

/// A refused connection does not count, since a server that is not running causes one too.
async fn is_unreachable(hub: &ApiClient, pod: &Pod, port: u16) -> bool {
    if pod.status.as_ref().and_then(|status| status.phase.as_deref()) != Some("Running") {
        return false;
    }

    let namespace = pod.namespace().unwrap_or_default();
    let path = format!("/api/v1/namespaces/{namespace}/pods/https:{}:{port}/proxy/version", pod.name_any());
    match time::timeout(PROXY_TIMEOUT, hub.get_path(&path)).await {
        Ok(Ok(_)) => false,
        Ok(Err(error)) => {
            error.code.is_some_and(|code| code.is_server_error()) && !error.to_string().contains("refused")
        }
        Err(_) => true,
    }
}

/// An upgrade's pods are gone once it is undone, so their fault is quoted.
fn fault_of(pod: &Pod) -> Option<String> {
    let containers = pod.status.as_ref()?.container_statuses.iter().flatten();
    let mut waiting = containers.filter_map(|container| container.state.as_ref()?.waiting.as_ref());
    waiting.find_map(|state| describe(&state.reason, &state.message)).or_else(|| {
        let scheduled = condition(pod, "PodScheduled")?;
        describe(&scheduled.reason, &scheduled.message)
    })
}

fn replica_failure(deployment: Deployment) -> Option<String> {
    let conditions = deployment.status?.conditions?;
    let failure = conditions.iter().find(|condition| condition.type_ == "ReplicaFailure")?;
    describe(&failure.reason, &failure.message)
}

fn describe(reason: &Option<String>, message: &Option<String>) -> Option<String> {
    Some(format!("{}: {}", reason.as_ref()?, message.as_ref()?))
}
