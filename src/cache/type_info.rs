//! One type, as one member serves it.

use serde::Deserialize;

use super::cells::CellRule;
use super::summary::SummaryPaths;
use crate::api::discovery::catalog::{Catalog, FoundResource};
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
    /// `name` is as kubectl takes it.
    pub fn resolve(name: &str, catalog: &Catalog, server_version: &str) -> Option<Self> {
        let FoundResource { group, version, resource } =
            catalog.find(name, |it| it.allows("list") && it.allows("watch"))?;
        Some(Self {
            path: ResourcePath {
                group: group.to_owned(),
                version: version.to_owned(),
                resource: resource.resource.clone(),
                ..ResourcePath::default()
            },
            kind: resource.response_kind.kind.clone(),
            is_namespaced: resource.is_namespaced(),
            has_status: resource.has_status(),
            server_version: server_version.to_owned(),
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
