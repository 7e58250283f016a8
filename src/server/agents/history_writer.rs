//! Follows the ConfigMap `kubefan-agents`, and writes what this replica has to add to it.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use crate::api::names::AGENTS_CONFIG_MAP;
use crate::members::Registry;
use crate::sources::informer;

/// All changes within this time go in one write.
const WRITE_INTERVAL: Duration = Duration::from_secs(2);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs for as long as the process does. It must be called once the joined members are in the registry. The receiver fires
/// when the history has been read.
pub fn keep_history(hub: kube::Client, namespace: &str, registry: Arc<Registry>) -> oneshot::Receiver<()> {
    let config = watcher::Config::default().fields(&format!("metadata.name={AGENTS_CONFIG_MAP}"));
    let history = registry.agent_history.clone();
    tokio::spawn(write_changes(Api::namespaced(hub.clone(), namespace), registry));
    informer::spawn(Api::namespaced(hub, namespace), config, move |maps: Vec<&DeserializeGuard<ConfigMap>>| {
        history.replace(&maps.first().and_then(|map| map.0.as_ref().ok()?.data.clone()).unwrap_or_default());
    })
}

async fn write_changes(api: Api<ConfigMap>, registry: Arc<Registry>) {
    let mut is_failing = false;
    loop {
        tokio::time::sleep(WRITE_INTERVAL).await;
        let changes = changes(&registry);
        if changes.is_empty() {
            continue;
        }

        let written = tokio::time::timeout(WRITE_TIMEOUT, write(&api, changes)).await;
        let error = written.map_or_else(|late| Some(late.to_string()), |it| it.err().map(|error| error.to_string()));
        if let Some(error) = error.as_ref().filter(|_| !is_failing) {
            tracing::warn!(
                error,
                "cannot write the ConfigMap {AGENTS_CONFIG_MAP}, so a restart forgets when agents connected"
            );
        }
        is_failing = error.is_some();
    }
}

fn changes(registry: &Registry) -> Map<String, Value> {
    let snapshot = registry.snapshot();
    let gone = registry.agent_history.names().into_iter().filter(|name| snapshot.member(name).is_none());
    let news = snapshot.members.iter().filter_map(|member| {
        let entry = serde_json::to_string(&member.agent.as_ref()?.unwritten_entry()?).ok()?;
        Some((member.name().to_owned(), Value::String(entry)))
    });
    gone.map(|name| (name, Value::Null)).chain(news).collect()
}

async fn write(api: &Api<ConfigMap>, data: Map<String, Value>) -> kube::Result<ConfigMap> {
    let patch = Patch::Merge(json!({"data": data}));
    let options = PatchParams::default();
    match api.patch(AGENTS_CONFIG_MAP, &options, &patch).await {
        Err(kube::Error::Api(status)) if status.code == 404 => {
            // Unlike a create, an apply names the object, so RBAC can allow it for this one alone.
            let empty = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": AGENTS_CONFIG_MAP}});
            api.patch(AGENTS_CONFIG_MAP, &PatchParams::apply("kubefan"), &Patch::Apply(empty)).await?;
            api.patch(AGENTS_CONFIG_MAP, &options, &patch).await
        }
        outcome => outcome,
    }
}
