//! The two objects of a grant: a ClusterRole and its binding.

use std::collections::BTreeSet;
use std::fmt;

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admin::client::elements;
use crate::admin::rbac::RBAC;
use crate::api::digest::sha256_hex;
use crate::api::grant::Grant;
use crate::api::names::{MIRROR_GROUP, PROXY_GROUP};
use crate::api::verbs::READ_VERBS;
use crate::workloads::fields::Fields;

pub const SELECTOR: &str = "app.kubernetes.io/name=kubefan,app.kubernetes.io/component=grant";
const FLEET_LABEL: &str = "kubefan.io/fleet";
const NAMESPACE_LABEL: &str = "kubefan.io/namespace";
/// Holds a hash, since most users' names are no label values.
const SUBJECT_LABEL: &str = "kubefan.io/subject";
const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
const HASH_BYTES: usize = 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// `User` or `Group`. A binding that was edited may also name a `ServiceAccount`.
    pub kind: String,
    pub name: String,
}

impl Subject {
    /// `--revoke` finds grants by this value, so it may never change.
    fn id(&self) -> String {
        sha256_hex(format!("{}/{}", self.kind, self.name), HASH_BYTES)
    }

    /// Selects the objects of all its grants.
    pub fn selector(&self) -> String {
        format!("{SELECTOR},{SUBJECT_LABEL}={}", self.id())
    }

    /// A grant shares no object with another, so that revoking it needs no count of who else uses one.
    pub fn objects_for(&self, grant: &Grant) -> [Value; 2] {
        let fleet = &grant.fleet;
        let mut labels = json!({
            "app.kubernetes.io/name": "kubefan",
            "app.kubernetes.io/component": "grant",
            FLEET_LABEL: fleet,
            SUBJECT_LABEL: self.id(),
        });

        if let Some(namespace) = &grant.namespace {
            labels[NAMESPACE_LABEL] = json!(namespace);
        }
        let id = sha256_hex(format!("{}/{}", self.id(), grant.namespace.as_deref().unwrap_or_default()), HASH_BYTES);
        let name = format!("kubefan-grant-{fleet}-{id}");
        let metadata = json!({"name": name, "labels": labels});

        // The first two rules only let a request through the hub. A write also needs the rights of its member's URL.
        let rules = json!([
            {
                "apiGroups": [PROXY_GROUP],
                "resources": ["fleets/proxy"],
                "resourceNames": [fleet],
                "verbs": ["get", "create", "update", "patch", "delete"],
            },
            {"apiGroups": [MIRROR_GROUP], "resources": ["*"], "verbs": READ_VERBS},
            Grant::rule(std::slice::from_ref(grant)),
        ]);

        let role = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules});
        let binding = json!({
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": name},
            "subjects": [{"apiGroup": RBAC_GROUP, "kind": self.kind, "name": self.name}],
        });
        [role, binding]
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:?}", self.kind, self.name)
    }
}

/// What one grant is of. A subject has at most one grant of each.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub fleet: String,
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
}

impl Target {
    /// The target of the grant that an object belongs to.
    pub fn of(object: &Value) -> Self {
        let label = |key: &str| object["metadata"]["labels"][key].as_str().map(str::to_owned);
        Self { fleet: label(FLEET_LABEL).unwrap_or_default(), namespace: label(NAMESPACE_LABEL) }
    }

    pub fn with_role(&self, role: &str) -> Grant {
        Grant { fleet: self.fleet.clone(), namespace: self.namespace.clone(), role: role.to_owned() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(out, "the namespace {namespace} of the fleet {}", self.fleet),
            None => write!(out, "the fleet {}", self.fleet),
        }
    }
}

/// The same for all the objects of one subject's grants.
pub(super) fn subject_id(object: &Value) -> &str {
    object["metadata"]["labels"][SUBJECT_LABEL].as_str().unwrap_or_default()
}

pub fn rules_of(rules: &Value) -> Vec<PolicyRule> {
    Vec::deserialize(rules).unwrap_or_default()
}

/// Whom those of `bindings` that refer to this role name.
pub fn subjects_of(role: &str, bindings: &[Value]) -> BTreeSet<Subject> {
    let of_role = bindings.iter().filter(|binding| binding["roleRef"]["name"] == role);
    let subject = |entry: &Value| {
        let name = match entry["namespace"].as_str() {
            Some(namespace) => format!("{namespace}/{}", entry.text("/name")),
            None => entry.text("/name").to_owned(),
        };
        Subject { kind: entry.text("/kind").to_owned(), name }
    };
    of_role.flat_map(|binding| elements(binding, "/subjects")).map(subject).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subjects_id_is_stable_and_tells_a_user_from_a_group() {
        let ids = ["User", "Group"].map(|kind| Subject { kind: kind.into(), name: "shop".into() }.id());
        assert_eq!(ids, ["fc8da21b5ed7f8c2babf", "ed506659f07f4a160af2"]);
    }
}
