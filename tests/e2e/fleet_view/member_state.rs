//! What members say besides their objects: warnings and health checks.

use serde_json::Value;
use xtask::{Answer, Record, Server, eventually, wait_for};

use super::setup::*;
use crate::shared::fleet;

#[test]
fn each_different_warning_of_the_members_reaches_the_caller_once() {
    let hub = fleet().hub;
    let east = &fleet().east;
    let direct = east.get("/api/v1/endpoints").header("warning");
    assert_mentions(&direct, &["deprecated"]);
    for path in ["/api/v1/endpoints", "/api/v1/namespaces/default/endpoints/none@east", "/api/v1/endpoints?watch=true"]
    {
        let warnings = hub.fleet().stream(path).headers.get_all("warning").iter().count();
        assert_eq!(warnings, 1, "{path}");
    }
    assert_eq!(hub.fleet().tables().get("/api/v1/endpoints").header("warning"), direct);
    assert_eq!(hub.get(&format!("{MIRROR}/endpoints")).header("warning"), direct);

    let (server, east, west) = scripted_pair(&["a"], &["b"]);
    for (member, own) in [(&east, r#"299 - "east \"only\"""#), (&west, r#"199 - "not for clients""#)] {
        let usual = member.default_answer();
        member.on_pods(move |call| usual(call).header("warning", r#"299 - "shared""#).header("warning", own));
    }
    assert_eq!(server.fleet().get(SHOP_PODS).header("warning"), r#"299 - "east \"only\"", 299 - "shared""#);
}

fn condition(server: &Server, kind: &str) -> Option<Value> {
    let cluster = server.get(&format!("{PROXY}/clusters/west")).ok();
    entries(&cluster["status"]["conditions"]).iter().find(|condition| condition["type"] == kind).cloned()
}

#[test]
fn a_member_with_a_failing_check_is_read_for_as_long_as_reads_work() {
    let (server, _east, west) = scripted_pair(&["a"], &["b"]);
    let readyz = || Answer::bytes(500, "text/plain", "[+]ping ok\n[-]kms-providers failed: reason withheld\n");
    west.on(move |call| (call.path == "/readyz").then(readyz));
    let degraded = wait_for("the failing check", || condition(&server, "Degraded").ok_or(()));
    assert_mentions(text(&degraded["message"]), &["kms-providers"]);
    assert_eq!(server.fleet().get(&format!("{SHOP_PODS}?strict=true")).names(), ["a@east", "b@west"]);

    west.on(move |call| match call.path.as_str() {
        "/readyz" => Some(readyz()),
        path => path.starts_with("/api/v1/").then(|| Answer::failure(500, "InternalError", "cannot decrypt")),
    });
    assert_mentions(text(&server.wait_until_down("west")["message"]), &["kms-providers"]);
    west.clear_fault();
    server.wait_until_ready("west");
    assert_eq!(condition(&server, "Degraded"), None);
}

#[test]
fn the_probe_of_a_rotated_credential_ends_with_its_record_although_a_watch_is_open() {
    let (server, _east, west) = scripted_pair(&[], &[]);
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?watch=true"));
    let probes =
        |token: &str| west.calls("/readyz").iter().filter(|call| call.header("authorization").ends_with(token)).count();
    server.write(&Record::new("west", &west.with_token("rotated")));
    eventually("a probe with the new token", || probes("rotated") > 0);
    west.on(|call| {
        call.header("authorization").ends_with("scripted-token").then(|| Answer::failure(401, "Unauthorized", ""))
    });
    let old_probes = probes("scripted-token");

    eventually("two more rounds of probes", || probes("rotated") > 2);
    assert_eq!(probes("scripted-token"), old_probes);
    assert_omits(&server.log(), &["not ready"]);
    west.put_pod("b");
    assert_eq!(watch.change(), "ADDED b@west");
}

#[test]
fn a_restart_during_an_outage_claims_no_new_transition() {
    let (server, _east, west) = scripted_pair(&[], &[]);
    west.on(|_| Some(Answer::failure(401, "Unauthorized", "")));
    server.wait_until_down("west");
    assert!(condition(&server, "Ready").unwrap()["lastTransitionTime"].is_string());

    let restarted = server.start_replica(crate::shared::hub());
    restarted.wait_until_down("west");
    for path in ["clusters", "fleets"] {
        assert_omits(&restarted.get(&format!("{PROXY}/{path}")).ok().to_string(), &["lastTransitionTime"]);
    }
    west.clear_fault();
    restarted.wait_until_ready("west");
    assert!(condition(&restarted, "Ready").unwrap()["lastTransitionTime"].is_string());
}
