//! One description of a type, from those of several servers.

use indexmap::{IndexMap, IndexSet};

use super::catalog::{CLUSTER_SCOPED, NAMESPACED, Resource, Subresource};

/// Lists are united. Where there is room for one value only, the first description that has one counts.
pub fn unite_descriptions(descriptions: &[&Resource]) -> Option<Resource> {
    let first = *descriptions.first()?;
    if descriptions.iter().all(|other| *other == first) {
        return Some(first.clone());
    }

    let all = || descriptions.iter().copied();
    let singulars = || all().map(|it| &it.singular_resource).filter(|singular| !singular.is_empty());
    let singular = singulars().next().cloned().unwrap_or_default();
    // As a short name, another singular still leads kubectl to the type.
    let short_names = all().flat_map(|it| &it.short_names).chain(singulars().filter(|other| **other != singular));
    let mut subresources = IndexMap::<&str, Vec<&Subresource>>::new();

    for part in all().flat_map(|it| &it.subresources) {
        subresources.entry(&part.subresource).or_default().push(part);
    }
    let subresource = |parts: Vec<&Subresource>| Subresource {
        verbs: distinct(parts.iter().flat_map(|part| &part.verbs)),
        ..parts[0].clone()
    };

    Some(Resource {
        resource: first.resource.clone(),
        response_kind: all().find(|it| !it.response_kind.kind.is_empty()).unwrap_or(first).response_kind.clone(),
        // A client that takes a type for cluster-scoped could not name a namespace, nor tell namesakes apart.
        scope: if all().any(Resource::is_namespaced) { NAMESPACED } else { CLUSTER_SCOPED }.to_owned(),
        verbs: distinct(all().flat_map(|it| &it.verbs)),
        short_names: distinct(short_names),
        singular_resource: singular,
        categories: distinct(all().flat_map(|it| &it.categories)),
        subresources: subresources.into_values().map(subresource).collect(),
    })
}

fn distinct<'a>(words: impl Iterator<Item = &'a String>) -> Vec<String> {
    words.collect::<IndexSet<_>>().into_iter().cloned().collect()
}
