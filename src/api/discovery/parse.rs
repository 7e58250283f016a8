//! Reads a server's discovery documents, in each of their forms.

use serde::Deserialize;

use super::catalog::{Group, Kind, Resource, Subresource, Version, nullable};
use crate::api::path::{api_version, check_segment};

pub const ACCEPT_ANY_FORM: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The document at `/api` or `/apis`.
pub enum Root {
    Aggregated(Discovered),
    /// Each group's name and versions, the preferred one first. Their resources must be asked for one by one.
    Legacy(Vec<(String, Vec<String>)>),
}

#[derive(Clone, Default)]
pub struct Discovered {
    pub groups: Vec<Group>,
    pub orphans: Vec<String>,
}

impl Discovered {
    /// A version with no resources is an orphan.
    pub fn add(&mut self, group: &str, version: String, mut resources: Vec<Resource>) {
        resources.retain(|resource| is_name(&resource.resource));
        let is_usable =
            |resource: &Resource| !resource.response_kind.kind.is_empty() || !resource.subresources.is_empty();
        if !resources.iter().any(is_usable) || !is_name(&version) || !(group.is_empty() || is_name(group)) {
            return self.orphans.push(api_version(group, &version));
        }
        let version = Version { name: version, resources };
        match self.groups.iter_mut().find(|known| known.name == group) {
            Some(known) => known.versions.push(version),
            None => self.groups.push(Group { name: group.to_owned(), versions: vec![version] }),
        }
    }
}

fn is_name(text: &str) -> bool {
    check_segment(text).is_ok() && !text.contains(['/', '%', '?', '#', ' '])
}

#[derive(Deserialize)]
#[serde(tag = "kind")]
enum RootDocument {
    #[serde(rename = "APIGroupDiscoveryList")]
    Aggregated {
        #[serde(default, deserialize_with = "nullable")]
        items: Vec<AggregatedGroup>,
    },
    #[serde(rename = "APIGroupList")]
    Groups {
        #[serde(default, deserialize_with = "nullable")]
        groups: Vec<LegacyGroup>,
    },
    #[serde(rename = "APIVersions")]
    CoreVersions {
        #[serde(default, deserialize_with = "nullable")]
        versions: Vec<String>,
    },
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
    Some(match serde_json::from_slice(body).ok()? {
        RootDocument::Aggregated { items } => {
            let mut found = Discovered::default();
            for group in items {
                for listed in group.versions {
                    let resources = if listed.freshness == "Stale" { Vec::new() } else { listed.resources };
                    found.add(&group.metadata.name, listed.version, resources);
                }
            }
            Root::Aggregated(found)
        }
        RootDocument::Groups { groups } => Root::Legacy(
            groups
                .into_iter()
                .map(|group| {
                    let mut versions: Vec<String> = group.versions.into_iter().map(|listed| listed.version).collect();
                    versions.sort_by_key(|version| *version != group.preferred_version.version);
                    (group.name, versions)
                })
                .collect(),
        ),
        RootDocument::CoreVersions { versions } => Root::Legacy(vec![(String::new(), versions)]),
    })
}

/// Reads an `APIResourceList`. Any other document yields no resources.
pub fn legacy_resources(body: &[u8]) -> Vec<Resource> {
    let mut listed = serde_json::from_slice::<LegacyResources>(body).unwrap_or_default().resources;
    listed.sort_by_key(|entry| entry.name.contains('/'));
    let mut resources: Vec<Resource> = Vec::new();
    for entry in listed {
        let response_kind = Kind { group: entry.group, version: entry.version, kind: entry.kind };
        let scope = if entry.namespaced { "Namespaced" } else { "Cluster" }.to_owned();
        let Some((parent, name)) = entry.name.split_once('/') else {
            resources.push(Resource {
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
        match resources.iter_mut().find(|resource| resource.resource == parent) {
            Some(resource) => resource.subresources.push(subresource),
            None => resources.push(Resource {
                resource: parent.to_owned(),
                scope,
                subresources: vec![subresource],
                ..Resource::default()
            }),
        }
    }
    resources
}
