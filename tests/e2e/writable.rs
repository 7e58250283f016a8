//! Clusters for the tests that join, write and open tunnels. They are separate, so that the shared fleet stays unchanged.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Cluster, ClusterConfig, Hub, Server, eventually};

use crate::cache::setup::{let_kubefan_read, wait_for_state};

pub struct Clusters {
    /// Like a managed cluster, it limits the lifetime of tokens and fills in token Secrets.
    pub hub: Hub,
    pub east: Cluster,
    pub west: Cluster,
}

pub fn clusters() -> &'static Clusters {
    static CLUSTERS: LazyLock<Clusters> = LazyLock::new(|| {
        let hub = ClusterConfig::new("hub").flags("--service-account-max-token-expiration=2h");
        let hub = hub.controllers("serviceaccount-token");
        let [hub, east, west] = Cluster::start_all([hub, ClusterConfig::new("east"), ClusterConfig::new("west")]);
        Clusters { hub: Hub::install(hub), east, west }
    });
    &CLUSTERS
}

/// Runs with `--allow-writes`. `west` is an `impersonate` member. `east` is a `viewer` whose record holds an
/// administrator's key, so that nothing but kubefan protects it. `KUBEFAN_TEST_CACHE` names core types to cache.
pub fn server() -> &'static Server {
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        let Clusters { hub, east, west } = clusters();
        let cached = std::env::var("KUBEFAN_TEST_CACHE").ok();
        let flags = cached.iter().map(|types| format!("--cache {types}")).collect::<String>();
        let server = hub.serve(&format!("--allow-writes --logging-format json {flags}"));
        server.add("east", east);
        server.join(west, "--access impersonate");
        if let Some(types) = cached {
            let_kubefan_read(west, &types);
            ["east", "west"].iter().for_each(|member| _ = wait_for_state(&server, member, "Current"));
        }
        server
    });
    &SERVER
}

/// Binds `kubefan-reader`, as installed, to a user of the hub.
pub fn grant_reader(hub: &Client, user: &str) {
    let binding = json!({
        "metadata": {"generateName": "admitted-"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "kubefan-reader"},
        "subjects": [{"kind": "User", "name": user}],
    });
    hub.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding);
    await_rule(hub, user, None, &rule("get", "clusters/proxy.proxy.kubefan.io", ""));
}

/// An RBAC rule from comma-separated lists. A resource is written as for kubectl: `clusters/proxy.proxy.kubefan.io`.
pub fn rule(verbs: &str, resources: &str, names: &str) -> Value {
    let (resources, group) = resources.split_once('.').unwrap_or((resources, ""));
    let [verbs, resources, names] =
        [verbs, resources, names].map(|list| list.split_terminator(',').collect::<Vec<_>>());
    json!({"verbs": verbs, "apiGroups": [group], "resources": resources, "resourceNames": names})
}

/// Gives a user these rules in a namespace, or everywhere, and waits until they hold.
#[track_caller]
pub fn grant(cluster: &Client, user: &str, namespace: Option<&str>, rules: &[Value]) {
    let (scope, kind) = namespace.map_or((String::new(), "ClusterRole"), |it| (format!("namespaces/{it}/"), "Role"));
    let roles = format!("/apis/rbac.authorization.k8s.io/v1/{scope}{}s", kind.to_lowercase());
    let metadata = json!({"generateName": "granted-"});
    let role = cluster.create(&roles, &json!({"metadata": metadata, "rules": rules}));
    let binding = json!({
        "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role["metadata"]["name"]},
        "subjects": [{"kind": "User", "name": user}],
    });
    cluster.create(&roles.replace("roles", "rolebindings"), &binding);
    await_rule(cluster, user, namespace, &rules[0]);
}

#[track_caller]
fn await_rule(cluster: &Client, user: &str, namespace: Option<&str>, rule: &Value) {
    let resource = rule["resources"][0].as_str().unwrap();
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "namespace": namespace,
        "verb": rule["verbs"][0],
        "group": rule["apiGroups"][0],
        "resource": resource,
        "subresource": subresource,
        "name": rule["resourceNames"][0],
    });
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    eventually("the grant to hold", || {
        cluster.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)["status"]["allowed"] == true
    });
}
