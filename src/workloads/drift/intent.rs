//! An object as its author wrote it: without what servers, controllers and the fleet view set by themselves.

use serde_json::Value;

use crate::api::names;
use crate::workloads::Kind;
use crate::workloads::fields::Fields;

/// Labels and annotations, by the start of their keys.
const GENERATED_KEYS: [&str; 17] = [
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
fn assigned_fields(kind: Kind) -> &'static [&'static str] {
    match (kind.group, kind.name) {
        ("", "Service") => &["spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort", "spec.ports.*.nodePort"],
        ("", "Pod") => &["spec.nodeName"],
        ("", "PersistentVolumeClaim") => &["spec.volumeName"],
        ("", "PersistentVolume") => &["spec.claimRef.uid", "spec.claimRef.resourceVersion"],
        ("", "ServiceAccount") => &["secrets"],
        ("", "Node") => &["spec.podCIDR", "spec.podCIDRs", "spec.providerID"],
        _ => &[],
    }
}

pub fn of(kind: Kind, object: &Value) -> Value {
    let mut intent = object.clone();
    let Some(fields) = intent.as_object_mut() else { return intent };
    fields.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| key == "labels" || key == "annotations");
    }
    for path in assigned_fields(kind) {
        remove(&mut intent, path);
    }
    // Being headless is a choice; an address is not.
    if (kind.group, kind.name) == ("", "Service") && object["spec"]["clusterIP"] != "None" {
        remove(&mut intent, "spec.clusterIP");
    }
    clean(&mut intent, "", &format!("@{}", object.cluster()));
    intent
}

fn remove(value: &mut Value, path: &str) {
    match (value, path.split_once('.')) {
        (Value::Array(elements), Some(("*", rest))) => elements.iter_mut().for_each(|element| remove(element, rest)),
        (Value::Object(fields), Some((key, rest))) => fields.get_mut(key).into_iter().for_each(|it| remove(it, rest)),
        (Value::Object(fields), None) => _ = fields.remove(path),
        _ => {}
    }
}

/// `key` is the one under which `value` is kept, and `suffix` what the fleet view adds to references.
fn clean(value: &mut Value, key: &str, suffix: &str) {
    match value {
        Value::Object(fields) => {
            if matches!(key, "labels" | "annotations" | "matchLabels" | "selector") {
                fields.retain(|key, _| !GENERATED_KEYS.iter().any(|generated| key.starts_with(generated)));
            }
            fields.iter_mut().for_each(|(key, value)| clean(value, key, suffix));
        }
        Value::Array(elements) => {
            if matches!(key, "volumes" | "volumeMounts") {
                elements.retain(|element| !element.text("/name").starts_with("kube-api-access-"));
            }
            elements.iter_mut().for_each(|element| clean(element, "", suffix));
        }
        Value::String(name) if matches!(key, "name" | "claimName" | "nodeName") && name.ends_with(suffix) => {
            name.truncate(name.len() - suffix.len());
        }
        _ => {}
    }
}
