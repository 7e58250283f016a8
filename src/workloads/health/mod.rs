//! Assesses an object's health: a built-in kind's by a rule in code, and any other's by convention.
//!
//! Rules that are data come before both. They are queries, so `query::health` applies them and passes on their result.

mod cluster;
mod conventions;
mod jobs;
mod network;
mod pods;
mod rollouts;
mod scaling;
mod status;
mod storage;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::{Map, Value};

pub use self::status::{Health, HealthStatus, NO_STATUS_REASON, Readiness, describe_condition};
use self::status::{HealthResult, STALE_STATUS_REASON, has_stale_status};
use super::fields::UNREADABLE;
use super::group_kind::{GroupKind, POD};
use crate::api::json_parts::{any_field, exact};

/// The large parts of a spec on which no `Health` depends, as long as they begin as they should.
const NEEDLESS_IN_SPEC: [(&str, u8); 8] = [
    ("template", b'{'),
    ("jobTemplate", b'{'),
    ("affinity", b'{'),
    ("containers", b'['),
    ("initContainers", b'['),
    ("volumes", b'['),
    ("tolerations", b'['),
    ("versions", b'['),
];

/// What an object's health depends on, besides the object.
pub struct Assessment<'a> {
    pub group_kind: GroupKind<'a>,
    /// Whether the kind has a status subresource.
    pub has_status: bool,
    pub now: Timestamp,
    /// What a rule that is data says of the object.
    pub by_rule: Option<HealthStatus>,
}

impl Assessment<'_> {
    /// Parses only the parts that the rules read, so the result's reason and readiness may be wrong.
    pub fn of_json(self, json: &[u8]) -> HealthStatus {
        let object = match self.group_kind == POD {
            true => pods::DECISIVE_FIELDS.cut(json).and_then(|pod| serde_json::from_slice(&pod).ok()),
            false => self.parse_read_parts(json),
        };
        object.map_or_else(|| Health::Unknown.with_reason(""), |object| self.of(&object))
    }

    /// `None` if one of them is nested too deeply.
    fn parse_read_parts(&self, json: &[u8]) -> Option<Value> {
        let mut object = Map::new();
        let mut metadata = Map::new();
        let mut spec = Map::new();
        // Each returns true if the value is nested too deeply.
        let fails_to_copy = |into: &mut Map<String, Value>, key: &[u8], value: &[u8]| {
            let value = exact(value).and_then(|value| serde_json::from_slice(value).ok());
            value.map(|value| into.insert(String::from_utf8_lossy(key).into_owned(), value)).is_none()
        };
        let is_read_in_metadata = |key: &[u8]| match key {
            b"generation" | b"deletionTimestamp" => true,
            b"creationTimestamp" => self.group_kind.group == "apps",
            b"annotations" => self.group_kind.group == "autoscaling",
            _ => false,
        };

        let is_unreadable = any_field(json, |key, value| match key {
            b"spec" if value.trim_ascii_start().starts_with(b"{") => any_field(value, |key, value| {
                let mut needless = NEEDLESS_IN_SPEC.iter();
                let is_needless =
                    needless.any(|(name, opener)| name.as_bytes() == key && value.first() == Some(opener));
                !is_needless && fails_to_copy(&mut spec, key, value)
            }),
            b"spec" | b"status" => fails_to_copy(&mut object, key, value),
            b"metadata" => {
                any_field(value, |key, value| is_read_in_metadata(key) && fails_to_copy(&mut metadata, key, value))
            }
            _ => false,
        });
        if is_unreadable {
            return None;
        }

        object.insert("metadata".to_owned(), metadata.into());
        object.entry("spec").or_insert(spec.into());
        Some(object.into())
    }

    pub fn of(self, object: &Value) -> HealthStatus {
        if let Some(cause) = object[UNREADABLE].as_str() {
            return Health::Unknown.with_reason(format!("malformed: {cause}"));
        }

        let in_code = self.by_kind(object);
        let status = match (self.by_rule, in_code) {
            (Some(by_rule), _) if by_rule.health == Health::Healthy && has_stale_status(object) => {
                Health::Progressing.with_reason(STALE_STATUS_REASON)
            }
            (Some(by_rule), in_code) => HealthStatus { readiness: in_code.ok().and_then(|it| it.readiness), ..by_rule },
            (None, Ok(status)) => status,
            (None, Err(error)) => return Health::Unknown.with_reason(format!("malformed: {error}")),
        };

        // A Namespace's only faults are those of its deletion.
        let is_namespace = (self.group_kind.group, self.group_kind.kind) == ("", "Namespace");
        if object["metadata"]["deletionTimestamp"].is_string() && !(is_namespace && status.health == Health::Degraded) {
            return HealthStatus { readiness: status.readiness, ..Health::Progressing.with_reason("being deleted") };
        }
        status
    }

    fn by_kind(&self, object: &Value) -> HealthResult {
        match (self.group_kind.group, self.group_kind.kind) {
            ("apps", "Deployment") => rollouts::deployment(object),
            ("apps", "StatefulSet") => rollouts::stateful_set(object, self.now),
            ("apps", "DaemonSet") => rollouts::daemon_set(object, self.now),
            ("apps", "ReplicaSet") | ("", "ReplicationController") => rollouts::replica_set(object),
            ("batch", "Job") => jobs::job(object),
            ("batch", "CronJob") => jobs::cron_job(object),
            ("", "Pod") => pods::pod(object, self.now),
            ("", "Service") => network::service(object),
            ("networking.k8s.io", "Ingress") => network::ingress(object),
            ("", "PersistentVolume") => storage::volume(object),
            ("", "PersistentVolumeClaim") => storage::claim(object),
            ("", "Node") => cluster::node(object),
            ("", "Namespace") => cluster::namespace(object),
            ("apiregistration.k8s.io", "APIService") => cluster::api_service(object),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => cluster::custom_resource_definition(object),
            ("autoscaling", "HorizontalPodAutoscaler") => scaling::autoscaler(object),
            ("policy", "PodDisruptionBudget") => scaling::disruption_budget(object),
            _ => conventions::assess(object, self.has_status),
        }
    }
}
