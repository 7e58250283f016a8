use serde_json::json;
use xtask::{Cluster, Kubelet, Scripted};

use super::{incomplete, incomplete_json, lines};
use crate::shared::hub;

#[test]
fn free_capacity_counts_only_scheduled_unfinished_pods_and_is_never_negative() {
    let cluster = Cluster::start("full");
    let stopped = Scripted::start();
    let _node = Kubelet::start(&cluster, "node");
    let asking = |name, cpu, memory| json!({"name": name, "image": "i", "resources": {"requests": {"cpu": cpu, "memory": memory}}});
    let create = |name, spec| {
        cluster.create("/api/v1/namespaces/default/pods", &json!({"metadata": {"name": name}, "spec": spec}))
    };
    create("pending", json!({"containers": [asking("a", "100", "1Ti")]}));
    create("done", json!({"nodeName": "node", "containers": [asking("a", "100", "1Ti")]}));
    cluster.patch("/api/v1/namespaces/default/pods/done/status", &json!({"status": {"phase": "Succeeded"}}));
    let mut sidecar = asking("sidecar", "250m", "1Gi");
    sidecar["restartPolicy"] = "Always".into();
    let inits = [sidecar, asking("init", "1", "1Gi")];
    create(
        "running",
        json!({"nodeName": "node", "initContainers": inits, "containers": [asking("a", "500m", "19Gi")]}),
    );
    let server = hub().sandbox("");
    server.join(&cluster, "");
    server.add("stopped", &stopped);
    drop(stopped);
    server.wait_until_down("stopped");

    let output = server.kubefan("capacity");
    incomplete(&output);
    let rows = lines(&output);
    let figures = "1/1 1.25/4 (31%) 2.75 20/16Gi (125%) 0Gi 1/110 (1%) 109";
    assert_eq!([&rows[1], &rows[3]], [&format!("full {figures}"), &format!("TOTAL {figures}")]);
    assert!(rows[2].starts_with("stopped Unknown: "), "{rows:#?}");
    let answer = incomplete_json(&server.kubefan("capacity -o json"));
    assert_eq!(answer["clusters"]["full"]["cpuMillis"], json!({"allocatable": 4000, "requested": 1250, "free": 2750}));
    assert!(answer["clusters"]["stopped"].is_null() && answer["missing"]["stopped"].is_string(), "{answer}");
}

#[test]
fn taints_and_resizes_count_as_they_do_for_the_scheduler() {
    let cluster = Cluster::start("tainted");
    let _nodes = ["NoSchedule", "NoExecute", "PreferNoSchedule"].map(|effect| {
        let node = Kubelet::start(&cluster, &effect.to_lowercase());
        let taints = json!({"spec": {"taints": [{"key": "dedicated", "effect": effect}]}});
        cluster.patch(&format!("/api/v1/nodes/{}", effect.to_lowercase()), &taints);
        node
    });
    let containers = |a: &str, b: &str| {
        [("a", a), ("b", b)]
            .map(|(name, cpu)| json!({"name": name, "image": "i", "resources": {"requests": {"cpu": cpu}}}))
    };
    let spec = json!({"nodeName": "prefernoschedule", "containers": containers("2", "1")});
    cluster.create("/api/v1/namespaces/default/pods", &json!({"metadata": {"name": "resizing"}, "spec": spec}));
    let status = json!({"status": {"containerStatuses": containers("1", "2")}});
    let stored = cluster.patch("/api/v1/namespaces/default/pods/resizing/status", &status);
    assert_eq!(stored["status"]["containerStatuses"][1]["resources"]["requests"]["cpu"], "2");

    let capacity = cluster.kubefan("capacity --local -o json").json()["total"].take();
    let cpu = json!({"allocatable": 12_000, "requested": 3000, "free": 1000});
    assert_eq!((&capacity["schedulableNodes"], &capacity["cpuMillis"]), (&json!(1), &cpu));
}
