//! The fleet of all members as ordinary resources of the hub: the fleet view under other paths.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Fleets, View};
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::discovery::own;
use crate::api::names::is_own_group;
use crate::api::names::{FLEET_OF_ALL, MIRROR_GROUP};
use crate::api::path::ResourcePath;
use crate::api::path::type_name;
use crate::api::reply::Reply;
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::members::distinct_catalogs;
use crate::server::auth::Pass;

/// A type that the mirror stands for.
struct Original<'a> {
    group: &'a str,
    version: &'a str,
    resource: &'a Resource,
}

/// The catalogs that the mirror's types come from.
struct Sources<'a> {
    hub: Option<Arc<Catalog>>,
    members: Vec<Arc<Catalog>>,
    extras: &'a [String],
}

pub async fn serve(fleets: &Arc<Fleets>, pass: Pass, asked: &ResourcePath, call: &Call) -> Reply {
    let path = {
        let sources = Sources::of(fleets);
        let original =
            sources.originals().find(|original| original.resource.resource == asked.resource).ok_or_else(|| {
                Status::not_found(format!(
                    "{MIRROR_GROUP} has no type {:?}: the context fleet has every type",
                    asked.resource
                ))
            })?;
        ResourcePath { group: original.group.to_owned(), version: original.version.to_owned(), ..asked.clone() }
    };
    if path.subresource.is_some() {
        return Err(Status::not_found(format!("{MIRROR_GROUP} has no subresources: use the context fleet")));
    }
    let view = View::open(fleets.clone(), pass, FLEET_OF_ALL).await?;
    super::objects(View { is_mirror: true, ..view }, path, call).await
}

/// Both of kubefan's groups, from what is in memory.
pub fn own_catalog(fleets: &Fleets) -> Catalog {
    let sources = Sources::of(fleets);
    let mut plurals = HashSet::new();
    own::catalog(
        sources.originals().map(|original| original.resource).filter(|resource| plurals.insert(&resource.resource)),
    )
}

impl<'a> Sources<'a> {
    fn of(fleets: &'a Fleets) -> Self {
        let extras = &fleets.extra_mirrored;
        let members =
            if extras.is_empty() { Vec::new() } else { distinct_catalogs(&fleets.registry.snapshot().members) };
        Self { hub: fleets.hub_catalog(), members, extras }
    }

    /// Of those with the same plural, the first counts.
    fn originals(&self) -> impl Iterator<Item = Original<'_>> {
        let is_extra =
            |original: &Original<'_>| self.extras.contains(&type_name(original.group, &original.resource.resource));
        self.hub.iter().flat_map(listable).chain(self.members.iter().flat_map(listable).filter(is_extra))
    }
}

fn listable(catalog: &Arc<Catalog>) -> impl Iterator<Item = Original<'_>> {
    let groups = catalog.groups.iter().filter(|group| !is_own_group(&group.name));
    let versions = groups.flat_map(|group| group.versions.iter().map(move |version| (group, version)));
    let all = versions.flat_map(|(group, version)| {
        version.resources.iter().map(move |resource| Original { group: &group.name, version: &version.name, resource })
    });
    all.filter(|original| original.resource.allows("list") && original.resource.resource != "secrets")
}
