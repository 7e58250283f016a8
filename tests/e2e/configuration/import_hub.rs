//! A hub that imports from every system, with the roles that `install --import` grants and no others.

use std::sync::LazyLock;

use serde_json::Value;
use xtask::{Cluster, Hub, Server, wait_for};

use super::import_records::definitions;

pub const FLAGS: &str = "--import kubeadmiral --import karmada --import argocd --import cluster-api=capi \
                         --import clusterprofile=profiles,consumers";
pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub static SERVER_AND_HUB: LazyLock<(Server, Hub)> = LazyLock::new(start);

/// The server is ready before any of the systems' types exists.
pub fn start() -> (Server, Hub) {
    let hub = Hub::install(Cluster::start("importing"));
    for namespace in ["kube-admiral-system", "karmada-cluster", "argocd", "capi", "profiles", "consumers"] {
        hub.create_namespace(namespace);
    }
    install(&hub);
    let server = hub.serve(FLAGS);
    assert!(!server.log().contains("--import"), "{}", server.log());
    for definition in definitions() {
        hub.create(DEFINITIONS, &definition);
    }
    hub.kubectl("wait --for condition=Established --timeout 60s crd --all").ok();
    (server, hub)
}

pub fn install(hub: &Hub) {
    hub.kubefan(&format!("install --external localhost:{} {FLAGS}", hub.registered_port())).ok();
}

pub fn path(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let root = if text("/apiVersion") == "v1" { "api" } else { "apis" };
    let scope = object["metadata"]["namespace"].as_str().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{root}/{}/{scope}{}s/{}", text("/apiVersion"), text("/kind").to_lowercase(), text("/metadata/name"))
}

pub fn put(objects: &[Value]) {
    put_on(&SERVER_AND_HUB.1, objects);
}

pub fn put_on(hub: &Hub, objects: &[Value]) {
    let hub = hub.with_header("content-type", "application/apply-patch+yaml");
    for object in objects {
        let reply = hub.send("PATCH", &format!("{}?fieldManager=test&force=true", path(object)), object.to_string());
        assert!(matches!(reply.status, 200 | 201), "{}", reply.text());
    }
}

#[track_caller]
pub fn becomes_unready(name: &str, cause: &str) {
    becomes_unready_on(&SERVER_AND_HUB.0, name, cause);
}

#[track_caller]
pub fn becomes_unready_on(server: &Server, name: &str, cause: &str) {
    wait_for(cause, || {
        let condition = server.wait_until_down(name).to_string();
        assert!(!condition.contains("hunter2"), "{condition}");
        if condition.contains(cause) { Ok(()) } else { Err(condition) }
    });
}
