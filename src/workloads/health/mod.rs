//! Assesses an object's health, with rules for each well-known kind.

mod conditions;
mod jobs;
mod network;
mod pods;
mod rollouts;
mod status;
mod storage;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use self::status::{Health, HealthStatus, Readiness};
use super::fields::UNREADABLE;
use super::group_kind::GroupKind;
use crate::api::json_parts::{any_field, exact};

/// The large parts of a spec on which no `Health` depends, as long as they begin as they should.
const NEEDLESS_IN_SPEC: [(&str, u8); 7] = [
    ("template", b'{'),
    ("jobTemplate", b'{'),
    ("affinity", b'{'),
    ("containers", b'['),
    ("initContainers", b'['),
    ("volumes", b'['),
    ("tolerations", b'['),
];

/// Parses only the parts that the rules read.
pub fn assess_json(group_kind: GroupKind, json: &[u8]) -> Health {
    let mut object = Map::new();
    let mut metadata = Map::new();
    let mut spec = Map::new();
    // Each returns true if the value is nested too deeply.
    let fails_to_copy = |into: &mut Map<String, Value>, key: &[u8], value: &[u8]| {
        let value = exact(value).and_then(|value| serde_json::from_slice(value).ok());
        value.map(|value| into.insert(String::from_utf8_lossy(key).into_owned(), value)).is_none()
    };

    let is_unreadable = any_field(json, |key, value| match key {
        b"spec" if value.trim_ascii_start().starts_with(b"{") => any_field(value, |key, value| {
            let is_needless =
                NEEDLESS_IN_SPEC.iter().any(|(name, opener)| name.as_bytes() == key && value.first() == Some(opener));
            !is_needless && fails_to_copy(&mut spec, key, value)
        }),
        b"spec" | b"status" => fails_to_copy(&mut object, key, value),
        b"metadata" => any_field(value, |key, value| {
            matches!(key, b"generation" | b"deletionTimestamp") && fails_to_copy(&mut metadata, key, value)
        }),
        _ => false,
    });

    object.insert("metadata".to_owned(), metadata.into());
    object.entry("spec").or_insert(spec.into());
    if is_unreadable { Health::Unknown } else { assess(group_kind, &object.into()).health }
}

pub fn assess(group_kind: GroupKind, object: &Value) -> HealthStatus {
    if let Some(cause) = object[UNREADABLE].as_str() {
        return Health::Unknown.with_reason(format!("malformed: {cause}"));
    }
    let result = match (group_kind.group, group_kind.kind) {
        ("apps", "Deployment") => rollouts::deployment(object),
        ("apps", "StatefulSet") => rollouts::stateful_set(object),
        ("apps", "DaemonSet") => rollouts::daemon_set(object),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => rollouts::replica_set(object),
        ("batch", "Job") => jobs::job(object),
        ("batch", "CronJob") => jobs::cron_job(object),
        ("", "Pod") => pods::pod(object),
        ("", "Service") => network::service(object),
        ("networking.k8s.io", "Ingress") => network::ingress(object),
        ("", "PersistentVolume") => storage::volume(object),
        ("", "PersistentVolumeClaim") => storage::claim(object),
        _ => conditions::generic(object),
    };

    match result {
        Err(error) => Health::Unknown.with_reason(format!("malformed: {error}")),
        Ok(status) if object["metadata"]["deletionTimestamp"].is_string() => {
            HealthStatus { readiness: status.readiness, ..Health::Progressing.with_reason("being deleted") }
        }
        Ok(status) => status,
    }
}
