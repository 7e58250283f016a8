//! A grant, and the RBAC rule that stores it on the hub.
//!
//! The rule is on a resource that the hub does not serve, so it allows nothing there. Each of its names is a whole grant,
//! `FLEET/NAMESPACE/ROLE`, so RBAC cannot add parts of two grants together. The name `FLEET` alone lets the subject know
//! that fleet's members.

use std::collections::BTreeSet;
use std::fmt;

use k8s_openapi::api::rbac::v1::PolicyRule;

use super::names::is_dns_label;
use super::review::{AccessSpec, ResourceAttributes};

/// Not the proxy's group, in which a wildcard that someone wrote by hand would then stand for every grant.
const GROUP: &str = "grant.kubefan.io";
const RESOURCE: &str = "fleetgrants";
/// Not a read verb, so that a role that reads every type of the hub holds no grant.
const VERB: &str = "use";
const ALL_NAMESPACES: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub fleet: String,
    /// `None` for all namespaces, and nodes.
    pub namespace: Option<String>,
    /// The hub's ClusterRole whose reads are granted.
    pub role: String,
}

impl Grant {
    pub fn in_rules(rules: &[PolicyRule]) -> impl Iterator<Item = Self> {
        let names =
            rules.iter().filter(|rule| is_grant_rule(rule)).flat_map(|rule| rule.resource_names.iter().flatten());
        names.filter_map(|name| Self::parse(name))
    }

    /// The rule that gives all of these.
    pub fn rule(grants: &[Self]) -> PolicyRule {
        let names: BTreeSet<_> = grants.iter().flat_map(|grant| [grant.fleet.clone(), grant.name()]).collect();
        PolicyRule {
            api_groups: Some(vec![GROUP.to_owned()]),
            resources: Some(vec![RESOURCE.to_owned()]),
            resource_names: Some(names.into_iter().collect()),
            verbs: vec![VERB.to_owned()],
            non_resource_urls: None,
        }
    }

    /// What the hub allows those who hold this grant.
    pub fn access(&self) -> AccessSpec {
        access_to(self.name())
    }

    /// What the hub allows those who hold any grant on the fleet.
    pub fn fleet_access(fleet: &str) -> AccessSpec {
        access_to(fleet.to_owned())
    }

    fn name(&self) -> String {
        format!("{}/{}/{}", self.fleet, self.namespace.as_deref().unwrap_or(ALL_NAMESPACES), self.role)
    }

    fn parse(name: &str) -> Option<Self> {
        let [fleet, namespace, role] = *name.split('/').collect::<Vec<_>>() else { return None };
        let namespace = Some(namespace).filter(|namespace| *namespace != ALL_NAMESPACES);
        let is_valid = is_dns_label(fleet) && namespace.is_none_or(is_dns_label) && !role.is_empty();
        is_valid.then(|| Self {
            fleet: fleet.to_owned(),
            namespace: namespace.map(str::to_owned),
            role: role.to_owned(),
        })
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fleet, namespace, role } = self;
        match namespace {
            Some(namespace) => {
                write!(out, "the types of the role {role} in the namespace {namespace} of the fleet {fleet}")
            }
            None => write!(out, "nodes, and the types of the role {role} in every namespace, of the fleet {fleet}"),
        }
    }
}

fn is_grant_rule(rule: &PolicyRule) -> bool {
    let has_group = rule.api_groups.iter().flatten().any(|group| group == GROUP);
    let has_resource = rule.resources.iter().flatten().any(|resource| resource == RESOURCE);
    has_group && has_resource && rule.verbs.iter().any(|verb| verb == VERB)
}

fn access_to(name: String) -> AccessSpec {
    let attributes = ResourceAttributes {
        verb: VERB.to_owned(),
        group: GROUP.to_owned(),
        resource: RESOURCE.to_owned(),
        name,
        ..ResourceAttributes::default()
    };
    attributes.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn grants_are_read_back_from_their_rule_and_a_malformed_name_gives_none() {
        let grants = [
            Grant { fleet: "prod".into(), namespace: None, role: "system:metrics".into() },
            Grant { fleet: "prod".into(), namespace: Some("shop".into()), role: "view".into() },
        ];
        let mut rule = Grant::rule(&grants);
        let stored = json!({
            "apiGroups": ["grant.kubefan.io"],
            "resources": ["fleetgrants"],
            "resourceNames": ["prod", "prod/*/system:metrics", "prod/shop/view"],
            "verbs": ["use"],
        });
        assert_eq!(json!(rule), stored);

        let malformed = ["prod//view", "*/shop/view", "prod/shop/", "prod/shop", "prod/shop/view/x", "prod/Shop/view"];
        rule.resource_names.get_or_insert_default().extend(malformed.map(str::to_owned));
        assert_eq!(Grant::in_rules(&[rule]).collect::<Vec<_>>(), grants);
    }
}
