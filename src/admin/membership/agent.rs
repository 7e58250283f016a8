//! The objects that run an agent on its member, besides its account.

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::account::Account;
use crate::api::digest::sha256_hex;
use crate::client::Sensitive;

const DEPLOYMENT: &str = include_str!("../../../deploy/agent.yaml");

/// A Secret with the agent's `kubeconfig` for the hub, and its Deployment. Both have the account's name.
pub fn manifests(account: &Account, member: &str, image: &str, kubeconfig: &Sensitive) -> anyhow::Result<[Value; 2]> {
    let metadata = json!({"name": account.name, "namespace": account.namespace, "labels": account.labels()});
    let data = json!({"kubeconfig": BASE64.encode(kubeconfig.expose())});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "Opaque", "data": data});

    let mut deployment: Value = serde_saphyr::from_str(DEPLOYMENT).context("a built-in manifest is malformed")?;
    deployment["metadata"] = metadata;
    deployment["spec"]["selector"] = json!({"matchLabels": account.labels()});
    let pod = &mut deployment["spec"]["template"];

    // The agent reads its kubeconfig once, so a new one must replace the pods.
    let annotations = json!({"kubefan.io/kubeconfig-digest": sha256_hex(kubeconfig.expose(), 8)});
    pod["metadata"] = json!({"labels": account.labels(), "annotations": annotations});
    pod["spec"]["serviceAccountName"] = json!(account.name);
    pod["spec"]["volumes"][0]["secret"]["secretName"] = json!(account.name);
    pod["spec"]["containers"][0]["image"] = json!(image);
    pod["spec"]["containers"][0]["args"][1] = json!(format!("--name={member}"));
    Ok([secret, deployment])
}
