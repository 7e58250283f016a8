//! kubefan's own two groups, as the hub discovers them.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::api::discovery::catalog::{Catalog, Group, Kind, Resource, Subresource, Version};
use crate::api::names::{MIRROR_GROUP, PROXY_GROUP, VERSION};
use crate::fleet::FleetContext;
use crate::fleet::discovery::{Memo, count_resources};
use crate::fleet::mirror::{MirroredType, mirrored_types};

static CATALOGS: Memo<Vec<MirroredType>, (), Catalog> = Memo::new(count_resources);

pub fn catalog(context: &FleetContext) -> Arc<Catalog> {
    let mirrored = mirrored_types(context);
    CATALOGS.get_or_compute(std::slice::from_ref(&mirrored), (), || catalog_with(&mirrored))
}

fn catalog_with(mirrored: &[MirroredType]) -> Catalog {
    let mirror = mirrored.iter().map(|MirroredType { resource: original, .. }| Resource {
        resource: original.resource.clone(),
        response_kind: kind(MIRROR_GROUP, &original.response_kind.kind),
        scope: original.scope.clone(),
        singular_resource: original.singular_resource.clone(),
        // With `watch` or `delete`, the garbage collector and the quota controller would follow every type.
        verbs: texts(&["get", "list"]),
        ..Resource::default()
    });

    let proxy = vec![
        own_type("Cluster", vec![subresource("tunnel", "Cluster", &["get"])]),
        own_type("Fleet", vec![subresource("members", "ClusterList", &["get"])]),
    ];

    let groups = [(MIRROR_GROUP, mirror.collect()), (PROXY_GROUP, proxy)]
        .into_iter()
        .filter(|(_, resources)| !resources.is_empty());
    let group = |(name, resources): (&str, Vec<Resource>)| Group {
        name: name.to_owned(),
        versions: vec![Version { name: VERSION.to_owned(), resources }],
    };
    Catalog { groups: groups.map(group).map(Arc::new).collect(), orphans: Vec::new() }
}

/// The document at `/version`.
pub fn version() -> Value {
    json!({
        "major": env!("CARGO_PKG_VERSION_MAJOR"),
        "minor": env!("CARGO_PKG_VERSION_MINOR"),
        "gitVersion": concat!("v", env!("CARGO_PKG_VERSION")),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

fn subresource(name: &str, response_kind: &str, verbs: &[&str]) -> Subresource {
    Subresource { subresource: name.to_owned(), response_kind: kind(PROXY_GROUP, response_kind), verbs: texts(verbs) }
}

fn own_type(name: &str, mut subresources: Vec<Subresource>) -> Resource {
    subresources.push(subresource("proxy", name, &["create", "delete", "get", "patch", "update"]));
    Resource {
        resource: format!("{}s", name.to_lowercase()),
        response_kind: kind(PROXY_GROUP, name),
        scope: "Cluster".to_owned(),
        singular_resource: name.to_lowercase(),
        verbs: texts(&["get", "list", "watch"]),
        subresources,
        ..Resource::default()
    }
}

fn kind(group: &str, name: &str) -> Kind {
    Kind { group: group.to_owned(), version: VERSION.to_owned(), kind: name.to_owned() }
}

fn texts(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
