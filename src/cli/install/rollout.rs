//! Waiting until an installation runs.

use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use crate::cli::api::{Api, condition, path_of, text, title_of};
use crate::cli::terminal::say;

pub async fn await_pods(hub: &Api, namespace: &str, patience: Duration) -> anyhow::Result<()> {
    say("Waiting for kubefan's pods");
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/kubefan");
    hub.await_object(&path, patience, is_rolled_out).await?.map(drop).with_context(|| {
        format!(
            "kubefan's pods were not ready within {} s, so the APIServices were left as they were: see why with \
             `kubectl describe pods -n {namespace}`, then run install again",
            patience.as_secs()
        )
    })
}

fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    let wanted = &deployment["spec"]["replicas"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == *wanted)
}

pub async fn await_api(hub: &Api, api_services: &[Value], patience: Duration) -> anyhow::Result<()> {
    let answers =
        |found: &Value| condition(found, "Available")["status"] == "True" && !text(found, "/spec/caBundle").is_empty();
    for api_service in api_services {
        hub.await_object(&path_of(api_service), patience, answers).await?.with_context(|| {
            let (title, seconds) = (title_of(api_service), patience.as_secs());
            format!("{title} was not available within {seconds} s: `kubefan doctor` says why")
        })?;
    }
    Ok(())
}
