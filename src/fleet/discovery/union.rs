//! The fleet view's catalog: every type that can be read on any member, and the self-reviews.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::memo::Memo;
use super::preference::ordered_versions;
use crate::api::discovery::catalog::{Catalog, Group, Resource, Version};
use crate::api::discovery::self_reviews::SELF_REVIEWS;
use crate::api::discovery::unite::unite_descriptions;
use crate::api::names::is_own_group;
use crate::api::verbs::{READ_VERBS, is_fleet_action, is_readable_subresource};
use crate::fleet::view::FleetView;

/// The setting is whether the view is writable.
static UNITED: Memo<Catalog, bool, Catalog> = Memo::new(count_resources);

/// With `only_group`, the other groups may be left out.
pub fn catalog(view: &FleetView, only_group: Option<&str>) -> Arc<Catalog> {
    united(&view.catalogs(), only_group, view.is_writable())
}

fn united(catalogs: &[Arc<Catalog>], only_group: Option<&str>, is_writable: bool) -> Arc<Catalog> {
    let compute = || unite(catalogs, only_group, is_writable);
    match only_group {
        None => UNITED.get_or_compute(catalogs, is_writable, compute),
        // A client may ask for each group in turn, so one group must not cost as much as all, even if none is kept.
        Some(_) => UNITED.get(catalogs, &is_writable).unwrap_or_else(|| Arc::new(compute())),
    }
}

pub fn count_resources(catalog: &Catalog) -> usize {
    catalog.groups.iter().flat_map(|group| &group.versions).map(|version| version.resources.len()).sum()
}

fn unite(catalogs: &[Arc<Catalog>], only_group: Option<&str>, is_writable: bool) -> Catalog {
    let is_wanted = |group: &&Arc<Group>| !is_own_group(&group.name) && only_group.is_none_or(|it| it == group.name);
    let mut seen = HashSet::new();
    let of_members = catalogs.iter().flat_map(|catalog| &catalog.groups).filter(is_wanted);
    let of_members =
        of_members.filter(|group| seen.insert(Arc::as_ptr(group))).filter_map(|group| offered_part(group, is_writable));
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

fn offered_part(group: &Group, is_writable: bool) -> Option<Group> {
    let version = |version: &Version| Version {
        name: version.name.clone(),
        resources: version.resources.iter().filter_map(|it| offered(&group.name, it, is_writable)).collect(),
    };
    let versions: Vec<_> = group.versions.iter().map(version).filter(|it| !it.resources.is_empty()).collect();
    (!versions.is_empty()).then(|| Group { name: group.name.clone(), versions })
}

fn offered(group: &str, resource: &Resource, is_writable: bool) -> Option<Resource> {
    let is_action =
        |subresource: &str, verb: &str| is_writable && is_fleet_action(group, &resource.resource, subresource, verb);
    let mut kept = resource.clone();
    kept.verbs.retain(|verb| READ_VERBS.contains(&verb.as_str()) || is_action("", verb));
    kept.subresources.retain_mut(|part| {
        let is_readable = is_readable_subresource(group, &resource.resource, &part.subresource);
        part.verbs.retain(|verb| (verb == "get" && is_readable) || is_action(&part.subresource, verb));
        !part.verbs.is_empty()
    });
    READ_VERBS.iter().any(|verb| kept.allows(verb)).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn serving(groups: &[&str]) -> Arc<Catalog> {
        let resources = vec![Resource { resource: "things".into(), verbs: vec!["list".into()], ..Resource::default() }];
        let versions = vec![Version { name: "v1".into(), resources }];
        let groups = groups.iter().map(|name| Group { name: (*name).to_owned(), versions: versions.clone() });
        Catalog::interned(groups.collect(), Vec::new())
    }

    #[test]
    fn the_same_catalogs_are_united_once_and_others_get_their_own_union() {
        let united = |catalogs: &[Arc<Catalog>], only_group| united(catalogs, only_group, false);
        let east = serving(&["a.test"]);
        let west = serving(&["b.test"]);
        let groups = |catalog: &Catalog| ["a.test", "b.test", "c.test"].map(|name| catalog.group(name).is_some());
        assert_eq!(groups(&united(&[east.clone(), west.clone()], Some("b.test"))), [false, true, false]);

        let both = united(&[east.clone(), west.clone()], None);
        assert_eq!(groups(&both), [true, true, false]);
        assert_eq!(groups(&united(std::slice::from_ref(&east), None)), [true, false, false]);
        assert_eq!(groups(&united(&[east.clone(), serving(&["c.test"])], None)), [true, false, true]);
        for only_group in [None, Some("b.test")] {
            assert!(Arc::ptr_eq(&both, &united(&[serving(&["a.test"]), west.clone()], only_group)));
        }
    }
}
