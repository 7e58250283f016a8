//! Waits for an installation's pods and APIServices to become available.

use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use crate::cli::api::{ApiClient, condition, display_name, path_of, text};
use crate::cli::output::terminal::info;

pub async fn wait_for_pods(hub: &ApiClient, namespace: &str, timeout: Duration) -> anyhow::Result<()> {
    info("Waiting for kubefan's pods");
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/kubefan");
    hub.poll_until(&path, timeout, is_rolled_out).await?.map(drop).with_context(|| {
        format!(
            "kubefan's pods were not ready within {} s, so the APIServices were left as they were: see why with \
             `kubectl describe pods -n {namespace}`, then run install again",
            timeout.as_secs()
        )
    })
}

fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    let wanted = &deployment["spec"]["replicas"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == *wanted)
}

pub async fn wait_for_api_services(hub: &ApiClient, api_services: &[Value], timeout: Duration) -> anyhow::Result<()> {
    let is_available =
        |found: &Value| condition(found, "Available")["status"] == "True" && !text(found, "/spec/caBundle").is_empty();
    for api_service in api_services {
        hub.poll_until(&path_of(api_service), timeout, is_available).await?.with_context(|| {
            let (title, seconds) = (display_name(api_service), timeout.as_secs());
            format!("{title} was not available within {seconds} s: `kubefan doctor` says why")
        })?;
    }
    Ok(())
}
