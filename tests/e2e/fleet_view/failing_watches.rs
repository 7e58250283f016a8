//! A member whose watches keep failing is named, and never left to go stale in silence.

use std::time::Duration;

use serde_json::json;
use xtask::{Answer, Cluster, Scripted, Stream, eventually};

use super::setup::*;
use crate::shared::hub;
use crate::writable::{grant, grant_reader, rule};

const ANNOTATION: &str = "kubefan.io/missing-clusters";

fn error_event(code: u16) -> String {
    json!({"type": "ERROR", "object": {"kind": "Status", "code": code, "message": "scripted"}}).to_string()
}

fn fail_watches(member: &Scripted, body: String, then_hang: bool) {
    let usual = member.default_answer();
    member.on_pods(move |call| match (call.is_watch(), Answer::bytes(200, "application/json", body.clone())) {
        (false, _) => usual(call),
        (true, answer) if then_hang => answer.then_hang(),
        (true, answer) => answer,
    });
}

/// The annotation of the next bookmark that has one.
fn missing(watch: &mut Stream) -> String {
    loop {
        let event = watch.event();
        assert_ne!(event["type"], "ERROR", "{event}");
        if let Some(names) = event["object"]["metadata"]["annotations"][ANNOTATION].as_str() {
            assert_eq!(event["type"], "BOOKMARK");
            return names.to_owned();
        }
    }
}

#[test]
fn a_member_that_fails_each_watch_after_its_200_ends_a_strict_watch_and_is_named_in_any_other() {
    let half = r#"{"type":"ADDED","object":{"meta"#;
    let faults = [
        ("error-500", error_event(500), false),
        ("error-429", error_event(429), false),
        ("error-403", error_event(403), false),
        ("garbage", "\u{1}\u{2}".to_owned(), false),
        ("html", "<html>".to_owned(), true),
        ("half", half.to_owned(), false),
        ("half-then-silent", half.to_owned(), true),
        ("nothing", String::new(), false),
    ];
    let server = hub().sandbox("--member-timeout 2s");
    let good = Scripted::start();
    server.add("good", &good);
    let watches = faults.map(|(name, body, then_hang)| {
        let member = Scripted::start();
        server.add(name, &member);
        fail_watches(&member, body, then_hang);
        let path = format!(
            "{SHOP_PODS}?watch=true&labelSelector={}",
            escaped(&format!("kubefan.io/cluster in (good,{name})"))
        );
        let open = |option: &str| server.fleet().stream(&format!("{path}&{option}=true"));
        (name, open("strict"), open("allowWatchBookmarks"), member)
    });
    for (name, mut strict, mut lenient, member) in watches {
        assert_eq!(strict.change(), "ERROR 503", "{name}");
        assert_eq!(missing(&mut lenient), name);
        eventually("the Cluster to show it", || {
            let cluster = server.get(&format!("{PROXY}/clusters/{name}")).ok();
            let conditions = entries(&cluster["status"]["conditions"]);
            conditions.iter().any(|it| it["type"] == "WatchesFailing" && text(&it["message"]).contains("pods"))
        });
        let metric = format!("kubefan_member_watch_failures_total{{cluster=\"{name}\"}} ");
        let metrics = server.get("/metrics").text();
        assert_ne!(metrics.lines().find_map(|line| line.strip_prefix(&metric)).unwrap(), "0");
        assert!(
            server.log().lines().any(|line| line.contains("watches fail") && line.contains(&format!("\"{name}\"")))
        );

        member.clear_fault();
        member.put_pod("back");
        assert_eq!(lenient.change(), format!("ADDED back@{name}"));
        assert_eq!(missing(&mut lenient), "");
    }
}

#[test]
fn a_member_that_is_down_when_a_streaming_list_begins_is_named_in_its_end_bookmark() {
    let (server, _east, west) = scripted_pair(&[], &[]);
    west.on_pods(|_| Answer::failure(500, "InternalError", "scripted"));
    let mut watch = server.fleet().stream(&format!("{PARTIAL_PODS}&{STREAMING}"));
    let annotations = watch.event()["object"]["metadata"]["annotations"].take();
    assert_eq!(annotations, json!({"k8s.io/initial-events-end": "true", ANNOTATION: "west"}));
    west.clear_fault();
    assert_eq!(missing(&mut watch), "");
}

#[test]
fn a_failure_amid_initial_events_is_one_on_which_clients_back_off() {
    let (server, _east, west) = scripted_pair(&["a"], &[]);
    let first_page = r#"{"metadata":{"resourceVersion":"5","continue":"next"},"items":[{"metadata":{"name":"b"}}]}"#;
    for code in [500, 410] {
        west.on_pods(move |call| match call.parameter("continue") {
            "" => Answer::bytes(200, "application/json", first_page),
            _ => Answer::failure(code, "Failed", "scripted"),
        });
        let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?{STREAMING}"));
        assert_eq!([watch.change(), watch.change()], ["ADDED a@east", "ERROR 503"], "{code}");
    }
    west.on_pods(|_| Answer::failure(410, "Expired", "scripted"));
    server.fleet().get(&format!("{}?{STREAMING}", pods("shop@west"))).refused(503);
}

#[test]
#[ignore = "takes 30 s: run by `cargo xtask test-extra`"]
fn a_quiet_watch_of_an_impersonate_member_outlives_a_compaction_but_not_the_users_rights() {
    let server = hub().sandbox("--shorten-intervals 4");
    let west = Cluster::start("west");
    server.join(&west, "--access impersonate");
    grant_reader(hub(), "quiet");
    grant(&west, "quiet", None, &[rule("list,watch", "events", "")]);
    west.create_namespace("calm");
    let events = "/api/v1/namespaces/calm/events";
    let mut watch = server.with_user_of(&hub().user("quiet")).fleet().stream(&format!("{events}?watch=true"));
    // kube-apiserver answers before etcd has begun the watch, and a compaction in between would end it.
    west.create(events, &json!({"metadata": {"name": "early"}, "involvedObject": {"namespace": "calm"}}));
    assert_eq!(watch.change(), "ADDED early@west");
    create_pods(&west, "busy", ["a", "b"]);
    west.compact();

    // Longer than it takes until the watch is authorized again.
    let silence = watch.line_within(Duration::from_secs(50) / 4).unwrap_err();
    assert!(silence.is::<tokio::time::error::Elapsed>(), "{silence}");
    west.create(events, &json!({"metadata": {"name": "late"}, "involvedObject": {"namespace": "calm"}}));
    assert_eq!(watch.change(), "ADDED late@west");

    let bindings = west.kubectl("get clusterrolebindings -o name").lines();
    west.kubectl(&format!("delete {}", bindings.iter().find(|name| name.contains("/granted-")).unwrap())).ok();
    assert_eq!(watch.change(), "ERROR 410");
}
