//! The grants in the hub's ClusterRoles, each with the rules of the role that it names. The hub says who holds them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use arc_swap::ArcSwap;
use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use kube::Api;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use tokio::sync::oneshot;

use crate::api::grant::Grant;
use crate::api::rbac::rules_allow;
use crate::api::review::ResourceAttributes;
use crate::api::verbs::READ_VERBS;
use crate::sources::informer;

#[derive(Default)]
pub struct HubGrants(ArcSwap<GrantIndex>);

#[derive(Default)]
pub(super) struct GrantIndex {
    by_fleet: BTreeMap<String, Vec<ResolvedGrant>>,
    /// The hub refuses to list its ClusterRoles, so a role may have lost rules since they were read.
    pub is_outdated: bool,
}

struct ResolvedGrant {
    grant: Grant,
    /// `None` if the hub has no such role.
    rules: Option<Arc<[PolicyRule]>>,
}

impl HubGrants {
    /// The receiver fires once the grants are known.
    pub fn watch(hub: kube::Client) -> (Arc<Self>, oneshot::Receiver<()>) {
        let grants = Arc::new(Self::default());
        let published = grants.clone();
        let publish = move |roles: Vec<&DeserializeGuard<ClusterRole>>, error: Option<&str>| {
            let roles: Vec<_> = roles.into_iter().filter_map(|role| role.0.as_ref().ok()).collect();
            published.0.store(Arc::new(GrantIndex { by_fleet: resolve(&roles), is_outdated: error.is_some() }));
        };
        (grants, informer::spawn_with_error(Api::all(hub), watcher::Config::default(), publish))
    }

    pub(super) fn current(&self) -> Arc<GrantIndex> {
        self.0.load_full()
    }
}

impl GrantIndex {
    pub fn has_fleet(&self, fleet: &str) -> bool {
        self.by_fleet.contains_key(fleet)
    }

    /// The grants on the fleet that give this read.
    pub fn giving(&self, fleet: &str, read: &ResourceAttributes) -> impl Iterator<Item = &Grant> {
        let on_fleet = self.by_fleet.get(fleet).into_iter().flatten();
        on_fleet.filter(|resolved| resolved.gives(read)).map(|resolved| &resolved.grant)
    }
}

impl ResolvedGrant {
    fn gives(&self, read: &ResourceAttributes) -> bool {
        let Some(rules) = self.rules.as_ref().filter(|_| READ_VERBS.contains(&read.verb.as_str())) else {
            return false;
        };
        match &self.grant.namespace {
            Some(namespace) => *namespace == read.namespace && rules_allow(rules, read),
            // `capacity` needs nodes, and `view` lacks them.
            None => is_of_nodes(read) || rules_allow(rules, read),
        }
    }
}

fn is_of_nodes(read: &ResourceAttributes) -> bool {
    read.group.is_empty() && read.resource == "nodes" && read.subresource.is_empty()
}

fn resolve(roles: &[&ClusterRole]) -> BTreeMap<String, Vec<ResolvedGrant>> {
    let grants: BTreeSet<Grant> = roles.iter().flat_map(|role| Grant::in_rules(rules_of(role))).collect();
    let named: BTreeSet<&str> = grants.iter().map(|grant| grant.role.as_str()).collect();

    let mut rules_by_role: HashMap<&str, Arc<[PolicyRule]>> = HashMap::new();
    for role in roles {
        if let Some(name) = role.metadata.name.as_deref().filter(|name| named.contains(name)) {
            rules_by_role.insert(name, rules_of(role).into());
        }
    }

    let mut by_fleet: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for grant in grants {
        let rules = rules_by_role.get(grant.role.as_str()).cloned();
        by_fleet.entry(grant.fleet.clone()).or_default().push(ResolvedGrant { grant, rules });
    }
    by_fleet
}

fn rules_of(role: &ClusterRole) -> &[PolicyRule] {
    role.rules.as_deref().unwrap_or_default()
}
