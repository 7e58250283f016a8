//! Scripted members that serve every type of the page's views, and fleets of them.

use serde_json::{Value, json};
use xtask::{Record, Relay, Scripted, Server, Type, eventually_eq};

use crate::shared::hub;

const REGIONS: [&str; 4] = ["asia", "europe", "us-east", "us-west"];

/// The last member is behind a relay, which can take it off the network.
pub struct ScriptedFleet {
    pub server: Server,
    pub members: Vec<Scripted>,
    last_network: Relay,
}

impl ScriptedFleet {
    /// `populate` gets each member with its number. Members have four regions in turn, and every fifth is staging.
    pub fn start(count: usize, flags: &str, populate: impl Fn(usize, &Scripted)) -> ScriptedFleet {
        let server = hub().sandbox(flags);
        let members: Vec<_> = (0..count).map(|_| member()).collect();
        let last_network = Relay::to(members[count - 1].port());
        for (number, member) in members.iter().enumerate() {
            member.use_real_tokens();
            populate(number, member);
            let port = if number + 1 == count { last_network.port() } else { member.port() };
            let record = Record::new(&member_name(number), &member.with_port(port));
            let stage = if number % 5 == 4 { "staging" } else { "prod" };
            server.write(&record.label("region", REGIONS[number % 4]).label("stage", stage));
        }
        let ready = || server.get("/apis/proxy.kubefan.io/v1alpha1/fleets/all").ok()["status"]["readyMembers"].take();
        eventually_eq(ready, count);
        ScriptedFleet { server, members, last_network }
    }

    pub fn last(&self) -> &Scripted {
        self.members.last().unwrap()
    }

    pub fn disconnect_last(&self) {
        self.last_network.disconnect();
    }

    pub fn reconnect_last(&self) {
        self.last_network.point_at(self.last().port());
    }

    /// How many lists of this type the members but the last have been asked for.
    pub fn steady_lists(&self, plural: &str) -> usize {
        let steady = self.members.iter().rev().skip(1);
        steady.flat_map(|member| member.calls(&format!("/{plural}"))).filter(|call| !call.is_watch()).count()
    }
}

pub fn member_name(number: usize) -> String {
    format!("retail-store-{number:03}")
}

pub fn member() -> Scripted {
    let member = Scripted::start();
    member.offer(Type { namespaced: false, ..Type::namespaced("v1", "nodes", "Node") });
    for (version, plural, kind) in [
        ("apps/v1", "deployments", "Deployment"),
        ("apps/v1", "replicasets", "ReplicaSet"),
        ("apps/v1", "statefulsets", "StatefulSet"),
        ("apps/v1", "daemonsets", "DaemonSet"),
        ("batch/v1", "cronjobs", "CronJob"),
        ("batch/v1", "jobs", "Job"),
        ("v1", "events", "Event"),
    ] {
        member.offer(Type::namespaced(version, plural, kind));
    }
    member
}

pub fn deployment(name: &str, tag: &str, ready: u32) -> Value {
    let spec =
        json!({"replicas": 2, "template": {"spec": {"containers": [{"name": "main", "image": format!("app:{tag}")}]}}});
    let status = json!({"replicas": 2, "updatedReplicas": 2, "readyReplicas": ready, "availableReplicas": ready});
    json!({"metadata": {"namespace": "shop", "name": name, "uid": name}, "spec": spec, "status": status})
}

pub fn failed_deployment(name: &str, tag: &str) -> Value {
    let mut failed = deployment(name, tag, 0);
    let stuck = json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
    failed["status"]["conditions"] = json!([stuck]);
    failed
}

/// With ten cores.
pub fn node(is_ready: bool) -> Value {
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "reason": "KubeletState"});
    let status = json!({"allocatable": {"cpu": "10", "memory": "32Gi", "pods": "110"}, "conditions": [ready]});
    json!({"metadata": {"name": "node-1", "uid": "node-1"}, "spec": {}, "status": status})
}

/// It runs on that node.
pub fn pod(name: &str, millicores: usize) -> Value {
    let resources = json!({"requests": {"cpu": format!("{millicores}m"), "memory": "4Gi"}});
    let spec =
        json!({"nodeName": "node-1", "containers": [{"name": "main", "image": "app:1", "resources": resources}]});
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"metadata": {"namespace": "shop", "name": name, "uid": name}, "spec": spec, "status": status})
}

pub fn event(name: &str, [kind, object]: [&str; 2], reason: &str, time: &str) -> Value {
    json!({
        "metadata": {"namespace": "shop", "name": name},
        "involvedObject": {"kind": kind, "namespace": "shop", "name": object},
        "type": "Warning",
        "reason": reason,
        "message": "something went wrong",
        "lastTimestamp": time,
    })
}
