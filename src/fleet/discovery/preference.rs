//! The order of a group's versions.
//!
//! A client reads a resource in the first version that has it, and a member without that version is left out. So the
//! first version is one that all members with the group serve, if there is one. Within that rule, the next version is
//! always the one that leads the fewest resources away from a version that all their members serve, and then the newest.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use crate::api::discovery::catalog::Group;

/// Which of the different descriptions of a group list something, in any version and in each.
#[derive(Default)]
struct Support<'a> {
    in_any: HashSet<usize>,
    by_version: HashMap<&'a str, HashSet<usize>>,
}

impl<'a> Support<'a> {
    fn add(&mut self, description: usize, version: &'a str) {
        self.in_any.insert(description);
        self.by_version.entry(version).or_default().insert(description);
    }

    /// The versions that leave a member out although another version would not.
    fn avoidable_versions(&self) -> Vec<&'a str> {
        let partial = self.by_version.iter().filter(|(_, listed_by)| listed_by.len() < self.in_any.len());
        let partial: Vec<&str> = partial.map(|(version, _)| *version).collect();
        if partial.len() < self.by_version.len() { partial } else { Vec::new() }
    }
}

#[derive(Default)]
struct Candidate<'a> {
    resources: Vec<&'a str>,
    /// How many resources would leave a member out needlessly if this version came next.
    cost: usize,
}

/// `descriptions` are those of one group.
pub fn ordered_versions<'a>(descriptions: &[&'a Group]) -> Vec<&'a str> {
    let mut of_group = Support::default();
    let mut of_resources = HashMap::<&str, Support<'_>>::new();
    let mut candidates = IndexMap::<&str, Candidate<'_>>::new();
    for (index, group) in descriptions.iter().enumerate() {
        for version in &group.versions {
            of_group.add(index, &version.name);
            let candidate = candidates.entry(&version.name).or_default();
            for resource in &version.resources {
                of_resources.entry(&resource.resource).or_default().add(index, &version.name);
                candidate.resources.push(&resource.resource);
            }
        }
    }

    candidates.sort_by_cached_key(|version, _| newest_first(version));
    let mut undecided: HashMap<&str, Vec<&str>> =
        of_resources.iter().map(|(resource, support)| (*resource, support.avoidable_versions())).collect();
    undecided.values().flatten().for_each(|version| candidates[version].cost += 1);

    let mut queue: BTreeSet<(usize, usize)> = candidates.values().map(|it| it.cost).zip(0..).collect();
    let not_first = of_group.avoidable_versions().into_iter().filter_map(|it| candidates.get_index_of(it));
    let not_first: HashSet<usize> = not_first.collect();
    let mut ordered = Vec::new();
    while let Some(&(cost, next)) = queue.iter().find(|(_, rank)| !ordered.is_empty() || !not_first.contains(rank)) {
        queue.remove(&(cost, next));
        ordered.push(candidates.keys()[next]);
        let decided = std::mem::take(&mut candidates[next].resources);
        for version in decided.into_iter().filter_map(|resource| undecided.remove(resource)).flatten() {
            if let Some((rank, _, candidate)) = candidates.get_full_mut(version)
                && queue.remove(&(candidate.cost, rank))
            {
                candidate.cost -= 1;
                queue.insert((candidate.cost, rank));
            }
        }
    }
    ordered
}

/// The newest version in which all of `descriptions` that have the resource serve it.
pub fn common_version<'a>(descriptions: &[&'a Group], resource: &str) -> Option<&'a str> {
    let mut support = Support::default();
    for (index, group) in descriptions.iter().enumerate() {
        let serving = group.versions.iter().filter(|version| version.resource(resource).is_some());
        serving.for_each(|version| support.add(index, &version.name));
    }
    let common = support.by_version.iter().filter(|(_, listed_by)| listed_by.len() == support.in_any.len());
    common.map(|(version, _)| *version).min_by_key(|version| newest_first(version))
}

pub fn newest_first(version: &str) -> impl Ord + use<> {
    Reverse(kube::core::Version::parse(version).priority())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::discovery::catalog::{Resource, Version};

    /// Each member is written as in `v1:a,b v2:a`.
    fn order(members: &[&str]) -> String {
        let version = |text: &str| {
            let (name, resources) = text.split_once(':').unwrap();
            let resources = resources.split(',').map(|name| Resource { resource: name.into(), ..Resource::default() });
            Version { name: name.into(), resources: resources.collect() }
        };
        let group = |text: &&str| Group { name: String::new(), versions: text.split(' ').map(version).collect() };
        let groups: Vec<Group> = members.iter().map(group).collect();
        ordered_versions(&groups.iter().collect::<Vec<_>>()).join(" ")
    }

    #[test]
    fn the_newest_version_comes_first_where_all_have_it_or_none_is_common() {
        assert_eq!(order(&["v1beta1:a v1:a v2:a"]), "v2 v1 v1beta1");
        assert_eq!(order(&["v1:a v1beta1:a,b", "v1:a"]), "v1 v1beta1");
        assert_eq!(order(&["v1beta2:a v1beta1:a", "v1:a v1beta3:a", "v1:a"]), "v1 v1beta3 v1beta2 v1beta1");
    }

    #[test]
    fn a_version_that_all_have_comes_before_a_newer_one() {
        assert_eq!(order(&["v1beta1:a", "v1:a v1beta1:a"]), "v1beta1 v1");
        assert_eq!(order(&["v1beta1:a", "v1:b v1beta1:a"]), "v1beta1 v1");
        assert_eq!(order(&["v1alpha1:a v1beta1:a", "v2:a v1:a v1beta1:a v1alpha1:a"]), "v1beta1 v2 v1 v1alpha1");
    }

    #[test]
    fn each_resource_gets_a_common_version_where_some_order_allows_it() {
        assert_eq!(order(&["v1:a v1beta1:b", "v1:a,b v1beta1:b"]), "v1beta1 v1");
        assert_eq!(order(&["v3:a v1:b", "v3:a v2:b v1:b"]), "v3 v1 v2");
        assert_eq!(order(&["v2:a v1:b,c", "v2:a,b,c v1:a,b,c"]), "v1 v2");
    }
}
