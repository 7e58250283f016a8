//! The release gate of `docs/where.md`, run as it is written there.

use serde_json::json;
use xtask::{Client, Cluster, Output, Record, eventually_eq, kubefan, scratch_file};

use super::{deploy_web, deployments, incomplete};
use crate::shared::{fleet, hub};

const MANUAL: &str = include_str!("../../../docs/where.md");

/// With the test's own namespace.
fn commands() -> Vec<String> {
    let (_, section) = MANUAL.split_once("## A release gate").unwrap();
    let script = section.split("```").nth(1).unwrap();
    script.lines().filter(|line| line.starts_with("kube")).map(|line| line.replace("-n shop", "-n gate")).collect()
}

fn report_rollout(cluster: &Client, has_succeeded: bool) {
    let status = if has_succeeded { "True" } else { "False" };
    let reason = if has_succeeded { "NewReplicaSetAvailable" } else { "ProgressDeadlineExceeded" };
    let conditions =
        json!([{"type": "Available", "status": status}, {"type": "Progressing", "status": status, "reason": reason}]);
    cluster.patch(&format!("{}/web/status", deployments("gate")), &json!({"status": {"conditions": conditions}}));
}

#[test]
fn each_command_passes_a_good_release_and_fails_a_broken_one_also_once_its_cluster_is_down() {
    let server = hub().sandbox("");
    let west = Cluster::start("west");
    for member in [&*fleet().east, &*west] {
        deploy_web(member, "gate", "web:2", 3);
        report_rollout(member, true);
    }
    server.write(&Record::new("east", &fleet().east).label("env", "prod"));
    server.write(&Record::new("west", &west).label("env", "prod"));
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"prod": "selector: env=prod"}});
    hub().create(&format!("/api/v1/namespaces/{}/configmaps", server.namespace()), &fleets);
    ["east", "west"].iter().for_each(|name| _ = server.wait_until_ready(name));
    eventually_eq(|| server.named_fleet("prod").get("/api").status, 200);

    let contexts = scratch_file("contexts", server.kubefan("kubeconfig").clean());
    let run = |line: &str| -> Output {
        let (program, words) = line.split_once(' ').unwrap();
        let command = if program == "kubectl" { server.kubectl_command(words) } else { kubefan(words) };
        command.env("KUBECONFIG", &contexts).run()
    };
    let [rollout_status, wait, check] = &commands()[..] else { panic!("{:?}", commands()) };

    for line in [rollout_status, wait, check] {
        assert!(run(line).ok().contains("west"), "{line}");
    }

    report_rollout(&west, false);
    assert!(run(rollout_status).failed().contains("exceeded its progress deadline"));
    assert!(run(&wait.replace("--timeout 5m", "--timeout 0")).failed().contains("web@west"));
    assert_eq!(run(check).status.code(), Some(1));

    west.stop();
    server.wait_until_down("west");
    for line in [rollout_status, wait] {
        assert!(run(line).failed().contains("cluster west"), "{line}");
    }
    let unknown = run(check);
    assert!(incomplete(&unknown).contains("Unknown") && unknown.stderr.contains("no answer from west"), "{unknown:?}");
}
