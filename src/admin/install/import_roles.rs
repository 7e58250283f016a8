//! The roles and bindings on the hub that `--import` needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use serde_json::{Value, json};

use crate::admin::client::{ApiClient, ApiError, display_name};
use crate::admin::rbac::{RBAC, list_rbac};
use crate::api::verbs::READ_VERBS;
use crate::sources::import::{Import, ImportSource};
use crate::workloads::fields::Fields;

const SELECTOR: &str = "app.kubernetes.io/name=kubefan,app.kubernetes.io/component=import";
const NAME_PREFIX: &str = "kubefan-import-";

pub fn required_for(import: &Import, own_namespace: &str) -> anyhow::Result<Vec<Value>> {
    let mut needs = import.source.needs()?;
    needs.namespaced.insert(String::new(), "secrets".to_owned());

    let mut objects = Vec::new();
    if !needs.cluster_scoped.is_empty() {
        objects.extend(role_and_binding(import.source, None, &read_rules(&needs.cluster_scoped), own_namespace));
    }
    for namespace in &import.namespaces {
        objects.extend(role_and_binding(import.source, Some(namespace), &read_rules(&needs.namespaced), own_namespace));
    }
    Ok(objects)
}

fn read_rules(resources: &BTreeMap<String, String>) -> Vec<Value> {
    let rule = |(group, resource)| json!({"apiGroups": [group], "resources": [resource], "verbs": READ_VERBS});
    resources.iter().map(rule).collect()
}

/// The name of each of a source's roles and bindings.
pub fn name_for(source: ImportSource) -> String {
    format!("{NAME_PREFIX}{}", source.name())
}

fn role_and_binding(source: ImportSource, namespace: Option<&str>, rules: &[Value], own_namespace: &str) -> [Value; 2] {
    let name = name_for(source);
    let labels = json!({"app.kubernetes.io/name": "kubefan", "app.kubernetes.io/component": "import"});
    let (kind, metadata) = match namespace {
        Some(namespace) => ("Role", json!({"name": name, "namespace": namespace, "labels": labels})),
        None => ("ClusterRole", json!({"name": name, "labels": labels})),
    };

    [
        json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": RBAC,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": "kubefan", "namespace": own_namespace}],
        }),
    ]
}

/// The roles and bindings that earlier installations created, bindings first.
pub async fn list_existing(hub: &ApiClient) -> Result<Vec<Value>, ApiError> {
    list_rbac(hub, SELECTOR).await
}

/// The imports that these roles and bindings were made for.
pub fn imports_of(objects: &[Value]) -> anyhow::Result<Vec<Import>> {
    let mut namespaces = BTreeMap::<ImportSource, BTreeSet<String>>::new();
    for object in objects {
        let Some(namespace) = object["metadata"]["namespace"].as_str() else { continue };
        let source = object.text("/metadata/name").trim_start_matches(NAME_PREFIX);
        let import = format!("{source}={namespace}").parse::<Import>();
        let import = import.with_context(|| format!("cannot tell which import {} is for", display_name(object)))?;
        namespaces.entry(import.source).or_default().extend(import.namespaces);
    }
    Ok(namespaces.into_iter().map(|(source, namespaces)| Import { source, namespaces }).collect())
}
