//! A resource type, with its names and its URL paths.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;

use super::error::ReadError;
use crate::api::path::{ResourcePath, type_name};
use crate::query::{HealthCheck, HealthRules};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::health::{Health, HealthStatus, NO_STATUS_REASON};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResourceType {
    pub group: String,
    pub version: String,
    pub plural: String,
    pub kind: String,
    pub namespaced: bool,
    #[serde(skip)]
    pub(super) is_watchable: bool,
    #[serde(skip)]
    pub(super) singular: String,
    #[serde(skip)]
    pub(super) short_names: Vec<String>,
    #[serde(skip)]
    pub(super) categories: Vec<String>,
    #[serde(skip)]
    pub(super) health: HealthCheck,
    /// The past moment as of which its objects are judged.
    #[serde(skip)]
    pub(super) at: Option<Timestamp>,
}

impl ResourceType {
    /// A namespaced `v1` type that every cluster serves.
    pub(super) fn built_in(group: &str, plural: &str, kind: &str) -> Self {
        let [group, version, plural, kind] = [group, "v1", plural, kind].map(str::to_owned);
        let singular = kind.to_lowercase();
        let short_names = Vec::new();
        let categories = Vec::new();
        Self {
            group,
            version,
            plural,
            singular,
            kind,
            namespaced: true,
            is_watchable: true,
            short_names,
            categories,
            health: HealthCheck::default(),
            at: None,
        }
    }

    pub(super) fn with_health_rules(mut self, rules: &HealthRules, has_status: bool) -> Self {
        self.health = HealthCheck::new(rules, self.group_kind(), has_status);
        self
    }

    pub(super) fn at(self, at: Option<Timestamp>) -> Self {
        Self { at, ..self }
    }

    pub(super) fn assess(&self, object: &Value) -> HealthStatus {
        let Some(at) = self.at else { return self.health.assess(self.group_kind(), object) };
        HealthStatus { valid_until: None, ..self.health.assess_at(self.group_kind(), object, at) }
    }

    /// An object with no status, such as an Event, is `Healthy` only for want of anything to judge.
    pub(super) fn has_health(&self, object: &Value) -> bool {
        self.assess(object) != Health::Healthy.with_reason(NO_STATUS_REASON)
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind { group: &self.group, kind: &self.kind }
    }

    /// As in `deployments.apps`.
    pub fn name(&self) -> String {
        type_name(&self.group, &self.plural)
    }

    /// As in `deployment.apps/web`.
    pub fn object_name(&self, name: &str) -> String {
        format!("{}/{name}", type_name(&self.group, &self.kind.to_lowercase()))
    }

    /// Whether the fleet view merges the members' objects of one name into one.
    pub(super) fn is_merged_by_name(&self) -> bool {
        ["namespaces", "customresourcedefinitions.apiextensions.k8s.io"].contains(&self.name().as_str())
    }

    /// The path under `root` of a collection, or of one object if `name` is set. An empty namespace means all.
    pub fn path(&self, root: &str, namespace: &str, name: &str) -> Result<String, ReadError> {
        let scope = if self.namespaced && !namespace.is_empty() { ["namespaces", namespace] } else { ["", ""] };
        let api = if self.group.is_empty() { "api" } else { "apis" };
        let mut path = root.to_owned();
        for segment in [api, &self.group, &self.version, scope[0], scope[1], &self.plural, name] {
            if segment == "." || segment == ".." || segment.contains(['/', '%']) {
                return Err(ReadError::InvalidName(segment.to_owned()));
            } else if !segment.is_empty() {
                path = format!("{path}/{}", utf8_percent_encode(segment, SEGMENT));
            }
        }
        Ok(path)
    }

    /// As the parser of queries takes it.
    pub(super) fn resource_path(&self) -> ResourcePath {
        let [group, version, resource] = [&self.group, &self.version, &self.plural].map(String::clone);
        ResourcePath { group, version, resource, ..ResourcePath::default() }
    }

    /// By any of its names, with or without its group.
    pub(super) fn is_called(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let name = text.split('.').next().unwrap_or_default();
        self.long_names().iter().chain(&self.short_names).any(|own| !own.is_empty() && own == name)
    }

    pub(super) fn long_names(&self) -> [String; 3] {
        [self.plural.clone(), self.singular.clone(), self.kind.to_lowercase()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        let pods = ResourceType::built_in("", "pods", "Pod");
        assert_eq!(pods.path("", "a?b", "c#@east").unwrap(), "/api/v1/namespaces/a%3Fb/pods/c%23@east");
        assert!(pods.path("", "..", "").is_err() && pods.path("", "shop", "web/log").is_err());
    }
}
