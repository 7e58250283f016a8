//! With `byCluster=true`, a watch lists one member again where it would otherwise end as expired.

use serde_json::{Value, json};
use xtask::{Answer, Relay, Scripted, Stream};

use super::setup::{SHOP_PODS, STREAMING, assert_mentions, entries, scripted_pair, serving, text};

const BY_CLUSTER: &str = "byCluster=true&outcome=true";

/// As in `ADDED a@east`, `LISTED west` or `OUTCOME east Answered, west Expired`. `None` for any other bookmark.
fn describe(event: &Value) -> Option<String> {
    let metadata = &event["object"]["metadata"];
    if event["type"] != "BOOKMARK" {
        return Some(format!("{} {}", text(&event["type"]), metadata["name"].as_str().unwrap_or_default()));
    }
    if let Some(cluster) = metadata["annotations"]["kubefan.io/listed-cluster"].as_str() {
        return Some(format!("LISTED {cluster}"));
    }
    let outcome: Value = serde_json::from_str(metadata["annotations"]["kubefan.io/outcome"].as_str()?).unwrap();
    let reasons =
        entries(&outcome["clusters"]).iter().map(|it| format!("{} {}", text(&it["name"]), text(&it["reason"])));
    Some(format!("OUTCOME {}", Vec::from_iter(reasons).join(", ")))
}

/// Everything up to this outcome, but for the outcomes before it.
fn until_outcome(watch: &mut Stream, outcome: &str) -> Vec<String> {
    let described = std::iter::repeat_with(|| watch.event()).filter_map(|event| describe(&event));
    described.take_while(|it| *it != format!("OUTCOME {outcome}")).filter(|it| !it.starts_with("OUTCOME")).collect()
}

fn lists(member: &Scripted) -> usize {
    member.calls("/pods").iter().filter(|call| !call.is_watch()).count()
}

#[test]
fn a_member_whose_version_has_expired_is_listed_alone_and_one_that_leaves_ends_nothing() {
    let east = Scripted::with_pods(&["a"]);
    let west = Scripted::with_pods(&["b", "c"]);
    let relay = Relay::to(west.port());
    let server = serving(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?{STREAMING}&{BY_CLUSTER}"));
    let both = "east Answered, west Answered";
    assert_eq!(until_outcome(&mut watch, both), ["ADDED a@east", "ADDED b@west", "ADDED c@west"]);

    relay.disconnect();
    until_outcome(&mut watch, "east Answered, west Unavailable");
    west.remove("pods", "shop", "b");
    west.compact();
    relay.point_at(west.port());
    until_outcome(&mut watch, "east Answered, west Expired");
    assert_eq!(until_outcome(&mut watch, both), ["LISTED west", "ADDED c@west"]);

    server.unjoin("west");
    assert_eq!(until_outcome(&mut watch, "east Answered"), [""; 0]);
    east.put_pod("d");
    assert_eq!(watch.change(), "ADDED d@east");
    assert_eq!(lists(&east), 1);
}

#[test]
fn a_member_that_fails_among_its_initial_events_is_missing_until_it_has_been_listed_whole() {
    let (server, east, west) = scripted_pair(&["a"], &["b", "c"]);
    let begun = r#"{"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"namespace":"shop","name":"b"}},"#;
    west.on_pods(move |_| Answer::bytes(200, "application/json", begun).then_cut());
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?{STREAMING}&{BY_CLUSTER}"));
    let mut described = std::iter::repeat_with(|| watch.event()).filter_map(|event| describe(&event));
    let first_outcome = described.find(|it| it.starts_with("OUTCOME")).unwrap();
    assert!(first_outcome.contains("east Answered") && !first_outcome.contains("west Answered"), "{first_outcome}");

    west.clear_fault();
    let events = until_outcome(&mut watch, "east Answered, west Answered");
    assert!(events.ends_with(&["LISTED west", "ADDED b@west", "ADDED c@west"].map(String::from)), "{events:?}");
    assert_eq!(lists(&east), 1);
}

#[test]
fn each_copy_of_a_namespace_is_listed_and_the_outcome_must_be_asked_for() {
    let (server, east, west) = scripted_pair(&[], &[]);
    [&east, &west].iter().for_each(|member| member.put("namespaces", json!({"metadata": {"name": "shop"}})));
    let view = server.fleet();
    assert_eq!(view.get("/api/v1/namespaces").names(), ["shop"]);
    let copies = view.get(&format!("/api/v1/namespaces?{BY_CLUSTER}"));
    assert_eq!(copies.names(), ["shop", "shop"]);
    assert_eq!(
        [0, 1].map(|index| copies.ok()["items"][index]["metadata"]["labels"]["kubefan.io/cluster"].take()),
        ["east", "west"]
    );
    assert_mentions(&view.get("/api/v1/namespaces?byCluster=true").refused(422), &["byCluster", "outcome=true"]);
}
