//! Reads the rules of a role, and the subjects of its bindings.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::Deserialize;
use serde_json::Value;

use super::objects::Subject;
use crate::admin::client::{elements, text};

pub fn rules_of(rules: &Value) -> Vec<PolicyRule> {
    Vec::deserialize(rules).unwrap_or_default()
}

/// Whom those of `bindings` that refer to this role name.
pub fn subjects_of(role: &str, bindings: &[Value]) -> BTreeSet<Subject> {
    let of_role = bindings.iter().filter(|binding| binding["roleRef"]["name"] == role);
    let subject = |entry: &Value| {
        let name = match entry["namespace"].as_str() {
            Some(namespace) => format!("{namespace}/{}", text(entry, "/name")),
            None => text(entry, "/name").to_owned(),
        };
        Subject { kind: text(entry, "/kind").to_owned(), name }
    };
    of_role.flat_map(|binding| elements(binding, "/subjects")).map(subject).collect()
}
