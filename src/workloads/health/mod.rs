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

use serde_json::Value;

pub use self::status::{Health, HealthStatus, Readiness};
use super::fields::UNREADABLE;
use super::group_kind::GroupKind;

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
