//! `join --agent`, `unjoin`, and what the `Cluster` and `doctor` say.

use serde_json::{Value, json};
use xtask::{Agent, Cluster, Kubelet, Record, eventually, eventually_eq};

use super::setup::{PROXY, agent_status, connected, handshaking, hub, server};
use crate::fleet_view::setup::{assert_mentions, create_pods, pods};
use crate::writable::clusters;

const BEYOND_READING: [&str; 6] = ["*", "secrets", "exec", "attach", "proxy", "portforward"];

fn doctor_on(name: &str) -> String {
    let report = hub().kubefan("doctor").stdout;
    report.split_once(&format!("member {name}:")).unwrap().1.lines().take(2).collect()
}

#[test]
fn printed_manifests_make_a_member_ready_and_its_state_outlasts_the_replicas() {
    let east = &clusters().east;
    create_pods(east, "printed", ["web"]);
    let printed = hub().kubefan("join printed --agent --image kubefan --print --label env=edge");
    assert_mentions(
        &printed.stderr,
        &["Joined printed (viewer, env=edge) through the agent kubefan-agent/", "--hub-server"],
    );
    assert_eq!(server().wait_until_down("printed")["reason"], "AgentNeverConnected");
    assert_eq!(agent_status(server(), "printed"), json!({"connected": 0, "hasConnected": false}));
    assert_mentions(&doctor_on("printed"), &["has never connected", "kubectl logs -n kubefan-agent"]);
    assert_eq!(hub().kubefan("join printed --print").ok(), printed.ok());

    let agent = Agent::apply(hub(), east, &printed.ok());
    let process = agent.spawn();
    let cluster = server().wait_until_ready("printed");
    assert_eq!([&cluster["spec"]["agent"], &cluster["spec"]["server"]], [&json!(true), &json!("")]);
    assert_eq!(cluster["status"]["agent"]["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        hub().fleet().get(&format!("{}?labelSelector=kubefan.io/cluster=printed", pods("printed"))).names(),
        ["web@printed"]
    );
    // The hub has the types of its own release, which the first manifests guessed from.
    Agent::join(hub(), east, "printed");
    eventually("doctor to be content", || doctor_on("printed").contains("viewer, 1 agent connected"));
    let record = hub().get("/api/v1/namespaces/kubefan-system/secrets/kubefan-member-printed").ok();
    assert_eq!(Vec::from_iter(record["data"].as_object().unwrap().keys()), ["agent-kubeconfig"]);

    process.kill();
    eventually_eq(|| server().wait_until_down("printed")["reason"].take(), "AgentNotConnected");
    let last = agent_status(server(), "printed")["lastConnected"].as_str().unwrap().to_owned();
    assert_mentions(&doctor_on("printed"), &[&format!("last was at {last}")]);
    let replica = hub().replica("");
    eventually_eq(
        || agent_status(&replica, "printed"),
        json!({"connected": 0, "hasConnected": true, "lastConnected": last}),
    );
}

#[test]
fn a_viewers_agent_may_only_read_and_its_pod_meets_the_restricted_level() {
    let east = &clusters().east;
    let agent = server().join_agent("reading", east, "--member-namespace reading");
    let review = json!({"spec": {"namespace": "default"}});
    let rules = |client: &xtask::Client| -> Vec<Value> {
        let mut status = client.create("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &review);
        serde_json::from_value(status["status"]["resourceRules"].take()).unwrap()
    };
    eventually_eq(|| agent.member.get("/api/v1/pods").status, 200);
    let everybodys = rules(&east.user("nobody"));
    for rule in rules(&agent.member).into_iter().filter(|rule| !everybodys.contains(rule)) {
        let words = |key: &str| Vec::from_iter(rule[key].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        assert!(words("verbs").iter().all(|verb| ["get", "list", "watch"].contains(verb)), "{rule}");
        let is_more_than_a_read = |it: &&str| it.split('/').any(|part| BEYOND_READING.contains(&part));
        assert!(!words("resources").iter().any(is_more_than_a_read), "{rule}");
    }

    east.kubectl("label namespace reading pod-security.kubernetes.io/enforce=restricted").ok();
    let mut pod = agent.deployment["spec"]["template"].clone();
    let pods = format!("{}?dryRun=All", pods("reading"));
    pod["metadata"]["name"] = "agent".into();
    let mut lax = pod.clone();
    lax["spec"]["securityContext"].take();
    eventually_eq(|| east.post(&pods, &lax).status, 403);
    east.create(&pods, &pod);
}

#[test]
fn an_impersonating_agent_carries_the_callers_rights_logs_and_exec() {
    let west = &clusters().west;
    create_pods(west, "acting", ["web"]);
    let kubelet = Kubelet::start(west, "acting");
    kubelet.run_pods("acting");
    let _agent = connected("acting", west, "--access impersonate");
    let kubectl = |words: &str| hub().fleet().kubectl_command(&format!("-n acting {words}"));
    assert_eq!(kubectl("logs web@acting").run().ok(), "west says hello from web\n");
    for websockets in ["true", "false"] {
        let exec = kubectl("exec -i web@acting -- a").env("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets);
        assert_eq!(exec.stdin("typed").run().ok(), "west ran [\"a\"] in web\ntyped");
    }
    crate::writable::grant_reader(hub(), "actor");
    assert!(hub().user("actor").member("acting").get(&pods("acting")).refused(403).contains("actor"));
}

#[test]
fn a_dialed_member_moves_to_an_agent_and_unjoin_leaves_nothing() {
    let east = &clusters().east;
    let admin =
        |words: &str| hub().kubefan_command(&format!("{words} --member-kubeconfig")).arg(east.kubeconfig()).run();
    let objects = |cluster: &Cluster| {
        let kinds = "clusterroles,clusterrolebindings,serviceaccounts,secrets,deployments";
        let names = cluster.kubectl(&format!("get {kinds} -A -l kubefan.io/account -o name")).lines();
        Vec::from_iter(
            names.iter().filter(|it| it.contains("-moving-")).map(|it| it.split(['.', '/']).next().unwrap().to_owned()),
        )
    };
    admin("join moving").ok();
    assert!(admin("join moving --image kubefan").failed().contains("need --agent"));
    assert!(admin("join moving --agent").failed().contains("pass --image"));
    assert!(admin("join moving --agent --image kubefan").ok().contains("Revoked the token of Secret kube-system/"));
    assert_eq!(
        objects(east),
        ["clusterrole", "clusterrolebinding", "clusterrolebinding", "serviceaccount", "secret", "deployment"]
    );
    let deployments = east.get("/apis/apps/v1/namespaces/kube-system/deployments").ok();
    let _process = Agent::of(hub(), east, deployments["items"][0].clone()).spawn();
    eventually_eq(|| server().wait_until_ready("moving")["spec"]["agent"].take(), true);
    assert!(admin("join moving").ok().contains("through the agent"));

    admin("unjoin moving").ok();
    assert_eq!([objects(east), objects(hub())], [[""; 0]; 2]);
}

#[test]
fn an_agent_of_another_cluster_or_protocol_is_refused_with_the_cause() {
    let (agent, first) = connected("pinned", &clusters().east, "");
    first.kill();
    let misplaced = Agent { member: clusters().west.with_port(clusters().west.port()), ..agent };
    let process = misplaced.spawn();
    process.wait_for_output("runs in a different cluster");
    eventually("the cause", || server().wait_until_down("pinned").to_string().contains("runs in a different cluster"));
    process.kill();

    let tunnel = format!("{PROXY}/clusters/pinned/tunnel");
    assert!(
        handshaking(&misplaced.hub, "v9.tunnel.kubefan.io").get(&tunnel).refused(400).contains("v1.tunnel.kubefan.io")
    );
    assert!(misplaced.hub.get(&tunnel).refused(400).contains("kubefan agent"));
    server().write(&Record::new("dialed", &clusters().east));
    server().wait_until_ready("dialed");
    assert!(hub().get(&format!("{PROXY}/clusters/dialed/tunnel")).refused(400).contains("join --agent"));
}

#[test]
fn the_stored_formats_and_the_handshake_of_version_1_still_work() {
    let first = hub().sandbox("");
    let stored = |fixture: &str| fixture.replace("kubefan-system", first.namespace());
    hub().apply(&stored(include_str!("../../fixtures/agent-secret.yaml")));
    let record = hub().get(&format!("/api/v1/namespaces/{}/secrets/kubefan-member-edge", first.namespace())).ok();
    first.wait_until_down("edge");
    let history = stored(include_str!("../../fixtures/agents-configmap.yaml"));
    hub().apply(&history.replace("RECORD-UID", record["metadata"]["uid"].as_str().unwrap()));
    eventually_eq(|| agent_status(&first, "edge")["lastConnected"].take(), "2026-01-01T00:00:00Z");

    let offering = handshaking(&first, "v2.tunnel.kubefan.io, v1.tunnel.kubefan.io");
    let accepted = offering.stream(&format!("{PROXY}/watch/clusters/edge/tunnel"));
    assert_eq!((accepted.status, accepted.header("sec-websocket-protocol").as_str()), (101, "v1.tunnel.kubefan.io"));
    let again =
        offering.with_header("kubefan-reached-replicas", &format!("other,{}", accepted.header("kubefan-replica")));
    again.get(&format!("{PROXY}/clusters/edge/tunnel")).refused(409);
}
