//! The fleet view's catalog: every type that can be read on any member.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use crate::api::discovery::catalog::{Catalog, Group, Resource, Version};
use crate::api::names::is_own_group;
use crate::api::verbs::{READ_VERBS, is_readable_subresource};
use crate::fleet::view::FleetView;

pub fn catalog(view: &FleetView) -> Catalog {
    unite(&view.catalogs())
}

pub fn unite(catalogs: &[Arc<Catalog>]) -> Catalog {
    let mut united: Vec<Group> = Vec::new();
    let mut seen = HashSet::new();
    let groups = catalogs.iter().flat_map(|catalog| &catalog.groups);
    for group in groups.filter(|group| !is_own_group(&group.name) && seen.insert(Arc::as_ptr(group))) {
        let into =
            entry(&mut united, |it| it.name == group.name, || Group { name: group.name.clone(), versions: Vec::new() });
        for version in &group.versions {
            let into = entry(
                &mut into.versions,
                |it| it.name == version.name,
                || Version { name: version.name.clone(), resources: Vec::new() },
            );
            for resource in &version.resources {
                if into.resource(&resource.resource).is_none() {
                    into.resources.extend(readable(&group.name, resource));
                }
            }
        }
    }
    for group in &mut united {
        group.versions.retain(|version| !version.resources.is_empty());
        group.versions.sort_by_cached_key(|version| Reverse(kube::core::Version::parse(&version.name).priority()));
    }
    Catalog {
        groups: united.into_iter().filter(|group| !group.versions.is_empty()).map(Arc::new).collect(),
        orphans: Vec::new(),
    }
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

fn entry<T>(list: &mut Vec<T>, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> &mut T {
    let index = list.iter().position(is_it).unwrap_or_else(|| {
        list.push(make());
        list.len() - 1
    });
    &mut list[index]
}
