//! Many watches share the cache's one.

use serde_json::{Value, json};
use xtask::{Cluster, MemberReturn, Relay, eventually_eq};

use super::setup::{CACHED, caching, wait_for_state, watches_on};
use crate::fleet_view::setup::{MISSING, STREAMING, column, metadata_only, pod, pods, version_of};
use crate::shared::hub;

#[test]
fn watches_in_every_form_cost_the_member_one_and_equal_its_own() {
    let member = Cluster::start("east");
    member.create_namespace("shop");
    let path = pods("shop");
    let relay = Relay::to(member.port());
    let own_watches = watches_on(&member, "pods");
    let server = caching("pods", &[("east", &member.with_port(relay.port()))]);
    let view = server.fleet();
    let version = version_of(&view.get(&path).ok());
    let forms = [view.clone(), view.tables(), metadata_only(&view, "PartialObjectMetadata")];
    let selectors = ["labelSelector=tier=front", "fieldSelector=metadata.name=web@east", "fieldSelector=image=~v2"];
    let open = |live: bool| {
        let queries =
            selectors.map(|selector| format!("{path}?watch=true&resourceVersion={version}&{selector}&live={live}"));
        forms.iter().flat_map(|form| queries.each_ref().map(|query| form.stream(query))).collect::<Vec<_>>()
    };
    let mut cached = open(false);
    assert!(cached.iter().all(|watch| watch.header(CACHED) == "1"));
    assert_eq!(watches_on(&member, "pods"), own_watches + 1);

    let change = |tier: &str, image: &str| {
        let patch =
            json!({"metadata": {"labels": {"tier": tier}}, "spec": {"containers": [{"name": "app", "image": image}]}});
        member.patch(&format!("{path}/web"), &patch);
    };
    member.create(&path, &pod("other"));
    member.create(&path, &pod("web"));
    change("front", "v2");
    change("front", "v2.1");
    change("back", "v3");
    for (cached, mut live) in cached.iter_mut().zip(open(true)) {
        for _ in 0..3 {
            assert_eq!(without_age(cached.event()), without_age(live.event()));
        }
    }

    // While the member is cut off the watches name it. Afterwards they find their way back to the cache.
    let mut streaming = view.tables().stream(&format!("{path}?{STREAMING}&labelSelector=tier=back"));
    assert_eq!(column(&streaming.event()["object"], "Name"), ["web@east"]);
    relay.disconnect();
    let missing = |event: Value| event["object"]["metadata"]["annotations"]["kubefan.io/missing-clusters"] == "east";
    while !missing(streaming.event()) {}
    server.wait_until_down("east");
    assert_eq!(view.get(&format!("{path}?strict=false")).header(MISSING), "east");
    member.patch(&format!("{path}/other"), &json!({"metadata": {"labels": {"tier": "back"}}}));
    relay.point_at(member.port());
    assert_eq!(streaming.change(), "ADDED other@east");
    wait_for_state(&server, "east", "Current");
    eventually_eq(|| watches_on(&member, "pods"), own_watches + 1);
    member.delete(&format!("{path}/other"));
    assert_eq!(streaming.changes(2), ["DELETED other@east", "MODIFIED other@east"]);
}

#[test]
fn a_member_that_returns_under_500_watches_gets_one_list_and_one_watch() {
    let server = hub().sandbox("--cache pods");
    let counted = MemberReturn::measure(&server, &server.fleet(), 500, true).unwrap();
    assert!(counted.in_first_second <= 50, "{counted:?}");
    assert_eq!([counted.pod_lists, counted.pod_watches], [1, 1]);
}

fn without_age(mut event: Value) -> Value {
    event.pointer_mut("/object/rows/0/cells/4").map(Value::take);
    event
}
