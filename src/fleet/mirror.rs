//! The fleet of all members as ordinary resources of the hub: the fleet view under other paths.

use std::collections::HashSet;
use std::sync::Arc;

use super::authorizer::FleetAuthorizer;
use super::error::FleetError;
use super::view::{FleetContext, FleetView};
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::names::{FLEET_OF_ALL, MIRROR_GROUP, is_own_group};
use crate::api::path::{ResourcePath, type_name};
use crate::members::distinct_catalogs;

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

/// The view of all members, and the path of the type that the mirror's `path` stands for.
pub async fn open(
    context: &Arc<FleetContext>,
    authorizer: Arc<dyn FleetAuthorizer>,
    path: &ResourcePath,
) -> Result<(FleetView, ResourcePath), FleetError> {
    let sources = Sources::of(context);
    let original =
        sources.originals().find(|original| original.resource.resource == path.resource).ok_or_else(|| {
            let message = format!("{MIRROR_GROUP} has no type {:?}: the context fleet has every type", path.resource);
            FleetError::NoSuchType(message)
        })?;
    if path.subresource.is_some() {
        return Err(FleetError::NoSuchType(format!("{MIRROR_GROUP} has no subresources: use the context fleet")));
    }
    let path = ResourcePath { group: original.group.to_owned(), version: original.version.to_owned(), ..path.clone() };
    let mut view = FleetView::open(context.clone(), authorizer, FLEET_OF_ALL).await?;
    view.is_mirror = true;
    Ok((view, path))
}

/// Lends `visit` the types that the mirror stands for. This reads only what is in memory.
pub fn with_mirrored_types<T>(context: &FleetContext, visit: impl FnOnce(Vec<&Resource>) -> T) -> T {
    let (sources, mut plurals) = (Sources::of(context), HashSet::new());
    let types = sources.originals().map(|original| original.resource);
    visit(types.filter(|resource| plurals.insert(&resource.resource)).collect())
}

impl<'a> Sources<'a> {
    fn of(context: &'a FleetContext) -> Self {
        let extras = &context.extra_mirrored;
        let members =
            if extras.is_empty() { Vec::new() } else { distinct_catalogs(&context.registry.snapshot().members) };
        Self { hub: context.hub_catalog(), members, extras }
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
