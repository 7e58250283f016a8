//! What a server serves, in the shape of aggregated discovery.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use serde::{Deserialize, Deserializer, Serialize};

use crate::api::names::is_own_group;
use crate::api::path::ResourcePath;

pub const NAMESPACED: &str = "Namespaced";
pub const CLUSTER_SCOPED: &str = "Cluster";

/// Every group in it has a version, and every version a resource. The history store has the groups as JSON.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Catalog {
    /// In the server's order of preference. The core group has the empty name.
    pub groups: Vec<Arc<Group>>,
    /// The group versions that the server lists and does not serve.
    pub orphans: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Group {
    pub name: String,
    /// The preferred one first.
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Version {
    pub name: String,
    pub resources: Vec<Resource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub resource: String,
    /// Has no kind where only subresources are served.
    #[serde(deserialize_with = "nullable")]
    pub response_kind: Kind,
    pub scope: String,
    pub singular_resource: String,
    #[serde(deserialize_with = "nullable")]
    pub verbs: Vec<String>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<String>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub subresources: Vec<Subresource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subresource {
    pub subresource: String,
    #[serde(deserialize_with = "nullable")]
    pub response_kind: Kind,
    #[serde(deserialize_with = "nullable")]
    pub verbs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Kind {
    pub group: String,
    pub version: String,
    pub kind: String,
}

pub struct FoundResource<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a Resource,
}

impl Catalog {
    /// Equal catalogs and equal groups are stored once, however many members serve them.
    pub fn interned(groups: Vec<Group>, orphans: Vec<String>) -> Arc<Self> {
        static CATALOGS: LazyLock<Interner<Catalog>> = LazyLock::new(Interner::default);
        static GROUPS: LazyLock<Interner<Group>> = LazyLock::new(Interner::default);
        let groups = groups.into_iter().filter_map(|mut group| {
            group.versions.retain(|version| !version.resources.is_empty());
            (!group.versions.is_empty()).then(|| GROUPS.intern(group))
        });
        CATALOGS.intern(Self { groups: groups.collect(), orphans })
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name).map(|group| &**group)
    }

    pub fn version(&self, group: &str, version: &str) -> Option<&Version> {
        self.group(group)?.versions.iter().find(|candidate| candidate.name == version)
    }

    pub fn resource(&self, group: &str, version: &str, resource: &str) -> Option<&Resource> {
        self.version(group, version)?.resource(resource)
    }

    /// `name` is a plural, a singular, a kind or a short name, and may go on with `.GROUP`, `.VERSION` for the core group, or
    /// `.VERSION.GROUP`. As in kubectl, the first group and version that has it wins.
    pub fn find(&self, name: &str, is_eligible: impl Fn(&Resource) -> bool) -> Option<FoundResource<'_>> {
        let (name, qualifier) = name.split_once('.').map_or((name, None), |(name, rest)| (name, Some(rest)));
        let has_name = |it: &&Resource| {
            let names =
                [&it.resource, &it.singular_resource, &it.response_kind.kind].into_iter().chain(&it.short_names);
            names.into_iter().any(|known| known.eq_ignore_ascii_case(name)) && is_eligible(it)
        };

        let groups = self.groups.iter().filter(|group| !is_own_group(&group.name));
        let mut versions = groups.flat_map(|group| group.versions.iter().map(move |version| (&group.name, version)));
        versions.find_map(|(group, version)| {
            let with_version = || format!("{}.{group}", version.name);
            if qualifier.is_some_and(|it| it != group && it != with_version().trim_end_matches('.')) {
                return None;
            }
            Some(FoundResource { group, version: &version.name, resource: version.resources.iter().find(has_name)? })
        })
    }

    /// The best version that has the resource.
    pub fn preferred(&self, group: &str, resource: &str) -> Option<(&str, &Resource)> {
        self.group(group)?
            .versions
            .iter()
            .find_map(|version| Some((version.name.as_str(), version.resource(resource)?)))
    }
}

impl Version {
    pub fn resource(&self, name: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.resource == name)
    }
}

impl Resource {
    pub fn is_namespaced(&self) -> bool {
        self.scope == NAMESPACED
    }

    /// Whether the path suits the type's scope. A list of all namespaces suits both.
    pub fn has_scope_of(&self, path: &ResourcePath) -> bool {
        if self.is_namespaced() { path.namespace.is_some() || path.name.is_none() } else { path.namespace.is_none() }
    }

    pub fn has_status(&self) -> bool {
        self.subresources.iter().any(|part| part.subresource == "status")
    }

    pub fn allows(&self, verb: &str) -> bool {
        self.verbs.iter().any(|known| known == verb)
    }
}

/// Go writes an empty list as `null`.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

struct Interner<T> {
    hasher: RandomState,
    known: Mutex<HashMap<u64, Weak<T>>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), known: Mutex::default() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    fn intern(&self, value: T) -> Arc<T> {
        let hash = self.hasher.hash_one(&value);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(existing) = known.get(&hash).and_then(Weak::upgrade).filter(|existing| **existing == value) {
            return existing;
        }

        // Only when the table is full, and with room for as many again, so that the cost for each value is constant.
        if known.len() == known.capacity() {
            known.retain(|_, entry| entry.strong_count() > 0);
            let live = known.len();
            known.reserve(live);
        }
        let value = Arc::new(value);
        known.insert(hash, Arc::downgrade(&value));
        value
    }
}
