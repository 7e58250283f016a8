//! With `outcome=true`, a response says as data what each member contributed.

use serde_json::{Value, json};
use xtask::{Answer, Relay, Scripted, Stream};

use super::setup::{PODS, west_is_down};
use crate::fleet_view::setup::*;

/// As in `west Unavailable`.
fn reasons(outcome: &Value) -> Vec<String> {
    entries(&outcome["clusters"]).iter().map(|it| format!("{} {}", text(&it["name"]), text(&it["reason"]))).collect()
}

fn of_annotation(object: &Value) -> Option<Vec<String>> {
    let outcome = object["metadata"]["annotations"]["kubefan.io/outcome"].as_str()?;
    Some(reasons(&serde_json::from_str(outcome).unwrap()))
}

#[test]
fn a_list_a_count_and_a_get_name_each_member_that_was_asked() {
    let view = west_is_down().fleet();
    let asking = "outcome=true&strict=false";
    for (client, query) in [(&view, "limit=1"), (&view.tables(), "fieldSelector=countBy=name")] {
        let reply = client.get(&format!("{PODS}?{asking}&{query}"));
        let outcome = &reply.ok()["outcome"];
        assert_eq!(reasons(outcome), ["east Answered", "west Unavailable"]);
        assert_ne!(text(&outcome["clusters"][1]["message"]), "");
        assert_eq!(reply.header("warning"), "");
    }
    let namespace = view.get(&format!("/api/v1/namespaces/outage?{asking}")).ok();
    assert_eq!(of_annotation(&namespace).unwrap(), ["east Answered", "west Unavailable"]);

    let of_east = view.get(&format!("{PODS}?{asking}&fieldSelector=CLUSTER=east,name=none")).ok();
    assert_eq!(of_east["outcome"], json!({"clusters": [{"name": "east", "reason": "Answered"}]}));
    let last_known = view.get(&format!("{PODS}?outcome=true&lastKnown=true")).ok();
    assert_eq!(reasons(&last_known["outcome"]), ["east Answered", "west LastKnown"]);
    text(&last_known["outcome"]["clusters"][1]["lastSeen"]).parse::<jiff::Timestamp>().unwrap();

    assert_eq!(view.get(&format!("{PODS}?strict=false")).ok()["outcome"], Value::Null);
}

#[test]
fn each_way_of_not_answering_has_its_reason() {
    let (server, _east, west) = scripted_pair(&["a"], &["b"]);
    let of_west =
        || reasons(&server.fleet().get(&format!("{SHOP_PODS}?outcome=true&strict=false")).ok()["outcome"]).remove(1);
    for (code, reason) in [(403, "Forbidden"), (400, "Rejected"), (504, "Timeout"), (500, "Unavailable")] {
        west.on_pods(move |_| Answer::failure(code, "Any", "no"));
        assert_eq!(of_west(), format!("west {reason}"));
    }
    west.on_pods(|_| Answer::bytes(200, "application/json", "[]"));
    assert_eq!(of_west(), "west BadResponse");
}

fn next_outcome(watch: &mut Stream) -> Vec<String> {
    std::iter::repeat_with(|| watch.event()).find_map(|event| of_annotation(&event["object"])).unwrap()
}

#[test]
fn a_watch_gives_its_outcome_at_once_and_at_each_change() {
    let east = Scripted::with_pods(&[]);
    let west = Scripted::with_pods(&[]);
    let relay = Relay::to(west.port());
    let server = serving(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?watch=true&outcome=true"));
    assert_eq!(next_outcome(&mut watch), ["east Answered", "west Answered"]);

    relay.disconnect();
    assert_eq!(next_outcome(&mut watch), ["east Answered", "west Unavailable"]);
    relay.point_at(west.port());
    assert_eq!(next_outcome(&mut watch), ["east Answered", "west Answered"]);
}
