//! Named fleets.

use serde_json::json;
use xtask::{Client, Cluster, Record, Server, eventually, eventually_eq, free_port};

use super::setup::{PODS, bind, fleet};

const FLEETS: &str = "/apis/proxy.kubefan.io/v1alpha1/fleets";
const STORED: &str = include_str!("../../fixtures/fleets-configmap.yaml");

fn label(server: &Server, member: &Cluster, environment: &str) {
    server.write(&Record::new(member.name(), member).label("env", environment));
}

/// east and west are `env=prod`, north is `env=dev`, and the fleets are those of the fixture.
fn sandbox() -> Server {
    let server = fleet().hub.sandbox("");
    for (member, environment) in fleet().members().into_iter().zip(["prod", "dev", "prod"]) {
        label(&server, member, environment);
        server.wait_until_ready(member.name());
    }
    fleet().hub.kubectl_command(&format!("create -n {} -f -", server.namespace())).stdin(STORED).run().ok();
    eventually_eq(|| server.get(FLEETS).names(), ["all", "audited", "prod"]);
    server
}

fn define(server: &Server, name: &str, definition: Option<&str>) {
    let path = format!("/api/v1/namespaces/{}/configmaps/kubefan-fleets", server.namespace());
    fleet().hub.patch(&path, &json!({"data": {name: definition}}));
}

#[test]
fn the_stored_format_gives_fleets_that_follow_their_definition() {
    let server = sandbox();
    assert_eq!(server.named_fleet("prod").get(PODS).names(), ["in-east@east", "in-west@west"]);
    let prod = server.get(&format!("{FLEETS}/prod")).ok();
    assert_eq!((&prod["spec"]["selector"], &prod["status"]["members"]), (&json!("env=prod"), &json!(["east", "west"])));
    server.named_fleet("prod").get(&format!("{PODS}/in-north@north")).refused(404);

    let contexts = xtask::scratch_file("fleet", server.kubefan("kubeconfig").clean());
    let listed = server.kubectl_command("--context fleet/prod get pods -n trust -o name").env("KUBECONFIG", contexts);
    assert_eq!(listed.run().lines(), ["pod/in-east@east", "pod/in-west@west"]);

    define(&server, "prod", Some("selector: env!=prod"));
    eventually_eq(|| server.named_fleet("prod").get(PODS).names(), ["in-north@north"]);
    define(&server, "prod", None);
    eventually_eq(|| server.named_fleet("prod").get(PODS).status, 404);
}

#[test]
fn a_relabelled_member_moves_between_fleets_under_a_watch() {
    let server = sandbox();
    let prod = server.named_fleet("prod");
    let list_then_watch = || {
        let list = prod.get(PODS);
        let version = list.ok()["metadata"]["resourceVersion"].take();
        let resume = format!("{PODS}?watch=true&resourceVersion={}", version.as_str().unwrap());
        (list.names(), prod.stream(&resume), resume)
    };
    let (store, mut watch, resume) = list_then_watch();
    assert_eq!(store, ["in-east@east", "in-west@west"]);
    let mut whole = server.fleet().stream(&format!("{PODS}?watch=true&labelSelector=cluster.kubefan.io/env=dev"));
    assert_eq!(whole.change(), "ADDED in-north@north");

    label(&server, &fleet().north, "prod");
    assert_eq!(watch.change(), "ADDED in-north@north");
    assert_eq!(whole.change(), "ERROR 410");
    label(&server, &fleet().east, "dev");
    assert_eq!(watch.change(), "ERROR 410");
    let mut resumed = prod.stream(&resume);
    assert!(resumed.status == 410 || resumed.change() == "ERROR 410", "a client that was away keeps east's pod");

    let (store, mut watch, _) = list_then_watch();
    assert_eq!(store, ["in-north@north", "in-west@west"]);
    label(&server, &fleet().east, "prod");
    assert_eq!(watch.change(), "ADDED in-east@east");
}

#[test]
fn a_strict_fleet_answers_whole_or_not_at_all() {
    let server = sandbox();
    assert_eq!(server.named_fleet("audited").get(PODS).names().len(), 3);
    let dead = Client::new(free_port(), fleet().east.authority_pem()).with_token("any");
    server.write(&Record::new("dead", &dead).label("env", "prod"));
    server.wait_until_down("dead");

    let lenient = server.named_fleet("prod").get(&format!("{PODS}?strict=false"));
    assert_eq!((lenient.names().len(), lenient.header("kubefan-missing-clusters").as_str()), (2, "dead"));
    for query in ["", "?strict=false", "?watch=true"] {
        assert!(server.named_fleet("audited").get(&format!("{PODS}{query}")).refused(503).contains("dead"));
    }
}

#[test]
fn a_malformed_fleet_says_why_and_never_stands_for_every_member() {
    let server = sandbox();
    let cases = [
        ("bad-selector", "selector: env in prod", "selector"),
        ("misspelt", "selecter: env=prod", "selecter"),
        ("not-yaml", "selector: [", "line"),
        ("bare", "env=prod", ""),
        ("labels", "selector: {env: prod}", ""),
        ("empty", "", ""),
        ("yaml-tag", "selector: !legacy", ""),
        ("yaml-tag-first", "selector: !legacy env=prod", "tag"),
        ("yaml-tag-and-comma", "selector: !legacy, env=prod", ""),
        ("twice", "selector: env=prod\nselector: ''", "selector"),
        ("misspelt-strict", "selector: env=prod\nstrict: ture", ""),
    ];
    for (name, definition, cause) in cases {
        define(&server, name, Some(definition));
        let described = || server.get(&format!("{FLEETS}/{name}"));
        eventually(name, || described().status == 200);
        let ready = &described().ok()["status"]["conditions"][0];
        assert!(ready["status"] == "False" && ready["message"].as_str().unwrap().contains(cause), "{name}: {ready}");
        let answer = server.named_fleet(name).get(PODS);
        assert!(answer.status >= 400 && answer.refused(answer.status).contains(name), "{answer:?}");
    }
    assert_eq!(server.named_fleet("prod").get(PODS).names().len(), 2);
}

#[test]
fn a_fleet_is_granted_by_name() {
    let server = sandbox();
    let hub = &fleet().hub;
    let rule = |resource, names: &[&str]| json!({"apiGroups": ["proxy.kubefan.io"], "resources": [resource], "resourceNames": names, "verbs": ["get"]});
    let pods = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]});
    let rules = [rule("fleets/proxy", &["prod"]), rule("clusters/proxy", &["east", "north"]), pods];
    hub.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": "prod"}, "rules": rules}),
    );
    bind(hub, "prod", json!({"kind": "User", "name": "prod-operator"}));
    let operator = hub.user("prod-operator");
    eventually_eq(|| operator.get(PODS).status, 200);

    let operator = server.with_user_of(&operator);
    let permitted = operator.named_fleet("prod").get(PODS);
    assert_eq!(permitted.names(), ["in-east@east"]);
    assert!(!format!("{:?}", permitted.headers).contains("west"), "{permitted:?}");
    for other in ["all", "audited", "unknown"] {
        operator.named_fleet(other).get(PODS).refused(403);
    }
    let printed = hub.user("prod-operator").kubefan("kubeconfig").ok();
    for (context, is_there) in [("fleet/prod", true), ("fleet@east", true), ("fleet", false), ("fleet@west", false)] {
        assert_eq!(printed.contains(&format!("name: {context}\n")), is_there, "{context}: {printed}");
    }
}
