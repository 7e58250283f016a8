//! Removes the fields that API servers, controllers and the fleet view set, leaving what the author wrote.

use serde_json::Value;

use super::env;
use super::suffixes::remove_suffixes;
use crate::api::names;
use crate::workloads::fields::Fields;
use crate::workloads::group_kind::GroupKind;

/// Prefixes of the keys of generated labels and annotations.
const GENERATED_KEY_PREFIXES: [&str; 17] = [
    names::CLUSTER_LABEL,
    names::NAME_ANNOTATION,
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/",
    "control-plane.alpha.kubernetes.io/leader",
    "controller-revision-hash",
    "controller-uid",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/service-account.uid",
    "pod-template-",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
];

/// Paths, in which `*` stands for each element of a list.
fn assigned_fields(group_kind: GroupKind) -> &'static [&'static str] {
    match (group_kind.group, group_kind.kind) {
        ("", "Service") => &["spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort", "spec.ports.*.nodePort"],
        ("", "Pod") => &["spec.nodeName"],
        ("", "PersistentVolumeClaim") => &["spec.volumeName"],
        ("", "PersistentVolume") => &["spec.claimRef.uid", "spec.claimRef.resourceVersion"],
        ("", "ServiceAccount") => &["secrets"],
        ("", "Node") => &["spec.podCIDR", "spec.podCIDRs", "spec.providerID"],
        _ => &[],
    }
}

pub fn normalize(group_kind: GroupKind, object: &Value) -> Value {
    let mut normalized = object.clone();
    let Some(fields) = normalized.as_object_mut() else { return normalized };
    fields.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| key == "labels" || key == "annotations");
    }

    for path in assigned_fields(group_kind) {
        remove(&mut normalized, path);
    }
    // The author sets `None`; the API server assigns any other value.
    if (group_kind.group, group_kind.kind) == ("", "Service") && object["spec"]["clusterIP"] != "None" {
        remove(&mut normalized, "spec.clusterIP");
    }
    remove_generated(&mut normalized, "");
    remove_suffixes(group_kind, &mut normalized, object.cluster());
    normalized
}

fn remove(value: &mut Value, path: &str) {
    match (value, path.split_once('.')) {
        (Value::Array(elements), Some(("*", rest))) => elements.iter_mut().for_each(|element| remove(element, rest)),
        (Value::Object(fields), Some((key, rest))) => fields.get_mut(key).into_iter().for_each(|it| remove(it, rest)),
        (Value::Object(fields), None) => _ = fields.remove(path),
        _ => {}
    }
}

/// `key` is the field that holds `value`.
fn remove_generated(value: &mut Value, key: &str) {
    match value {
        Value::Object(fields) => {
            if matches!(key, "labels" | "annotations" | "matchLabels" | "selector") {
                fields.retain(|key, _| !GENERATED_KEY_PREFIXES.iter().any(|generated| key.starts_with(generated)));
            }
            fields.iter_mut().for_each(|(key, value)| remove_generated(value, key));
            // Confining a selector to its cluster may have added this.
            fields.retain(|key, value| key != "matchLabels" || value.as_object().is_none_or(|it| !it.is_empty()));
        }
        Value::Array(elements) => {
            if matches!(key, "volumes" | "volumeMounts") {
                elements.retain(|element| !element.text("/name").starts_with("kube-api-access-"));
            }
            if key == "env" {
                env::remove_overridden(elements);
            }
            elements.iter_mut().for_each(|element| remove_generated(element, ""));
        }
        _ => {}
    }
}
