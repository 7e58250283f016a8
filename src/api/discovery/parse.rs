//! Reads a server's discovery documents, in each of their forms.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;

use super::catalog::{CLUSTER_SCOPED, Catalog, Group, Kind, NAMESPACED, Resource, Subresource, Version, nullable};
use crate::api::path::{api_version, check_segment};

pub const ACCEPT_ANY_FORM: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// As for any DNS name. A group's name is repeated for each of its versions, and a resource's for each subresource.
const MAX_NAME_BYTES: usize = 253;

/// The document at `/api` or `/apis`.
pub enum Root {
    Aggregated(Discovered),
    /// Each group's name and versions, the preferred one first. Their resources must be asked for one by one.
    Legacy(Vec<(String, Vec<String>)>),
}

#[derive(Default)]
pub struct Discovered {
    groups: IndexMap<String, Vec<Version>>,
    orphans: Vec<String>,
}

impl Discovered {
    /// A version with no resources is an orphan.
    pub fn add(&mut self, group: &str, version: String, mut resources: Vec<Resource>) {
        resources.retain(|resource| is_name(&resource.resource));
        let is_usable =
            |resource: &Resource| !resource.response_kind.kind.is_empty() || !resource.subresources.is_empty();
        if !resources.iter().any(is_usable) || !is_group_version(group, &version) {
            let shortened = |name: &str| format!("{name:.MAX_NAME_BYTES$}");
            return self.orphans.push(api_version(&shortened(group), &shortened(&version)));
        }
        self.groups.entry(group.to_owned()).or_default().push(Version { name: version, resources });
    }

    pub fn into_catalog(self) -> Arc<Catalog> {
        let groups = self.groups.into_iter().map(|(name, versions)| Group { name, versions });
        Catalog::interned(groups.collect(), self.orphans)
    }
}

pub fn is_group_version(group: &str, version: &str) -> bool {
    is_name(version) && (group.is_empty() || is_name(group))
}

fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES && check_segment(text).is_ok() && !text.contains(['/', '%', '?', '#', ' '])
}

/// The fields of all three kinds. For a tagged enum, serde would first copy the whole document into a tree.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RootDocument {
    kind: String,
    #[serde(deserialize_with = "nullable")]
    items: Vec<AggregatedGroup>,
    #[serde(deserialize_with = "nullable")]
    groups: Vec<LegacyGroup>,
    #[serde(deserialize_with = "nullable")]
    versions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AggregatedGroup {
    metadata: Named,
    #[serde(deserialize_with = "nullable")]
    versions: Vec<ListedVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedVersion {
    version: String,
    #[serde(deserialize_with = "nullable")]
    resources: Vec<Resource>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacyGroup {
    name: String,
    #[serde(deserialize_with = "nullable")]
    versions: Vec<ListedVersion>,
    #[serde(deserialize_with = "nullable")]
    preferred_version: ListedVersion,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LegacyResources {
    #[serde(deserialize_with = "nullable")]
    resources: Vec<LegacyResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacyResource {
    name: String,
    singular_name: String,
    namespaced: bool,
    group: String,
    version: String,
    kind: String,
    #[serde(deserialize_with = "nullable")]
    verbs: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    short_names: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    categories: Vec<String>,
}

pub fn root(body: &[u8]) -> Option<Root> {
    let RootDocument { kind, items, groups, versions } = serde_json::from_slice(body).ok()?;
    Some(match kind.as_str() {
        "APIGroupDiscoveryList" => {
            let mut found = Discovered::default();
            for group in items {
                for listed in group.versions {
                    let resources = if listed.freshness == "Stale" { Vec::new() } else { listed.resources };
                    found.add(&group.metadata.name, listed.version, resources);
                }
            }
            Root::Aggregated(found)
        }
        "APIGroupList" => Root::Legacy(
            groups
                .into_iter()
                .map(|group| {
                    let mut versions: Vec<String> = group.versions.into_iter().map(|listed| listed.version).collect();
                    versions.sort_by_key(|version| *version != group.preferred_version.version);
                    (group.name, versions)
                })
                .collect(),
        ),
        "APIVersions" => Root::Legacy(vec![(String::new(), versions)]),
        _ => return None,
    })
}

/// Reads an `APIResourceList`. Any other document yields no resources.
pub fn legacy_resources(body: &[u8]) -> Vec<Resource> {
    let mut listed = serde_json::from_slice::<LegacyResources>(body).unwrap_or_default().resources;
    listed.sort_by_key(|entry| entry.name.contains('/'));
    let mut resources = IndexMap::<String, Resource>::new();
    for entry in listed {
        let response_kind = Kind { group: entry.group, version: entry.version, kind: entry.kind };
        let scope = if entry.namespaced { NAMESPACED } else { CLUSTER_SCOPED }.to_owned();
        let Some((parent, name)) = entry.name.split_once('/') else {
            resources.entry(entry.name.clone()).or_insert(Resource {
                resource: entry.name,
                response_kind,
                scope,
                singular_resource: entry.singular_name,
                verbs: entry.verbs,
                short_names: entry.short_names,
                categories: entry.categories,
                subresources: Vec::new(),
            });
            continue;
        };

        let subresource = Subresource { subresource: name.to_owned(), response_kind, verbs: entry.verbs };
        let without_kind = || Resource { resource: parent.to_owned(), scope, ..Resource::default() };
        resources.entry(parent.to_owned()).or_insert_with(without_kind).subresources.push(subresource);
    }
    resources.into_values().collect()
}
