//! The fleet view's catalog: every type that can be read on any member, and the self-reviews.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::preference::ordered_versions;
use crate::api::discovery::catalog::{Catalog, Group, Resource, Version};
use crate::api::discovery::self_reviews::SELF_REVIEWS;
use crate::api::discovery::unite::unite_descriptions;
use crate::api::names::is_own_group;
use crate::api::verbs::{READ_VERBS, is_readable_subresource};
use crate::fleet::view::FleetView;

/// A client may ask for each group in turn, so one group must not cost as much as all.
pub fn catalog(view: &FleetView, only_group: Option<&str>) -> Catalog {
    let is_wanted = |group: &&Arc<Group>| !is_own_group(&group.name) && only_group.is_none_or(|it| it == group.name);
    let (catalogs, mut seen) = (view.catalogs(), HashSet::new());
    let of_members = catalogs.iter().flat_map(|catalog| &catalog.groups).filter(is_wanted);
    let of_members =
        of_members.filter(|group| seen.insert(Arc::as_ptr(group))).filter_map(|group| readable_part(group));
    let groups: Vec<Group> =
        of_members.chain(SELF_REVIEWS.groups.iter().filter(is_wanted).map(|group| Group::clone(group))).collect();
    let mut by_name = IndexMap::<&str, Vec<&Group>>::new();
    for group in &groups {
        by_name.entry(&group.name).or_default().push(group);
    }
    let united = by_name.into_iter().map(|(name, descriptions)| Arc::new(unite_group(name, &descriptions)));
    Catalog { groups: united.collect(), orphans: Vec::new() }
}

fn unite_group(name: &str, descriptions: &[&Group]) -> Group {
    let mut by_version = HashMap::<&str, IndexMap<&str, Vec<&Resource>>>::new();
    for version in descriptions.iter().flat_map(|group| &group.versions) {
        let by_resource = by_version.entry(&version.name).or_default();
        version.resources.iter().for_each(|resource| by_resource.entry(&resource.resource).or_default().push(resource));
    }
    let unite_version = |name: &str| Version {
        name: name.to_owned(),
        resources: by_version[name].values().filter_map(|descriptions| unite_descriptions(descriptions)).collect(),
    };
    Group { name: name.to_owned(), versions: ordered_versions(descriptions).into_iter().map(unite_version).collect() }
}

fn readable_part(group: &Group) -> Option<Group> {
    let version = |version: &Version| Version {
        name: version.name.clone(),
        resources: version.resources.iter().filter_map(|resource| readable(&group.name, resource)).collect(),
    };
    let versions: Vec<_> = group.versions.iter().map(version).filter(|it| !it.resources.is_empty()).collect();
    (!versions.is_empty()).then(|| Group { name: group.name.clone(), versions })
}

fn readable(group: &str, resource: &Resource) -> Option<Resource> {
    let mut kept = resource.clone();
    kept.verbs.retain(|verb| READ_VERBS.contains(&verb.as_str()));
    kept.subresources.retain_mut(|part| {
        part.verbs.retain(|verb| verb == "get");
        !part.verbs.is_empty() && is_readable_subresource(group, &resource.resource, &part.subresource)
    });
    (!kept.verbs.is_empty()).then_some(kept)
}
