//! One object has one health, whoever asks, by built-in rules and by an operator's own.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Server, eventually_eq, kubefan, scratch_file};

use super::setup::selecting;
use crate::cache::setup::{CACHED, wait_for_state};
use crate::dashboard::Page;
use crate::local::user::User;
use crate::shared::{fleet, hub};

const RULES: &str = include_str!("../../fixtures/health-rules.yaml");
const KILNS: &str = "/apis/health.example.com/v1/namespaces/pottery/kilns";
const AUTOSCALERS: &str = "/apis/autoscaling/v2/namespaces/pottery/horizontalpodautoscalers";

/// Has the kilns `cold` and `hot`, and an autoscaler that cannot scale.
fn member() -> &'static Client {
    static MEMBER: LazyLock<&Client> = LazyLock::new(|| {
        let member = &*fleet().west;
        member.create_namespace("pottery");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
        let names = json!({"plural": "kilns", "kind": "Kiln"});
        let spec = json!({"group": "health.example.com", "scope": "Namespaced", "names": names, "versions": [version]});
        let definition = json!({"metadata": {"name": "kilns.health.example.com"}, "spec": spec});
        member.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        eventually_eq(|| member.get(KILNS).status, 200);

        for (name, status) in [("cold", json!({"glow": "dark", "note": "no gas"})), ("hot", json!({"glow": "white"}))] {
            let kiln = json!({"apiVersion": "health.example.com/v1", "kind": "Kiln", "metadata": {"name": name}, "status": status});
            member.create(KILNS, &kiln);
        }

        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "gone"});
        let spec = json!({"scaleTargetRef": target, "maxReplicas": 2});
        member.create(AUTOSCALERS, &json!({"metadata": {"name": "wheel"}, "spec": spec}));
        let conditions = json!([{"type": "AbleToScale", "status": "False", "reason": "FailedGetScale"}]);
        let status = json!({"status": {"desiredReplicas": 0, "conditions": conditions}});
        member.patch(&format!("{AUTOSCALERS}/wheel/status"), &status);
        member
    });
    *MEMBER
}

fn server(flags: &str) -> Server {
    let member = member();
    let server = hub().sandbox(flags);
    server.add("west", member);
    server
}

/// Each as `NAME HEALTH: REASON`.
fn judged(objects: &Value) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}: {}", it["name"], it["health"], it["reason"]).replace('"', "");
    objects.as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn an_operators_rule_holds_in_a_query_the_cache_the_commands_and_the_page() {
    let rules = scratch_file("rules.yaml", RULES);
    let server = server(&format!("--health-rules '{}' --cache kilns.health.example.com", rules.display()));
    wait_for_state(&server, "west", "Current");

    for (selector, cached) in [("health=Degraded", "1"), ("health=Degraded,live=true", "0")] {
        let reply = server.fleet().get(&selecting(KILNS, selector));
        assert_eq!(reply.names(), ["cold@west"], "{selector}");
        assert_eq!(reply.header(CACHED), cached, "{selector}");
    }

    let unhealthy = ["wheel Degraded: FailedGetScale", "cold Degraded: no gas"];
    for client in [&*server, &server.member("west")] {
        assert_eq!(judged(&client.kubefan("find --unhealthy -n pottery -o json").json()["objects"]), unhealthy);
        let located = client.kubefan("where kilns/hot -n pottery --check -o json").json();
        assert_eq!(judged(&located["objects"][0]["copies"]), ["hot Healthy: it is firing"]);
        assert_eq!(client.kubefan("where kilns/cold -n pottery --check").status.code(), Some(1));
    }

    let page = Page::through(&server);
    let mut problems = judged(&page.ask("Problems", json!({"namespace": "pottery"})).summary["objects"]);
    problems.sort_by(|left, right| right.cmp(left));
    assert_eq!(problems, unhealthy);
    let opened =
        page.ask("Application", json!({"type": "kilns.health.example.com", "namespace": "pottery", "name": "cold"}));
    assert_eq!([&opened.rows["west"]["health"], &opened.rows["west"]["reason"]], ["Degraded", "no gas"]);
}

#[test]
fn with_no_rule_a_status_that_cannot_be_read_is_unknown_and_fails_a_check() {
    let server = server("");
    let unknown = server.fleet().kubectl("get kilns -n pottery -o name --field-selector health=Unknown");
    assert_eq!(unknown.lines().len(), 2, "{unknown:?}");

    let check = server.kubefan("where kilns/hot -n pottery --check");
    assert!(check.failed().contains("not healthy in west"), "{check:?}");
    assert!(check.stdout.contains("its status follows no known convention"), "{check:?}");
}

#[test]
fn local_mode_takes_the_rules_from_its_file_and_a_flags_come_first() {
    let user = User::with_contexts(&[("west", member())]);
    user.write_config(RULES);
    let degraded = |flags: &str| {
        let line =
            format!("kubefan local {flags} -- kubectl get kilns -n pottery -o name --field-selector health=Degraded");
        user.shell(&line).run().lines()
    };

    assert_eq!(degraded(""), ["kiln.health.example.com/cold@west"]);
    let found = user.shell("kubefan find --local --unhealthy --type kilns -n pottery -o json").run().json();
    assert_eq!(judged(&found["objects"]), ["cold Degraded: no gas"]);

    let all = scratch_file("all.yaml", "healthRules: [{kinds: [Kiln], rules: [{health: Degraded}]}]");
    assert_eq!(degraded(&format!("--health-rules '{}'", all.display())).len(), 2);
}

#[test]
fn a_bad_rules_file_stops_the_start_and_its_line_is_named() {
    let bad = RULES.replace("health: Progressing", "health: Warming");
    let file = scratch_file("rules.yaml", &bad);
    let user = User::with_contexts(&[("west", member())]);
    user.write_config(&bad);

    let serve = kubefan("serve --health-rules").arg(&file).run();
    for refusal in [serve.failed(), user.shell("kubefan local -- true").run().failed()] {
        assert!(refusal.contains("Warming") && refusal.contains("line 9"), "{refusal}");
    }
}
