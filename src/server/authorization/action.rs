//! What a user wants to do on one member, and which grants on the hub that takes.

use crate::api::names::{PROXY_GROUP, VERSION};
use crate::api::request_info::is_tunnel;
use crate::api::review::{AccessSpec, ResourceAttributes};
use crate::api::verbs::READ_VERBS;

#[derive(Clone)]
pub struct Action {
    pub access: AccessSpec,
    pub is_upgrade: bool,
}

impl Action {
    pub fn verb(&self) -> &str {
        let on_objects = self.access.resource_attributes.as_ref().map(|it| it.verb.as_str());
        on_objects.or(self.access.non_resource_attributes.as_ref().map(|it| it.verb.as_str())).unwrap_or_default()
    }

    /// The verb by which the hub authorizes the URL that carries it, which follows from the request's method.
    pub fn proxy_verb(&self) -> &'static str {
        match self.verb() {
            "create" | "post" => "create",
            "update" | "put" => "update",
            "patch" => "patch",
            "delete" | "deletecollection" => "delete",
            _ => "get",
        }
    }

    /// The subresources of `clusters` on which the caller needs `create`. A read needs none.
    pub fn required_grants(&self) -> Vec<&'static str> {
        // `/api/v1/proxy/…` is the legacy form of the subresource.
        let tunnels = self
            .access
            .resource_attributes
            .as_ref()
            .is_some_and(|it| is_tunnel(&it.subresource) || it.resource == "proxy");
        // An Upgrade header must not turn a write into a tunnel, which needs another grant.
        let writes = !tunnels && !READ_VERBS.contains(&self.verb());
        [(tunnels || self.is_upgrade, "connect"), (writes, "write")]
            .into_iter()
            .filter(|(is_needed, _)| *is_needed)
            .map(|(_, grant)| grant)
            .collect()
    }
}

/// A request for a subresource of one `Cluster`, or of all if the name is empty.
pub fn cluster_access(verb: &str, subresource: &str, name: &str) -> AccessSpec {
    own_access(verb, "clusters", subresource, name)
}

/// The right that stands for `clusters/proxy` on whichever clusters are in the fleet.
pub fn members_access(fleet: &str) -> AccessSpec {
    own_access("get", "fleets", "members", fleet)
}

/// The cluster's name, if a right on one of its fleets can stand for this request. It can for reads and self-reviews.
pub fn covered_cluster(access: &AccessSpec) -> Option<&str> {
    let it = access.resource_attributes.as_ref()?;
    let asked = (it.group.as_str(), it.resource.as_str(), it.subresource.as_str(), it.verb.as_str());
    matches!(asked, (PROXY_GROUP, "clusters", "proxy", "get" | "create")).then_some(&it.name)
}

fn own_access(verb: &str, resource: &str, subresource: &str, name: &str) -> AccessSpec {
    ResourceAttributes {
        namespace: String::new(),
        verb: verb.to_owned(),
        group: PROXY_GROUP.to_owned(),
        version: VERSION.to_owned(),
        resource: resource.to_owned(),
        subresource: subresource.to_owned(),
        name: name.to_owned(),
    }
    .into()
}
