//! The objects that are watched, and the ways to reach them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::{Client, Process, kubefan, scratch_file, scratch_folder};

use crate::writable::{clusters, grant, grant_reader, rule, server};

pub fn configmaps(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps")
}

pub fn watch(namespace: &str) -> String {
    format!("{}?watch=1", configmaps(namespace))
}

pub fn put(cluster: &Client, namespace: &str, name: &str) {
    cluster.create_namespace(namespace);
    cluster.create(&configmaps(namespace), &json!({"metadata": {"name": name}, "data": {"text": "two\nlines, é"}}));
}

/// Puts the ConfigMap `first` into east and west.
pub fn populate(namespace: &str) {
    server();
    clusters().hub.create_namespace(namespace);
    [&clusters().east, &clusters().west].into_iter().for_each(|member| put(member, namespace, "first"));
}

/// One user's clients of the hub and of kubefan's own port.
pub fn routes(user: &Client) -> [Client; 2] {
    [clusters().hub.with_user_of(user), server().with_user_of(user)]
}

/// The watch of a namespace's ConfigMaps on the fleet view, on east's URL and on the mirror.
pub fn watches(namespace: &str) -> [String; 3] {
    let proxy = "/apis/proxy.kubefan.io/v1alpha1";
    let watch = watch(namespace);
    [
        format!("{proxy}/fleets/all/proxy{watch}"),
        format!("{proxy}/clusters/east/proxy{watch}"),
        watch.replace("/api/v1", "/apis/fleet.kubefan.io/v1alpha1"),
    ]
}

/// The token of a new ServiceAccount that may use kubefan, and watch this namespace's ConfigMaps.
pub fn watcher_token(cluster: &xtask::Cluster, namespace: &str) -> String {
    cluster.create_namespace(namespace);
    let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
    cluster.create(&accounts, &json!({"metadata": {"name": "watcher"}}));
    let name = format!("system:serviceaccount:{namespace}:watcher");
    grant(cluster, &name, Some(namespace), &[rule("watch,list", "configmaps", "")]);
    if cluster.name() == "hub" {
        grant_reader(cluster, &name);
    }
    token_of(&cluster.service_account(namespace, "watcher"))
}

pub fn token_of(client: &Client) -> String {
    client.kubeconfig_json("lab")["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// `kubefan local` for east and west, and a client of its root.
pub fn local() -> (Process, Client) {
    let [mut config, west] = [&clusters().east, &clusters().west].map(|it| it.kubeconfig_json(it.name()));
    for list in ["clusters", "users", "contexts"] {
        config[list].as_array_mut().unwrap().push(west[list][0].clone());
    }
    let members = scratch_file("config", config.to_string());
    let written = scratch_folder("written").join("fleet");
    let process = kubefan("local --write-kubeconfig").arg(&written).env("KUBECONFIG", members).spawn();
    process.wait_for_output("Serving until");
    let config = clusters().east.kubectl_command("config view --raw -o json").env("KUBECONFIG", written).run().json();
    let text = |pointer| config.pointer(pointer).and_then(Value::as_str).unwrap();
    let port = text("/clusters/0/cluster/server").parse::<http::Uri>().unwrap().port_u16().unwrap();
    let authority = STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data")).unwrap();
    (process, Client::new(port, str::from_utf8(&authority).unwrap()).with_token(text("/users/0/user/token")))
}
