//! Has the hub call this pod, which shows that no firewall is in between before anything depends on it.

use std::time::Duration;

use anyhow::Context;
use http::{Request, StatusCode};
use tokio::time::{sleep, timeout};

const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct OwnPod {
    pub namespace: String,
    pub name: String,
    pub port: u16,
}

/// The pod's proxy works before the pod is ready, unlike its Service's.
pub async fn wait_until_reached(hub: &kube::Client, pod: &OwnPod) {
    let mut last_problem = None;
    while let Err(error) = call(hub, pod).await {
        let error = format!("{error:#}");
        if last_problem.as_ref() != Some(&error) {
            tracing::warn!(error, port = pod.port, "not ready until the hub reaches this pod");
        }
        last_problem = Some(error);
        sleep(RETRY_DELAY).await;
    }
}

async fn call(hub: &kube::Client, OwnPod { namespace, name, port }: &OwnPod) -> anyhow::Result<()> {
    let request = Request::get(format!("/api/v1/namespaces/{namespace}/pods/https:{name}:{port}/proxy/livez"));
    let answer = timeout(TIMEOUT, hub.request_text(request.body(Vec::new())?)).await;
    match answer.context("its call got no answer, as when a firewall drops it")? {
        // A policy may forbid every pod's proxy. The APIServices then show whether the hub reaches the pod.
        Err(kube::Error::Api(status)) if status.code == StatusCode::FORBIDDEN => {
            tracing::warn!(error = status.message, "cannot check in advance that the hub reaches this pod");
            Ok(())
        }
        answer => Ok(answer.map(drop)?),
    }
}
