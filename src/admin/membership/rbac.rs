//! The RBAC rules of kubefan's account on a member.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use futures::StreamExt;
use serde_json::{Value, json};

use crate::admin::client::{ApiClient, ApiError, elements};
use crate::api::names::{PROXY_GROUP, is_own_group};
use crate::api::verbs::{READ_VERBS, is_readable_subresource};
use crate::workloads::fields::Fields;

const MAX_CONCURRENT_REQUESTS: usize = 16;
const CORE_GROUP: &str = "";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Viewer,
    Impersonate,
}

impl Access {
    pub const ALL: [Self; 2] = [Self::Viewer, Self::Impersonate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Impersonate => "impersonate",
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Granted explicitly, since hardened clusters remove these paths from `system:authenticated`.
fn probe_rule() -> Value {
    let paths = ["/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", "/readyz", "/version", "/version/"];
    json!({"nonResourceURLs": paths, "verbs": ["get"]})
}

pub fn impersonator_rules() -> Vec<Value> {
    vec![
        probe_rule(),
        json!({"apiGroups": [""], "resources": ["users", "groups"], "verbs": ["impersonate"]}),
        // Each key of an extra is a subresource of its own, and RBAC has no `userextras/*`.
        json!({"apiGroups": ["authentication.k8s.io"], "resources": ["*"], "verbs": ["impersonate"]}),
    ]
}

/// An agent tells the hub which cluster it runs in.
pub fn cluster_uid_rule() -> Value {
    json!({"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]})
}

/// All that an agent may do on the hub.
pub fn tunnel_rule(member: &str) -> Value {
    json!({"apiGroups": [PROXY_GROUP], "resources": ["clusters/tunnel"], "resourceNames": [member], "verbs": ["get", "watch"]})
}

/// RBAC cannot leave a type out of a wildcard, so this covers Secrets and nodes/proxy. kubefan itself serves neither.
pub fn all_types_rules() -> Vec<Value> {
    vec![probe_rule(), json!({"apiGroups": ["*"], "resources": ["*"], "verbs": READ_VERBS})]
}

/// What a viewer may read, by API group. Each type is named, since a wildcard would cover Secrets and nodes/proxy.
#[derive(Default)]
pub struct ViewerRules {
    readable: BTreeMap<String, BTreeSet<String>>,
    with_secrets: bool,
    /// The API groups whose discovery failed.
    pub failed_groups: BTreeSet<String>,
}

impl ViewerRules {
    pub async fn discover(member: &ApiClient, with_secrets: bool) -> Result<Self, ApiError> {
        let mut viewer = Self { with_secrets, ..Self::default() };
        viewer.add_listed(CORE_GROUP, &member.get_path("/api/v1").await?);
        let groups = member.get_path("/apis").await?;
        let mut requests = Vec::new();
        for group in elements(&groups, "/groups") {
            let name = group.text("/name");
            // A hub that is its own member lists kubefan's groups too.
            if !is_own_group(name) {
                for version in elements(group, "/versions") {
                    let path = format!("/apis/{name}/{}", version.text("/version"));
                    requests.push(async move { (name, member.get_path(&path).await) });
                }
            }
        }

        let mut responses = futures::stream::iter(requests).buffer_unordered(MAX_CONCURRENT_REQUESTS);
        while let Some((group, response)) = responses.next().await {
            match response {
                Ok(list) => viewer.add_listed(group, &list),
                Err(_) => drop(viewer.failed_groups.insert(group.to_owned())),
            }
        }
        Ok(viewer)
    }

    fn add_listed(&mut self, group: &str, list: &Value) {
        for resource in elements(list, "/resources") {
            if elements(resource, "/verbs").iter().any(|verb| READ_VERBS.iter().any(|read| verb == read)) {
                self.add(group, resource.text("/name"));
            }
        }
    }

    fn add(&mut self, group: &str, resource: &str) {
        let (parent, subresource) = resource.split_once('/').map_or((resource, None), |(it, sub)| (it, Some(sub)));
        let is_read_only = subresource.is_none_or(|it| !it.is_empty() && is_readable_subresource(group, parent, it));
        let is_excluded_secret = group == CORE_GROUP && parent == "secrets" && !self.with_secrets;
        // An extension server writes its own discovery, and must not be able to widen the role with it.
        let exact = !parent.is_empty() && !resource.contains('*') && !group.contains('*');
        if is_read_only && exact && !is_excluded_secret {
            self.readable.entry(group.to_owned()).or_default().insert(resource.to_owned());
        }
    }

    /// Keeps what `role` grants in `groups`, so that a group keeps its rules during a temporary outage.
    pub fn keep(&mut self, role: &Value, groups: &BTreeSet<String>) {
        for (group, resource) in readable_by(role).filter(|(group, _)| groups.contains(*group)) {
            self.add(group, resource);
        }
    }

    /// The types, as in `deployments.apps`, that `role` does not grant.
    pub fn missing_from(&self, role: &Value) -> Vec<String> {
        let granted: BTreeSet<_> = readable_by(role).collect();
        let is_granted = |(group, resource)| {
            [(group, resource), (group, "*"), ("*", resource), ("*", "*")].iter().any(|pair| granted.contains(pair))
        };
        let wanted = self.readable.iter().flat_map(|(group, all)| all.iter().map(move |it| (&**group, &**it)));
        wanted
            .filter(|pair| !pair.1.contains('/') && !is_granted(*pair))
            .map(|(group, resource)| format!("{resource}.{group}").trim_end_matches('.').to_owned())
            .collect()
    }

    pub fn rules(&self) -> Vec<Value> {
        let read = |(group, resources)| json!({"apiGroups": [group], "resources": resources, "verbs": READ_VERBS});
        std::iter::once(probe_rule()).chain(self.readable.iter().map(read)).collect()
    }
}

fn readable_by(role: &Value) -> impl Iterator<Item = (&str, &str)> {
    let texts = |rule, pointer| elements(rule, pointer).iter().filter_map(Value::as_str);
    let lists_all = |rule: &&Value| {
        elements(rule, "/verbs").iter().any(|verb| verb == "list" || verb == "*")
            && elements(rule, "/resourceNames").is_empty()
    };
    elements(role, "/rules").iter().filter(lists_all).flat_map(move |rule| {
        texts(rule, "/apiGroups").flat_map(move |group| texts(rule, "/resources").map(move |it| (group, it)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource_list(names: &[&str]) -> Value {
        json!({"resources": names.iter().map(|name| json!({"name": name, "verbs": ["get"]})).collect::<Vec<_>>()})
    }

    #[test]
    fn a_viewer_gets_no_secret_no_tunnel_and_no_wildcard() {
        let mut viewer = ViewerRules::default();
        viewer.add_listed(
            "",
            &resource_list(&["pods", "pods/log", "pods/exec", "pods/status", "nodes/proxy", "secrets"]),
        );
        viewer
            .add_listed("vm.example", &resource_list(&["*", "*/status", "vms", "vms/log", "vms/scale", "secrets", ""]));
        viewer.add_listed("*", &resource_list(&["secrets"]));
        let role = json!({"rules": viewer.rules()});
        let granted: Vec<_> = readable_by(&role).map(|(group, resource)| format!("{group}:{resource}")).collect();
        assert_eq!(
            granted,
            [":pods", ":pods/log", ":pods/status", "vm.example:secrets", "vm.example:vms", "vm.example:vms/scale"]
        );
    }

    #[test]
    fn only_a_group_whose_discovery_failed_keeps_its_old_rules() {
        let mut old = ViewerRules::default();
        old.add_listed("metrics.k8s.io", &resource_list(&["pods"]));
        old.add_listed("gone.example", &resource_list(&["widgets"]));
        let mut new = ViewerRules::default();
        new.keep(&json!({"rules": old.rules()}), &BTreeSet::from(["metrics.k8s.io".to_owned()]));
        assert_eq!(old.missing_from(&json!({"rules": new.rules()})), ["widgets.gone.example"]);
    }
}
