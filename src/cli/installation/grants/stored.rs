//! Reads the hub's roles and bindings.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::Deserialize;
use serde_json::{Value, json};

use super::objects::Subject;
use crate::cli::api::{ApiClient, ApiError, elements, text};
use crate::cli::installation::RBAC;

pub struct HubRbac<'a>(pub &'a ApiClient);

impl HubRbac<'_> {
    /// Whole objects of that kind, in all namespaces.
    pub async fn list(&self, kind: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let mut objects = self.0.list(&format!("/apis/{RBAC}/{}s", kind.to_lowercase()), selector).await?;
        for object in objects.iter_mut().filter(|object| object.is_object()) {
            object["apiVersion"] = json!(RBAC);
            object["kind"] = json!(kind);
        }
        Ok(objects)
    }
}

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
