//! `kubefan where` as a release gate, and the commands of `docs/guides/search.md`, run as they are written there.

use serde_json::json;
use xtask::{Client, Cluster, Output, Record, Terminal, eventually_eq, kubefan, kubefan_binary, scratch_file};

use super::{deploy_web, deployments, incomplete};
use crate::shared::{fleet, hub};

const MANUAL: &str = include_str!("../../../docs/guides/search.md");

/// With the test's own namespace.
fn commands() -> Vec<String> {
    let (_, section) = MANUAL.split_once("## A release gate").unwrap();
    let (section, _) = section.split_once("\n## ").unwrap();
    section
        .lines()
        .filter(|line| line.starts_with("kubectl --") || line.starts_with("kubefan where"))
        .map(|line| line.replace("-n shop", "-n gate"))
        .collect()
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
        deploy_web(member, "gate", "web:1.2", 3);
        report_rollout(member, true);
    }
    server.write(&Record::new("east", &fleet().east).label("env", "prod"));
    server.write(&Record::new("west", &west).label("env", "prod"));
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"prod": "selector: env=prod"}});
    hub().create(&format!("/api/v1/namespaces/{}/configmaps", server.namespace()), &fleets);
    ["east", "west"].iter().for_each(|name| _ = server.wait_until_ready(name));
    eventually_eq(|| server.named_fleet("prod").get("/api").status, 200);

    let contexts = scratch_file("contexts", server.kubefan("kubeconfig").clean());
    let command = |line: &str| {
        let (program, words) = line.split_once(' ').unwrap();
        let command = if program == "kubectl" { server.kubectl_command(words) } else { kubefan(words) };
        command.env("KUBECONFIG", &contexts)
    };
    let run = |line: &str| -> Output { command(line).run() };
    let [gate, rollout_status, wait] = &commands()[..] else { panic!("{:?}", commands()) };
    let brief_gate = &gate.replace("--wait 5m", "--wait 1s");

    for line in [rollout_status, wait, gate] {
        assert!(run(line).ok().contains("west"), "{line}");
    }

    report_rollout(&west, false);
    assert!(run(rollout_status).failed().contains("exceeded its progress deadline"));
    assert!(run(&wait.replace("--timeout 5m", "--timeout 0")).failed().contains("web@west"));
    assert_eq!(run(brief_gate).status.code(), Some(1));

    west.stop();
    server.wait_until_down("west");
    for line in [rollout_status, wait] {
        assert!(run(line).failed().contains("cluster west"), "{line}");
    }
    let unknown = run(brief_gate);
    assert!(incomplete(&unknown).contains("Unknown") && unknown.stderr.contains("no answer from west"), "{unknown:?}");

    let waiting = command(gate).spawn();
    west.restart();
    report_rollout(&west, true);
    assert!(waiting.wait().ok().contains("2 healthy"));
}

#[test]
fn every_copy_must_have_the_image_and_with_everywhere_every_cluster_a_copy() {
    deploy_web(&fleet().east, "lagging", "web:1.2", 3);
    deploy_web(&fleet().west, "lagging", "web:1.0", 3);
    let run = |words: &str| fleet().hub.kubefan(&format!("where -n lagging {words}"));

    for (words, cause) in [
        (r"deploy/web --image ':1\.2$' --check", "another image in west"),
        (r"deploy --image ':1\.3$' --check", "another image in east, west"),
        ("deploy/web --everywhere", "absent from north"),
        (r"deploy/web --image ':1\.2$' --everywhere", "another image in west; absent from north"),
    ] {
        let output = run(words);
        assert_eq!((output.status.code(), output.stderr), (Some(1), format!("error: the check failed: {cause}\n")));
    }

    run(r"deploy/web --image ':1\.' --check").clean();
    run("deploy/web --everywhere -l cluster.kubefan.io/env=prod").clean();
}

#[test]
fn a_wait_follows_the_rollout_and_says_who_holds_it_up() {
    let west = &fleet().west;
    deploy_web(&fleet().east, "awaited", "web:1.2", 3);
    deploy_web(west, "awaited", "web:1.0", 3);
    let words = r"where deploy/web -n awaited --image ':1\.2$' --everywhere";

    let late = fleet().hub.kubefan(&format!("{words} --wait 1s"));
    let wanted = [
        "warning: held up by north: it has no deployment.apps/web",
        "warning: held up by west: deployment.apps/web has web:1.0",
        "error: gave up after 1 s: the check failed: another image in west; absent from north",
    ];
    assert_eq!((late.status.code(), late.stderr.lines().collect()), (Some(1), wanted.to_vec()));

    let kubeconfig = scratch_file("config", fleet().hub.kubeconfig_json("hub").to_string());
    let script = scratch_file("wait.sh", format!("'{}' {words} --wait 5m; echo status $?", kubefan_binary().display()));
    let terminal = Terminal::running(&format!("sh '{}'", script.display()), &[("KUBECONFIG", kubeconfig)]);
    terminal.shows(&["another image in west; absent from north"]);

    deploy_web(&fleet().north, "awaited", "web:1.2", 3);
    west.kubectl("set image deploy/web -n awaited web=web:1.2").ok();
    terminal.shows(&["not healthy in west"]);

    west.patch(&format!("{}/web/status", deployments("awaited")), &json!({"status": {"observedGeneration": 2}}));
    terminal.shows(&["3 healthy", "status 0"]);
}
