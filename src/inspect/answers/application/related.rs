//! The objects that an object names.

use serde::Serialize;
use serde_json::Value;

use crate::inspect::resource_type::ResourceType;
use crate::query::{ReferenceFields, Work};
use crate::workloads::fields::Fields;

const CONTROLLERS: [(&str, &str); 5] = [
    ("CronJob", "cronjobs.batch"),
    ("DaemonSet", "daemonsets.apps"),
    ("Deployment", "deployments.apps"),
    ("Job", "jobs.batch"),
    ("StatefulSet", "statefulsets.apps"),
];
/// Every pod mounts it.
const ROOT_CERTIFICATE: &str = "kube-root-ca.crt";

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RelatedObject {
    #[serde(rename = "type")]
    resource: &'static str,
    name: String,
}

/// Its ConfigMaps, and the workload that it belongs to.
pub fn of(resource: &ResourceType, object: &Value) -> Vec<RelatedObject> {
    let config_maps = named_by(resource, object, "ConfigMap").into_iter().filter(|name| name != ROOT_CERTIFICATE);
    let mut related: Vec<_> = config_maps.map(|name| RelatedObject { resource: "configmaps", name }).collect();

    let hash = format!("-{}", object.text("/metadata/labels/pod-template-hash"));
    for (kind, name) in owners(object) {
        // A Deployment names each ReplicaSet after itself and the hash that its pods have as a label.
        let deployment = name.strip_suffix(&hash).filter(|_| kind == "ReplicaSet" && hash.len() > 1);
        let kind = if deployment.is_some() { "Deployment" } else { &kind };
        let controller = CONTROLLERS.into_iter().find(|(known, _)| *known == kind);
        let name = deployment.unwrap_or(&name).to_owned();
        related.extend(controller.map(|(_, resource)| RelatedObject { resource, name }));
    }
    related
}

/// Each as a kind and a real name.
pub fn owners(object: &Value) -> Vec<(String, String)> {
    let references = object.list("/metadata/ownerReferences").unwrap_or_default();
    references.iter().map(|owner| (owner.text("/kind").to_owned(), real_name(object, owner.text("/name")))).collect()
}

/// The real names of the objects of this kind, in its own namespace, that it refers to.
pub fn named_by(resource: &ResourceType, object: &Value, kind: &str) -> Vec<String> {
    let namespace = object.text("/metadata/namespace");
    let mut names = Vec::new();
    let fields = ReferenceFields::of(&resource.resource_path());
    // With no limit on its work, this cannot fail.
    let _ = fields.any_referent(object.to_string().as_bytes(), &Work::unlimited(), &mut |referent| {
        if referent.kind == kind && referent.namespace.as_deref().is_none_or(|named| named == namespace) {
            names.push(real_name(object, &referent.name));
        }
        Ok(false)
    });
    names
}

/// The name in one of the object's references, less the `@CLUSTER` that the fleet view adds.
pub fn real_name(object: &Value, name: &str) -> String {
    name.strip_suffix(&format!("@{}", object.cluster())).unwrap_or(name).to_owned()
}
