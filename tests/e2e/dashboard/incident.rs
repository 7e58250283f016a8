//! The namespace `incident` of the shared fleet, which the tests of `find` and `where` only read.
//!
//! east is healthy. west runs an old `till`, whose pod runs out of memory, and its `ledger` has no pod available. north has
//! only the ConfigMap.

use std::sync::LazyLock;

use serde_json::json;
use xtask::{Client, Output, eventually_eq};

use crate::shared::{Fleet, fleet};

const OBJECTS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: incident, labels: {tier: front}}
spec:
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec: {containers: [{name: app, image: 'acme/pay:1.VERSION'}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger, namespace: incident}
spec:
  serviceName: ledger
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec: {containers: [{name: app, image: 'acme/db:9'}]}
---
apiVersion: v1
kind: Service
metadata: {name: till, namespace: incident}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: door, namespace: incident}
spec: {rules: [{host: CLUSTER.acme.example}]}
";

pub fn incident() -> &'static Fleet {
    static SEEDED: LazyLock<&Fleet> = LazyLock::new(|| {
        let fleet = fleet();
        for member in fleet.members() {
            member.create_namespace("incident");
            let line = |n| format!("key{n} = {}\n", if n == 20 && member.name() == "west" { "off" } else { "on" });
            let data = json!({"app.conf": (1..=42).map(line).collect::<String>()});
            member
                .create("/api/v1/namespaces/incident/configmaps", &json!({"metadata": {"name": "conf"}, "data": data}));
        }
        seed(&fleet.east, "east", 2, "10.77.0.1");
        seed(&fleet.west, "west", 1, "10.77.0.12");
        fleet
    });
    &SEEDED
}

fn seed(member: &Client, cluster: &str, version: u32, address: &str) {
    member.apply(&OBJECTS.replace("VERSION", &version.to_string()).replace("CLUSTER", cluster));
    let report = |group: &str, object: &str, status| {
        member.patch(&format!("{group}/namespaces/incident/{object}/status"), &json!({"status": status}));
    };
    let is_healthy = cluster == "east";
    // One whose spec has never changed would count as starting.
    member
        .patch("/apis/apps/v1/namespaces/incident/statefulsets/ledger", &json!({"spec": {"revisionHistoryLimit": 5}}));
    for (object, generation, ready) in [("deployments/till", 1, 1), ("statefulsets/ledger", 2, u32::from(is_healthy))] {
        let status = json!({
            "observedGeneration": generation, "replicas": 1, "updatedReplicas": 1,
            "readyReplicas": ready, "availableReplicas": ready,
        });
        report("/apis/apps/v1", object, status);
    }
    report(
        "/apis/networking.k8s.io/v1",
        "ingresses/door",
        json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.77"}]}}),
    );

    let name = format!("till-{}", &cluster[..1]);
    let image = format!("acme/pay:1.{version}");
    let spec = json!({"containers": [{"name": "app", "image": image}]});
    let pod = json!({"metadata": {"name": name, "generateName": "till-"}, "spec": spec});
    member.create("/api/v1/namespaces/incident/pods", &pod);
    let mut container = json!({"name": "app", "image": image, "imageID": "", "ready": is_healthy, "restartCount": 0});
    if !is_healthy {
        container["restartCount"] = 7.into();
        container["state"] = json!({"waiting": {"reason": "CrashLoopBackOff"}});
        container["lastState"] = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
    }
    let ready = json!({"type": "Ready", "status": if is_healthy { "True" } else { "False" }});
    let status = json!({"phase": "Running", "podIP": address, "conditions": [ready], "containerStatuses": [container]});
    report("/api/v1", &format!("pods/{name}"), status);
}

/// Runs kubefan through the hub, in `incident`.
pub fn run(words: &str) -> Output {
    incident().hub.kubefan(&format!("{words} -n incident"))
}

/// A user of the hub who may use the fleet, and list only these types, as `kubectl create clusterrole` takes them.
pub fn user_who_may_list(name: &str, types: &str) -> Client {
    let hub = incident().hub;
    hub.kubectl(&format!("create clusterrole {name} --verb list --resource {types}")).ok();
    for role in ["kubefan-reader", name] {
        hub.kubectl(&format!("create clusterrolebinding {name}-{role} --clusterrole {role} --user {name}")).ok();
    }
    let question = format!("auth can-i list {} -A", types.split(',').next().unwrap());
    eventually_eq(|| hub.user(name).kubectl(&question).status.success(), true);
    hub.user(name)
}
