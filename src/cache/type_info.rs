//! One type, as one member serves it.

use serde::Deserialize;

use super::cells::CellRule;
use super::summary::SummaryPaths;
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::names::is_own_group;
use crate::api::path::ResourcePath;
use crate::api::table::Columns;
use crate::query::HealthCheck;
use crate::workloads::group_kind::GroupKind;

/// If any of this changes, the same object may be served differently, so everything is loaded again.
#[derive(Debug, PartialEq)]
pub struct TypeInfo {
    pub served: ServedType,
    pub health: HealthCheck,
    pub list_kind: Option<String>,
    pub columns: Columns,
    /// `None` if it is not known which cells tell elapsed time.
    pub cell_rules: Option<Vec<CellRule>>,
    /// For an object's own values, and for those that it may have in common with others.
    pub summary: [SummaryPaths; 2],
    /// `None` if there is no CRD, or if kubefan may not read it.
    pub crd: Option<CrdRevision>,
    /// The member sends these with every answer, for example about a deprecated type.
    pub warnings: Vec<String>,
}

/// The part of a CRD's metadata that changes with its spec.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CrdRevision {
    uid: String,
    generation: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServedType {
    pub path: ResourcePath,
    pub kind: String,
    pub is_namespaced: bool,
    pub has_status: bool,
    pub server_version: String,
}

impl ServedType {
    /// `name` is a plural, a singular, a kind or a short name, and may go on with `.GROUP`, `.VERSION` for the core group, or
    /// `.VERSION.GROUP`. As in kubectl, the first group and version that has it wins.
    pub fn resolve(name: &str, catalog: &Catalog, server_version: &str) -> Option<Self> {
        let (name, qualifier) = name.split_once('.').map_or((name, None), |(name, rest)| (name, Some(rest)));
        let has_name = |it: &&Resource| {
            let names =
                [&it.resource, &it.singular_resource, &it.response_kind.kind].into_iter().chain(&it.short_names);
            names.into_iter().any(|known| known.eq_ignore_ascii_case(name)) && it.allows("list") && it.allows("watch")
        };

        let groups = catalog.groups.iter().filter(|group| !is_own_group(&group.name));
        let mut versions = groups.flat_map(|group| group.versions.iter().map(move |version| (&group.name, version)));
        versions.find_map(|(group, version)| {
            let with_version = || format!("{}.{group}", version.name);
            if qualifier.is_some_and(|it| it != group && it != with_version().trim_end_matches('.')) {
                return None;
            }

            let resource = version.resources.iter().find(has_name)?;
            Some(Self {
                path: ResourcePath {
                    group: group.clone(),
                    version: version.name.clone(),
                    resource: resource.resource.clone(),
                    ..ResourcePath::default()
                },
                kind: resource.response_kind.kind.clone(),
                is_namespaced: resource.is_namespaced(),
                has_status: resource.has_status(),
                server_version: server_version.to_owned(),
            })
        })
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind { group: &self.path.group, kind: &self.kind }
    }

    /// Whether the path is for objects of this type.
    pub fn has(&self, path: &ResourcePath) -> bool {
        let is_in_scope =
            if self.is_namespaced { path.namespace.is_some() || path.name.is_none() } else { path.namespace.is_none() };
        path.is(&self.path.group, &self.path.resource)
            && path.version == self.path.version
            && path.subresource.is_none()
            && is_in_scope
    }
}
