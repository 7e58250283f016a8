//! What goes to the member although the type is cached.

use serde_json::json;
use xtask::{Answer, Record, Scripted, eventually, eventually_eq, kubefan, scratch_file};

use super::setup::{CACHED, caching, metric, wait_for_state};
use crate::fleet_view::setup::{PROXY, SHOP_PODS, STREAMING, assert_mentions, text, version_of};
use crate::shared::hub;

/// Its first watch, which is the cache's, never brings an event.
fn member_with_a_silent_watch() -> Scripted {
    let member = Scripted::with_pods(&["old"]);
    let is_of_cache = |call: &xtask::ReceivedRequest| call.is_watch() && call.path == "/api/v1/pods";
    member.on(move |call| is_of_cache(call).then(|| Answer::bytes(200, "application/json", "").then_hang()));
    member
}

/// The cache's other lists are of one object.
fn loads(member: &Scripted) -> usize {
    member.calls("/pods").iter().filter(|call| !matches!(call.parameter("limit"), "" | "1")).count()
}

#[test]
fn names_live_reads_and_later_versions_go_to_the_member() {
    let member = member_with_a_silent_watch();
    let view = caching("pods", &[("east", &member)]);
    let server = &view;
    let view = view.fleet();
    member.put_pod("new");
    let cached = view.get(SHOP_PODS);
    assert_eq!((cached.names(), cached.header(CACHED)), (vec!["old@east".to_owned()], "1".to_owned()));
    assert_eq!(member.calls("/shop/pods").len(), 0);

    view.get(&format!("{SHOP_PODS}/new@east")).ok();
    assert_eq!(view.get(&format!("{SHOP_PODS}?fieldSelector=metadata.name=new@east")).names(), ["new@east"]);
    let later = version_of(&view.get(&format!("{SHOP_PODS}?live=true")).ok());
    for query in [
        "fieldSelector=live=true".to_owned(),
        format!("resourceVersion={later}"),
        format!("resourceVersion={later}&resourceVersionMatch=Exact"),
    ] {
        let reply = view.get(&format!("{SHOP_PODS}?{query}"));
        assert_eq!(
            (reply.names().join(" "), reply.header(CACHED)),
            ("new@east old@east".into(), "0".into()),
            "{query}"
        );
    }
    let mut streaming = view.stream(&format!("{SHOP_PODS}?{STREAMING}&resourceVersion={later}"));
    assert_eq!(streaming.changes(2), ["ADDED new@east", "ADDED old@east"]);
    let mut resumed = view.stream(&format!("{SHOP_PODS}?watch=true&resourceVersion={later}"));
    member.put_pod("newer");
    assert_eq!(resumed.change(), "ADDED newer@east");
    assert_eq!(server.member("east").get(SHOP_PODS).names(), ["new", "newer", "old"]);
    assert_mentions(&view.get(&format!("{SHOP_PODS}?fieldSelector=live=yes")).refused(400), &["live=true"]);
}

#[test]
fn a_member_whose_watch_fails_is_read_live() {
    let member = Scripted::with_pods(&["a"]);
    member.on(|call| call.is_watch().then(|| Answer::failure(500, "InternalError", "no watches today")));
    let server = hub().sandbox("--cache pods");
    server.add("east", &member);
    assert_mentions(text(&wait_for_state(&server, "east", "Failed")["message"]), &["no watches today"]);
    member.remove("pods", "shop", "a");
    let reply = server.fleet().get(SHOP_PODS);
    assert_eq!((reply.names().len(), reply.header(CACHED)), (0, "0".to_owned()));

    member.clear_fault();
    assert_eq!(wait_for_state(&server, "east", "Current")["objects"], 0);
}

#[test]
fn a_credential_that_may_not_watch_does_not_load_again_and_again() {
    let member = Scripted::with_pods(&["a"]);
    member.on(|call| call.is_watch().then(|| Answer::failure(403, "Forbidden", "cannot watch")));
    let server = hub().sandbox("--cache pods");
    server.add("east", &member);
    eventually("several attempts", || member.calls("/pods").iter().filter(|call| call.is_watch()).count() >= 4);
    assert_eq!(loads(&member), 1);
    assert_eq!(wait_for_state(&server, "east", "Forbidden")["objects"], 0);
}

#[test]
fn the_cluster_says_why_a_type_is_not_cached() {
    let member = Scripted::with_pods(&["a", "b"]);
    let server = hub().sandbox("--cache pods,widgets,configmaps,configmaps.v1");
    server.add("east", &member);
    let states = || {
        let cluster = server.get(&format!("{PROXY}/clusters/east")).ok();
        let types = cluster["status"]["cache"].as_array().unwrap().iter();
        types
            .map(|it| format!("{} {}: {}", text(&it["type"]), text(&it["state"]), text(&it["message"])))
            .collect::<Vec<_>>()
    };
    let wanted = [
        "pods Unsupported: its continue tokens are not those of kube-apiserver",
        "widgets NotServed: it serves no such type that can be listed and watched",
        "configmaps Current: its watch is up to date",
        "configmaps.v1 Unsupported: --cache names this type twice",
    ];
    eventually_eq(states, wanted);
    assert_eq!(server.fleet().get(SHOP_PODS).names(), ["a@east", "b@east"]);
    assert_eq!(metric(&server, "kubefan_cache_current", &["cluster=\"east\""]), 1);
}

#[test]
fn a_new_credential_keeps_the_objects_and_leaving_frees_them() {
    let member = Scripted::with_pods(&["a"]);
    let server = caching("pods", &[("east", &member)]);
    server.write(&Record::new("east", &member.with_token("rotated")));
    eventually("a watch with the new token", || {
        member.calls("/pods").iter().any(|call| call.is_watch() && call.header("authorization").ends_with("rotated"))
    });
    member.put("pods", json!({"metadata": {"namespace": "shop", "name": "a", "labels": {"new": "yes"}}}));
    wait_for_state(&server, "east", "Current");
    eventually_eq(|| server.fleet().get(&format!("{SHOP_PODS}?labelSelector=new=yes")).names(), ["a@east"]);
    assert_eq!(loads(&member), 1);

    let held = metric(&server, "kubefan_cache_bytes", &[]);
    server.unjoin("east");
    eventually("the objects to be freed", || metric(&server, "kubefan_cache_bytes", &[]) < held / 4);
}

#[test]
fn bad_flags_are_refused_with_their_cause() {
    for (flags, cause) in [
        ("serve --cache pods,Secrets", "Secrets are never cached"),
        ("serve --cache pods/log", "as kubectl takes it"),
        ("serve --cache-memory 1Gi", "--cache"),
        ("serve --cache pods --cache-memory lots", "write a quantity"),
        ("serve --cache pods --cache-memory 1Gi --memory-budget 1Gi", "three quarters of --memory-budget"),
        ("ui --cache pods", "--cache needs --local"),
    ] {
        assert_mentions(&kubefan(flags).run().failed(), &[cause]);
    }
}

#[test]
fn local_mode_has_the_cache_too() {
    let member = Scripted::with_pods(&["a"]);
    let config = scratch_file("config", member.kubeconfig_json("east").to_string());
    let written = scratch_file("fleet", "");
    let local = kubefan("local --cache Pod --write-kubeconfig").arg(&written).env("KUBECONFIG", config).spawn();
    local.wait_for_output("Serving until");
    let get = || member.kubectl_command("get pods -A -v=8 --kubeconfig").arg(&written).run();
    eventually("a cached answer", || get().stderr.contains("Kubefan-Cached-Clusters: 1"));
    assert_mentions(&get().stdout, &["a@east"]);
}
