//! The pods, paths and small fleets that these suites share.

use serde_json::{Value, json};
use xtask::{Client, Reply, Scripted, Server};

use crate::shared::hub;

pub const PROXY: &str = "/apis/proxy.kubefan.io/v1alpha1";
pub const MIRROR: &str = "/apis/fleet.kubefan.io/v1alpha1";
pub const MISSING: &str = "kubefan-missing-clusters";
/// Where a scripted member keeps its pods.
pub const SHOP_PODS: &str = "/api/v1/namespaces/shop/pods";
/// The same, with whichever members answer.
pub const PARTIAL_PODS: &str = "/api/v1/namespaces/shop/pods?strict=false";
pub const STREAMING: &str =
    "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";

pub fn pods(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods")
}

pub fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "app", "image": "app"}]}})
}

pub fn create_pods(cluster: &Client, namespace: &str, names: impl IntoIterator<Item = impl AsRef<str>>) {
    cluster.create_namespace(namespace);
    for name in names {
        cluster.create(&pods(namespace), &pod(name.as_ref()));
    }
}

/// A server of its own, with these members ready.
pub fn serving(members: &[(&str, &Client)]) -> Server {
    let server = hub().sandbox("");
    members.iter().for_each(|(name, member)| server.add(name, member));
    server
}

/// A server of its own, with the scripted members `east` and `west` and their pods.
pub fn scripted_pair(east: &[&str], west: &[&str]) -> (Server, Scripted, Scripted) {
    let east = Scripted::with_pods(east);
    let west = Scripted::with_pods(west);
    (serving(&[("east", &east), ("west", &west)]), east, west)
}

/// A client that asks for lists of metadata alone.
pub fn metadata_only(client: &Client, kind: &str) -> Client {
    client.with_header("accept", &format!("application/json;as={kind};g=meta.k8s.io;v=v1"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub fn entries(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no array"))
}

/// A list's or an object's resourceVersion, ready for a query.
#[track_caller]
pub fn version_of(object: &Value) -> String {
    escaped(text(&object["metadata"]["resourceVersion"]))
}

pub fn escaped(parameter: &str) -> String {
    form_urlencoded::byte_serialize(parameter.as_bytes()).collect()
}

/// The continue token, ready for a query, unless this is the last page.
pub fn token_of(page: &Reply) -> Option<String> {
    page.ok()["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(escaped)
}

/// Every page of a list whose path has a query.
#[track_caller]
pub fn pages(client: &Client, path: &str) -> Vec<Reply> {
    let mut pages = vec![client.get(path)];
    while let Some(token) = pages.last().and_then(token_of) {
        assert!(pages.len() < 200, "{path} never ends");
        pages.push(client.get(&format!("{path}&continue={token}")));
    }
    pages
}

pub fn headings(table: &Value) -> Vec<&str> {
    entries(&table["columnDefinitions"]).iter().map(|column| text(&column["name"])).collect()
}

/// A Table's cells under one heading.
#[track_caller]
pub fn column(table: &Value, heading: &str) -> Vec<Value> {
    let index = headings(table).iter().position(|name| *name == heading);
    let index = index.unwrap_or_else(|| panic!("no {heading} among {:?}", headings(table)));
    entries(&table["rows"]).iter().map(|row| row["cells"][index].clone()).collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, wanted: &[&str]) {
    wanted.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[track_caller]
pub fn assert_omits(text: &str, unwanted: &[&str]) {
    unwanted.iter().for_each(|part| assert!(!text.contains(part), "{part:?} in:\n{text}"));
}

/// client-go lists again after either form of 410: the answer's status, or an event.
#[track_caller]
pub fn assert_expired(client: &Client, watch: &str) {
    let mut stream = client.stream(watch);
    if stream.status != 410 {
        assert_eq!(stream.change(), "ERROR 410", "{watch}");
    }
}
