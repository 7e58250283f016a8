//! Where the pods keep their history: on a volume claim, or in the PostgreSQL that a Secret names. The chart's
//! `_history.tpl` does the same.

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Secret};
use serde_json::{Value, json};

use super::args::Args;
use super::memory::quantity;
use super::serve_flags::ServeFlags;
use crate::admin::client::{ApiClient, elements, reference};
use crate::api::names::HISTORY_CLAIM;
use crate::cli::flags::history::{HistoryFlags, STORE_VARIABLE};
use crate::history::{Limits, StoreLocation};

const VOLUME: &str = "history";
const FOLDER: &str = "/var/lib/kubefan";
const STORE_FLAG: &str = "--history-store=/var/lib/kubefan/history.db";
/// As in the Secrets that CloudNativePG and other operators make.
const SECRET_KEY: &str = "uri";
/// The image's group.
const GROUP: u32 = 65532;
/// For the write-ahead log, for pages that are partly empty, and for what is written before the next trim.
const CLAIM_FACTOR: u64 = 2;
pub const FLAGS: [&str; 4] = ["history", "history-store", "history-retention", "history-size"];

pub fn named_flags(flags: &HistoryFlags) -> Vec<String> {
    let types = (!flags.history.is_empty()).then(|| format!("--history={}", flags.history.join(",")));
    let store = flags.history_store.as_ref().map(|store| format!("--history-store={}", store.replace('$', "$$")));
    let retention = flags.history_retention.map(|it| format!("--history-retention={}s", it.as_secs()));
    let size = flags.history_size.map(|bytes| format!("--history-size={}", quantity(bytes as usize)));
    [types, store, retention, size].into_iter().flatten().collect()
}

/// Gives the container a store if it has a history and none, and takes the store away with the history.
pub fn choose_store(container: &mut Value, flags: &mut ServeFlags, args: &Args) -> anyhow::Result<()> {
    ensure!(flags.has("history") || args.history_secret.is_none(), "--history-secret needs --history");
    if let Some(name) = &args.history_secret {
        let source = json!({"secretKeyRef": {"name": name, "key": SECRET_KEY}});
        set_named(container, "env", STORE_VARIABLE, Some(json!({"name": STORE_VARIABLE, "valueFrom": source})));
        flags.remove("history-store");
    } else if !flags.has("history") {
        set_named(container, "env", STORE_VARIABLE, None);
    }

    let has_variable = elements(container, "/env").iter().any(|variable| variable["name"] == STORE_VARIABLE);
    if flags.has("history") && !flags.has("history-store") && !has_variable {
        flags.set(&ServeFlags::from_words([STORE_FLAG.to_owned()]));
    }
    Ok(())
}

/// Returns the bytes of the claim that the pods need, if any. With `has_default_replicas`, nobody has chosen their number.
pub fn fit_pods(
    deployment: &mut Value,
    flags: &HistoryFlags,
    has_claim: bool,
    has_default_replicas: bool,
) -> anyhow::Result<Option<u64>> {
    if matches!(flags.store()?, Some(StoreLocation::File(_))) {
        if has_default_replicas {
            deployment["spec"]["replicas"] = json!(1);
        }
        let replicas = deployment["spec"]["replicas"].as_u64().unwrap_or(1);
        ensure!(
            replicas <= 1,
            "a history in a file needs one replica, and there are {replicas}: add --replicas 1, or name a PostgreSQL with \
             --history-secret"
        );
    }

    let pod = &mut deployment["spec"]["template"]["spec"];
    let volume = json!({"name": VOLUME, "persistentVolumeClaim": {"claimName": HISTORY_CLAIM}});
    if has_claim || elements(pod, "/volumes").contains(&volume) {
        set_named(pod, "volumes", VOLUME, has_claim.then_some(volume));
        let containers = pod["containers"].as_array_mut().into_iter().flatten();
        for container in containers.filter(|container| container["name"] == "kubefan") {
            set_named(
                container,
                "volumeMounts",
                VOLUME,
                has_claim.then(|| json!({"name": VOLUME, "mountPath": FOLDER})),
            );
        }
    }
    if has_claim && pod["securityContext"]["fsGroup"].is_null() {
        pod["securityContext"]["fsGroup"] = json!(GROUP);
    }
    Ok(has_claim.then(|| flags.history_size.unwrap_or(Limits::DEFAULT.max_bytes).saturating_mul(CLAIM_FACTOR)))
}

pub fn uses_claim(flags: &ServeFlags) -> bool {
    flags.words().any(|word| word == STORE_FLAG)
}

pub fn claim(namespace: &str, bytes: u64) -> Value {
    let mut claim = reference::<PersistentVolumeClaim>(Some(namespace), HISTORY_CLAIM);
    claim["metadata"]["labels"] = json!({"app.kubernetes.io/name": "kubefan"});
    claim["spec"] =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": quantity(bytes as usize)}}});
    claim
}

/// Pods that lack it would not start.
pub async fn check_secret(hub: &ApiClient, namespace: &str, name: &str) -> anyhow::Result<()> {
    let secret = hub.find_in::<Secret>(namespace, name).await?;
    let secret = secret.with_context(|| format!("there is no Secret {name} in the namespace {namespace}"))?;
    let url = secret.data.unwrap_or_default().remove(SECRET_KEY).unwrap_or_default();
    let is_usable = StoreLocation::postgres(String::from_utf8_lossy(&url.0).trim()).is_some();
    ensure!(
        is_usable,
        "the Secret {name} needs the key {SECRET_KEY}, with a URL such as postgres://USER:PASSWORD@HOST/DATABASE"
    );
    Ok(())
}

/// Replaces, adds or removes the element of this name in one of the object's lists.
fn set_named(object: &mut Value, list: &str, name: &str, element: Option<Value>) {
    let mut all = elements(object, &format!("/{list}")).to_vec();
    let place = all.iter().position(|it| it["name"] == name).map_or(all.len()..all.len(), |index| index..index + 1);
    all.splice(place, element);
    object[list] = if all.is_empty() { Value::Null } else { all.into() };
}
