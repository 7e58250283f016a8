//! The fleet of all members as ordinary resources of the hub: the fleet view under other paths.

use std::collections::HashSet;
use std::sync::Arc;

use super::authorizer::FleetAuthorizer;
use super::discovery::{Memo, common_version, newest_first};
use super::error::FleetError;
use super::view::{FleetContext, FleetView};
use crate::api::discovery::catalog::{CLUSTER_SCOPED, Catalog, NAMESPACED, Resource};
use crate::api::names::{FLEET_OF_ALL, MIRROR_GROUP, is_dns_label, is_own_group};
use crate::api::path::ResourcePath;
use crate::members::distinct_catalogs;

/// The settings are whether the first catalog is the hub's, and the extra types.
static MIRRORED: Memo<Catalog, (bool, Vec<String>), Vec<MirroredType>> = Memo::new(Vec::len);

/// A type that the mirror stands for.
pub struct MirroredType {
    group: String,
    version: String,
    pub resource: Arc<Resource>,
}

/// A type in one of the sources.
#[derive(Clone, Copy)]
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
    let mirrored = sources.mirrored_types();
    let Some(original) = mirrored.iter().find(|it| it.resource.resource == path.resource) else {
        if sources.extras().any(|(plural, _)| plural == path.resource) {
            FleetView::open(context.clone(), authorizer, FLEET_OF_ALL).await?.check_type_is_absent(path)?;
        }
        let message = format!("{MIRROR_GROUP} has no type {:?}: the context fleet has every type", path.resource);
        return Err(FleetError::NoSuchType(message));
    };

    if path.subresource.is_some() {
        return Err(FleetError::NoSuchType(format!("{MIRROR_GROUP} has no subresources: use the context fleet")));
    }
    let mut view = FleetView::open(context.clone(), authorizer, FLEET_OF_ALL).await?;
    view.is_mirror = true;
    view.mirrored_type = Some(original.resource.clone());
    let catalogs = distinct_catalogs(&view.members);
    let groups: Vec<_> = catalogs.iter().filter_map(|catalog| catalog.group(&original.group)).collect();
    let version = common_version(&groups, &path.resource).unwrap_or(&original.version);
    Ok((view, ResourcePath { group: original.group.clone(), version: version.to_owned(), ..path.clone() }))
}

/// This reads only what is in memory, and gives the same `Arc` until a catalog changes.
pub fn mirrored_types(context: &FleetContext) -> Arc<Vec<MirroredType>> {
    Sources::of(context).mirrored_types()
}

impl<'a> Sources<'a> {
    fn of(context: &'a FleetContext) -> Self {
        let extras = &context.extra_mirrored;
        let members =
            if extras.is_empty() { Vec::new() } else { distinct_catalogs(&context.registry.snapshot().members) };
        Self { hub: context.hub_catalog(), members, extras }
    }

    fn mirrored_types(&self) -> Arc<Vec<MirroredType>> {
        let catalogs: Vec<_> = self.hub.iter().chain(&self.members).cloned().collect();
        let owned = |Original { group, version, resource }: Original<'_>| MirroredType {
            group: group.to_owned(),
            version: version.to_owned(),
            resource: Arc::new(resource.clone()),
        };
        let settings = (self.hub.is_some(), self.extras.to_vec());
        MIRRORED.get_or_compute(&catalogs, settings, || self.originals().into_iter().map(owned).collect())
    }

    /// The plural and the group of each.
    fn extras(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.extras.iter().map(|name| name.split_once('.').unwrap_or((name, "")))
    }

    /// Of those with the same plural, the first counts.
    fn originals(&self) -> Vec<Original<'_>> {
        let of_hub = || self.hub.iter().flat_map(|hub| types(hub, None));
        let mut plurals = HashSet::new();
        let mut originals: Vec<_> =
            of_hub().filter(|it| it.can_be_mirrored() && plurals.insert(it.resource.resource.as_str())).collect();
        let first_extra = originals.len();

        for (plural, group) in self.extras() {
            let others = || of_hub().chain(originals[first_extra..].iter().copied()).map(|it| it.resource);
            let is_free = |name: &str| !others().any(|other| other.resource != plural && is_called(other, name));
            let is_acceptable = |Resource { response_kind, singular_resource, .. }: &Resource| {
                is_free(&response_kind.kind) && (singular_resource.is_empty() || is_free(singular_resource))
            };

            // One version of each member is checked, since a member may list any number of them.
            let offered = self.members.iter().filter_map(|catalog| {
                let named = types(catalog, Some(group)).filter(|it| it.resource.resource == plural);
                named.filter(Original::can_be_mirrored).min_by_key(|it| newest_first(it.version))
            });
            let accepted = offered.filter(|it| is_well_formed(it.resource) && is_acceptable(it.resource));
            // As in the fleet view, a type is namespaced if it is on any member.
            let original = accepted.min_by_key(|it| !it.resource.is_namespaced());
            originals.extend(original.filter(|_| plurals.insert(plural)));
        }
        originals
    }
}

impl Original<'_> {
    fn can_be_mirrored(&self) -> bool {
        self.resource.allows("list") && self.resource.resource != "secrets"
    }
}

fn types<'a>(catalog: &'a Catalog, only_group: Option<&str>) -> impl Iterator<Item = Original<'a>> {
    let groups = catalog.groups.iter().filter(|group| !is_own_group(&group.name));
    let groups = groups.filter(move |group| only_group.is_none_or(|name| name == group.name));
    let versions = groups.flat_map(|group| group.versions.iter().map(move |version| (group, version)));
    versions.flat_map(|(group, version)| {
        version.resources.iter().map(move |resource| Original { group: &group.name, version: &version.name, resource })
    })
}

/// By the rules for a CRD's names. Discovery before 1.27 has no singular for built-in types.
fn is_well_formed(Resource { response_kind, singular_resource, scope, .. }: &Resource) -> bool {
    let is_name = |name: &str| is_dns_label(name) && name.starts_with(|first: char| first.is_ascii_alphabetic());
    is_name(&response_kind.kind.to_ascii_lowercase())
        && (singular_resource.is_empty() || is_name(singular_resource))
        && [NAMESPACED, CLUSTER_SCOPED].contains(&scope.as_str())
}

/// Whether kubectl takes `name` for this type. A second type of that name could capture its requests.
fn is_called(resource: &Resource, name: &str) -> bool {
    let long_names = [&resource.resource, &resource.singular_resource, &resource.response_kind.kind];
    long_names.into_iter().chain(&resource.short_names).any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::discovery::catalog::{Group, Kind, Version};

    fn serving(kind: &str) -> Arc<Catalog> {
        let resource = Resource {
            resource: format!("{kind}s"),
            response_kind: Kind { kind: kind.to_owned(), ..Kind::default() },
            scope: NAMESPACED.to_owned(),
            verbs: vec!["list".to_owned()],
            ..Resource::default()
        };
        let versions = vec![Version { name: "v1".to_owned(), resources: vec![resource] }];
        Catalog::interned(vec![Group { name: "mirror.test".to_owned(), versions }], Vec::new())
    }

    #[test]
    fn the_types_are_chosen_once_until_a_catalog_or_a_setting_differs() {
        let nuts = serving("nut");
        let bolts = serving("bolt");
        let extras = ["bolts.mirror.test".to_owned()];
        let types = |hub: Option<&Arc<Catalog>>, members: &[&Arc<Catalog>], extras: &[String]| {
            Sources { hub: hub.cloned(), members: members.iter().copied().cloned().collect(), extras }.mirrored_types()
        };
        let plurals = |types: &[MirroredType]| types.iter().map(|it| it.resource.resource.clone()).collect::<Vec<_>>();
        let first = types(Some(&nuts), &[&bolts], &extras);
        assert_eq!(plurals(&first), ["nuts", "bolts"]);
        assert_eq!(plurals(&types(Some(&nuts), &[&bolts], &[])), ["nuts"]);
        assert_eq!(plurals(&types(Some(&nuts), &[&serving("nail")], &extras)), ["nuts"]);
        assert_eq!(plurals(&types(None, &[&nuts, &bolts], &extras)), ["bolts"]);
        assert!(Arc::ptr_eq(&first, &types(Some(&nuts), &[&serving("bolt")], &extras)));
    }
}
