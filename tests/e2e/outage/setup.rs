//! A fleet of two real members, one of which stays cut off.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Relay, Server, eventually_eq};

use crate::cache::setup::{caching, wait_for_state};
use crate::fleet_view::setup::{PROXY, create_pods};
use crate::shared::{fleet, hub};

pub const K9S: &str = "k9s/v0.0.0 (linux/amd64) kubernetes/$Format";
pub const HEADLAMP: &str = "Headlamp 0.45.0 (linux/amd64)";
pub const PLACEHOLDER: &str = "cluster-unreachable@west";
pub const PODS: &str = "/api/v1/namespaces/outage/pods";

/// In the namespace `outage`, each member has the pods `a` and `b` and the Deployment `checkout`, which has rolled out.
/// Both types are cached, so west has a last known state. Tests change nothing there.
///
/// The fleets `strict`, `partial` and `recent` have both members, with `strict: true`, `strict: false` and `lastKnown`.
pub fn west_is_down() -> &'static Server {
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        let east = &fleet().east;
        let west = &fleet().west;
        for member in [east, west] {
            create_pods(member, "outage", ["a", "b"]);
            roll_out(member, "outage", "checkout");
        }

        let relay = Relay::to(west.port());
        let server = caching("pods,deployments.apps", &[("east", east), ("west", &west.with_port(relay.port()))]);
        let fleets = json!({
            "strict": "{selector: '', strict: true}",
            "partial": "{selector: '', strict: false, lastKnown: 1h}",
            "recent": "{selector: '', lastKnown: 1h}",
            "nobody": "{selector: env=prd}",
        });
        define_fleets(&server, &fleets);

        relay.disconnect();
        server.wait_until_down("west");
        wait_for_state(&server, "west", "LastKnown");
        // Its port must not be given to another server.
        std::mem::forget(relay);
        server
    });
    &SERVER
}

pub fn define_fleets(server: &Server, fleets: &Value) {
    let config_maps = format!("/api/v1/namespaces/{}/configmaps", server.namespace());
    hub().create(&config_maps, &json!({"metadata": {"name": "kubefan-fleets"}, "data": fleets}));
    eventually_eq(|| server.get(&format!("{PROXY}/fleets")).names().len(), fleets.as_object().unwrap().len() + 1);
}

/// A Deployment with the label `app=NAME`, whose status says that its one pod is available.
pub fn roll_out(member: &Client, namespace: &str, name: &str) {
    member.kubectl(&format!("create deployment {name} -n {namespace} --image app")).ok();
    let status = json!({
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        "conditions": [{"type": "Available", "status": "True"}],
    });
    member
        .patch(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}/status"), &json!({"status": status}));
}

pub fn as_viewer(client: &Client, user_agent: &str) -> Client {
    client.with_header("user-agent", user_agent)
}
