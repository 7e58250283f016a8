//! Two real members to which tests add CRDs and Namespaces, each test in a group or a Namespace of its own.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Cluster, ClusterConfig, Server, eventually_eq};

use crate::shared::hub;

pub const NAMESPACES: &str = "/api/v1/namespaces";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub fn members() -> &'static [Cluster; 2] {
    static MEMBERS: LazyLock<[Cluster; 2]> =
        LazyLock::new(|| Cluster::start_all([ClusterConfig::new("east"), ClusterConfig::new("west")]));
    &MEMBERS
}

/// A new server, so that it knows every type that exists by now.
pub fn serve(flags: &str) -> Server {
    let server = hub().sandbox(flags);
    members().iter().for_each(|member| server.add(member.name(), member));
    server
}

/// A namespaced kind that takes any fields. The first version is stored.
pub fn crd(group: &str, kind: &str, versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        |name: &&str| json!({"name": name, "served": true, "storage": *name == versions[0], "schema": schema});
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": kind},
            "versions": versions.iter().map(version).collect::<Value>(),
        },
    })
}

/// Creates the CRD and its object `main`, in `default` if it is namespaced. Returns the object's path.
pub fn install(member: &Client, crd: &Value) -> String {
    member.create(CRDS, crd);
    let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap();
    let group = text("/spec/group");
    let plural = text("/spec/names/plural");
    let aggregated =
        member.with_header("accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
    let versions_listed = || {
        let document = aggregated.get("/apis").ok();
        let ours = document["items"].as_array().unwrap().iter().filter(|it| it["metadata"]["name"] == group);
        let versions = ours.flat_map(|it| it["versions"].as_array().unwrap());
        versions.filter(|it| it["resources"].to_string().contains(&format!("{plural:?}"))).count()
    };
    eventually_eq(versions_listed, crd["spec"]["versions"].as_array().unwrap().len());
    let api_version = format!("{group}/{}", text("/spec/versions/0/name"));
    let scope = if text("/spec/scope") == "Namespaced" { "/namespaces/default" } else { "" };
    let path = format!("/apis/{api_version}{scope}/{plural}");
    let kind = text("/spec/names/kind");
    let spec = json!({"replicas": 1});
    member.create(&path, &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "main"}, "spec": spec}));
    format!("{path}/main")
}

/// Clients that ask for one object, its Table and its metadata.
pub fn in_every_form(client: &Client) -> [Client; 3] {
    [client.clone(), client.tables(), crate::fleet_view::setup::metadata_only(client, "PartialObjectMetadata")]
}

/// Creates a Namespace with the label `test`, by which a test lists its own.
pub fn create_labelled(member: &Client, name: &str, test: &str) {
    member.create(NAMESPACES, &json!({"metadata": {"name": name, "labels": {"test": test}}}));
}

/// As in `shop of east: 2, 0 terminating`.
pub fn summary(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or("?");
    format!(
        "{} of {}: {}, {} terminating",
        text("/metadata/name"),
        text("/metadata/labels/kubefan.io~1cluster"),
        text("/metadata/annotations/kubefan.io~1cluster-count"),
        text("/metadata/annotations/kubefan.io~1terminating-count"),
    )
}
