//! The namespace `oncall` of the shared fleet, which these tests only read.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Output};

use crate::fleet_view::setup::{escaped, pods};
use crate::shared::{Fleet, fleet};

const OBJECTS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: oncall}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec: {containers: [{name: app, image: 'log4j:2.VERSION'}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: oncall}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers: [{name: setup, image: 'log4j:2.VERSION'}]
          containers: [{name: app, image: report}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: oncall}
spec: {rules: [{host: CLUSTER.shop.example}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop, namespace: oncall}
spec: {ports: [{port: 80}], externalIPs: [192.0.2.VERSION]}
";

pub fn oncall() -> &'static Fleet {
    static ONCALL: LazyLock<&Fleet> = LazyLock::new(|| {
        let fleet = fleet();
        for (member, version, restarts) in [(&fleet.east, 14, 7), (&fleet.north, 17, 2), (&fleet.west, 11, 12)] {
            member.create_namespace("oncall");
            member.apply(&OBJECTS.replace("VERSION", &version.to_string()).replace("CLUSTER", member.name()));
            create_pod(member, "oncall", "crashing", &crashing(restarts));
            for (name, host, restarts) in [("web-0", 1, 0), ("web-1", 10, version - 10)] {
                let mut status = running(restarts);
                status["podIP"] = format!("10.{version}.0.{host}").into();
                create_pod(member, "oncall", name, &status);
            }
        }
        fleet
    });
    &ONCALL
}

pub fn create_pod(member: &Client, namespace: &str, name: &str, status: &Value) {
    let memory = if name == "crashing" { "1Gi" } else { "200Mi" };
    let container =
        json!({"name": "app", "image": format!("shop/{name}"), "resources": {"limits": {"memory": memory}}});
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name.trim_end_matches(['-', '0', '1']), "uid": "1"});
    let metadata = json!({"name": name, "annotations": {"a.example/b": name}, "labels": {"role": name}, "ownerReferences": [owner]});
    member.create(&pods(namespace), &json!({"metadata": metadata, "spec": {"containers": [container]}}));
    set_status(member, namespace, name, status);
}

pub fn set_status(member: &Client, namespace: &str, name: &str, status: &Value) {
    member.patch(&format!("{}/{name}/status", pods(namespace)), &json!({"status": status}));
}

pub fn running(restarts: u32) -> Value {
    status(restarts, true, json!({"running": {}}))
}

pub fn crashing(restarts: u32) -> Value {
    status(restarts, false, json!({"waiting": {"reason": "CrashLoopBackOff"}}))
}

fn status(restarts: u32, is_ready: bool, state: Value) -> Value {
    let last = json!({"terminated": {"exitCode": 137, "finishedAt": "2020-01-01T00:00:00Z"}});
    let container = json!({"name": "app", "image": "", "imageID": "", "ready": is_ready, "restartCount": restarts, "state": state, "lastState": last});
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]})
}

/// `kubectl get` on the hub, in `oncall` unless `words` say otherwise.
pub fn ask(words: &str, selector: &str) -> Output {
    oncall().hub.kubectl_command(&format!("get -n oncall {words} --field-selector")).arg(selector).run()
}

/// The first column of what `ask` prints.
#[track_caller]
pub fn names(words: &str, selector: &str) -> Vec<String> {
    let output = ask(&format!("{words} --no-headers --ignore-not-found"), selector);
    output.clean().lines().filter_map(|line| line.split_whitespace().next()).map(str::to_owned).collect()
}

pub fn selecting(path: &str, selector: &str) -> String {
    format!("{path}?fieldSelector={}", escaped(selector))
}
