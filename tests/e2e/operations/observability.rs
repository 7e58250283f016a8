//! Metrics, alert rules and the audit line.

use serde_json::{Value, json};
use xtask::{Client, Record, Scripted, eventually, free_port, wait_for};

use crate::history::setup::{history_flags, new_file};
use crate::writable::{clusters, server};

const ALERTS: &str = include_str!("../../../deploy/alerts.yaml");

#[test]
fn metrics_count_what_happened_and_hold_every_name_that_the_alerts_use() {
    let hub = &clusters().hub;
    let member = Scripted::with_pods(&["web"]);
    let server = hub.sandbox(&history_flags("nodes", &new_file()));
    server.add("east", &member);
    server.write(&Record::new("gone", &Client::with_port(&member, free_port()).with_user_of(hub)));
    server.wait_until_down("gone");
    server.fleet().get("/api/v1/pods?strict=false").ok();
    server.fleet().get("/api/v1/namespaces/chosen-by-the-caller@east/planets").refused(404);
    let _watch = server.member("east").stream("/api/v1/pods?watch=true");
    let metrics = || server.get("/metrics").text();
    for line in [
        r#"kubefan_requests_total{door="fleet",verb="list",code="200"} 1"#,
        r#"kubefan_requests_total{door="fleet",verb="list",code="404"} 1"#,
        r#"kubefan_request_duration_seconds_count{door="fleet",verb="list"} 2"#,
        r#"kubefan_partial_answers_total{door="fleet"} 1"#,
        r#"kubefan_member_ready{cluster="east"} 1"#,
        r#"kubefan_member_ready{cluster="gone"} 0"#,
        r#"kubefan_member_errors_total{cluster="gone"} 1"#,
        "kubefan_open_watches 1",
    ] {
        wait_for(line, || if metrics().lines().any(|it| it == line) { Ok(()) } else { Err(metrics()) });
    }
    let words =
        ALERTS.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("kubefan_"));
    words.for_each(|name| assert!(metrics().lines().any(|line| line.split([' ', '{']).next() == Some(name)), "{name}"));
    assert!(!metrics().contains("chosen-by-the-caller"));
    server.with_token("bob").get("/metrics").refused(403);
    server.unjoin("gone");
    assert!(!metrics().contains("gone"));
}

#[test]
fn the_audit_line_says_who_asked_what_of_whom_and_never_a_credential() {
    let server = clusters().hub.sandbox("--logging-format json");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    server.fleet().with_header("audit-id", "first").get("/api/v1/pods?labelSelector=in%3Dthe-query").ok();
    server.fleet().with_header("audit-id", "second").with_token("bob").get("/api/v1/pods").refused(403);
    server.with_header("audit-id", "third").with_token("a-wrong-token").get("/apis").refused(401);
    let line = |id: &str| {
        let lines =
            || server.log().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Vec<_>>();
        let line = wait_for(id, || lines().into_iter().find(|line| line["audit_id"] == id).ok_or(()));
        json!([line["user"], line["verb"], line["members"], line["code"]])
    };
    assert_eq!(line("first"), json!(["admin", "list", "east", 200]));
    assert_eq!(line("second"), json!(["bob", "list", "", 403]));
    assert_eq!(line("third"), json!(["", "get", "", 401]));
    assert!(["a-wrong-token", "scripted-token", "the-query"].iter().all(|secret| !server.log().contains(secret)));
}

#[test]
fn the_hubs_audit_id_ties_the_two_logs_together() {
    let server = server();
    let id = clusters().hub.fleet().get("/api/v1/namespaces").header("audit-id");
    assert_eq!(id.len(), 36, "{id}");
    eventually("the line", || server.log().contains(&id));
}

#[test]
fn debug_lines_name_their_request_and_member_and_appear_only_when_asked_for() {
    let member = Scripted::with_pods(&["web"]);
    let lines_of_a_list = |flags: &str| {
        let server = clusters().hub.sandbox(&format!("--logging-format json {flags}"));
        server.add("east", &member);
        server.fleet().with_header("audit-id", "mine").get("/api/v1/pods?labelSelector=in%3Dthe-query").ok();
        eventually("the audit line", || server.log().contains(r#""audit_id":"mine""#));
        assert!(["scripted-token", "the-query"].iter().all(|secret| !server.log().contains(secret)));
        server.log().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Vec<_>>()
    };
    let debug = lines_of_a_list("--log-level debug");
    let sent = debug.iter().find(|line| line["message"] == "sending" && line["path"] == "/api/v1/pods").unwrap();
    assert_eq!([&sent["spans"][0]["id"], &sent["spans"][1]["cluster"]], ["mine", "east"], "{sent}");
    assert!(lines_of_a_list("").iter().all(|line| line["level"] != "DEBUG" && line.get("spans").is_none()));
    assert!(lines_of_a_list("--log-level error").iter().all(|line| line["target"] == "audit"));
}
