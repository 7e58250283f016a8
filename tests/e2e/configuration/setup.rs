//! What these suites put on the shared members, and the kubeconfigs that lead there.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::programs::{self, Version};
use xtask::{Client, Cluster, Command, kubefan};

use crate::shared::{self, Fleet};

pub const NAMESPACE: &str = "trust";
pub const PODS: &str = "/api/v1/namespaces/trust/pods";
pub const CLUSTERS: &str = "/apis/proxy.kubefan.io/v1alpha1/clusters";
pub const LIST: &str = "get pods -n trust -o name";

/// The shared fleet, with a pod `in-NAME` on each member, and an account `admin` that may do anything there.
pub fn fleet() -> &'static Fleet {
    static SEEDED: LazyLock<&Fleet> = LazyLock::new(|| {
        let fleet = shared::fleet();
        for member in fleet.members() {
            member.create_namespace(NAMESPACE);
            let spec = json!({"containers": [{"name": "web", "image": "web"}]});
            member.create(PODS, &json!({"metadata": {"name": format!("in-{}", member.name())}, "spec": spec}));
            member.create("/api/v1/namespaces/trust/serviceaccounts", &json!({"metadata": {"name": "admin"}}));
            bind(member, "cluster-admin", json!({"kind": "ServiceAccount", "namespace": NAMESPACE, "name": "admin"}));
        }
        fleet
    });
    &SEEDED
}

pub fn bind(cluster: &Client, role: &str, subject: Value) {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    let binding = json!({"metadata": {"generateName": "trust-"}, "roleRef": role, "subjects": [subject]});
    cluster.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding);
}

/// A new token of that member's `admin`.
pub fn token(member: &Cluster) -> String {
    let config = member.service_account(NAMESPACE, "admin").kubeconfig_json("");
    config["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// One kubeconfig with a context of each name. The first is current.
pub fn kubeconfig(contexts: &[(&str, &Client)]) -> Value {
    let parts: Vec<_> = contexts.iter().map(|(name, client)| client.kubeconfig_json(name)).collect();
    let mut whole = parts[0].clone();
    for list in ["clusters", "users", "contexts"] {
        whole[list] = parts.iter().map(|part| part[list][0].clone()).collect();
    }
    whole
}

pub fn kubectl() -> PathBuf {
    programs::kubernetes(Version::Current).unwrap().kubectl
}

/// `kubefan local FLAGS -- kubectl WORDS`.
pub fn local_kubectl(flags: &str, words: &str) -> Command {
    kubefan(&format!("local {flags} --")).arg(kubectl()).words(words)
}

/// A client for the server behind a kubeconfig that `kubefan local` wrote.
pub fn client_of(kubeconfig: &std::path::Path) -> Client {
    use base64::Engine;
    let config = Command::new(kubectl()).words("config view --raw --minify -o json").env("KUBECONFIG", kubeconfig);
    let config = config.run().json();
    let text = |pointer| config.pointer(pointer).and_then(Value::as_str).unwrap();
    let authority = text("/clusters/0/cluster/certificate-authority-data");
    let authority = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(authority).unwrap()).unwrap();
    let server: http::Uri = text("/clusters/0/cluster/server").parse().unwrap();
    assert_eq!(server.host(), Some("127.0.0.1"));
    Client::new(server.port_u16().unwrap(), &authority).with_token(text("/users/0/user/token"))
}
