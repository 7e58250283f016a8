//! Watches outlive members that come, go and misbehave.

use std::sync::atomic::{AtomicBool, Ordering};

use futures::{FutureExt, stream};
use serde_json::json;
use xtask::{Answer, Cluster, ClusterConfig, MemberReturn, Relay, Scripted, Server, Stream};

use super::setup::*;
use super::watch::{change_after_the_end, initial_events};

fn list_then_watch(server: &Server) -> Stream {
    let version = version_of(&server.fleet().get(SHOP_PODS).ok());
    server.fleet().stream(&format!("{SHOP_PODS}?watch=true&allowWatchBookmarks=true&resourceVersion={version}"))
}

#[test]
fn a_watch_on_no_members_sees_the_first_join() {
    let server = serving(&[]);
    let east = Scripted::with_pods(&["a"]);
    let mut watch = list_then_watch(&server);
    server.add("east", &east);
    assert_eq!(watch.change(), "ADDED a@east");
}

#[test]
fn an_unjoin_ends_the_watch_and_its_versions_so_that_clients_drop_its_objects() {
    let (server, _east, _west) = scripted_pair(&["a"], &["b"]);
    let version = version_of(&server.fleet().get(SHOP_PODS).ok());
    let mut watch = list_then_watch(&server);
    server.unjoin("west");
    assert_eq!(watch.change(), "ERROR 410");
    assert_eq!(watch.line(), None);
    assert_expired(&server.fleet(), &format!("{SHOP_PODS}?watch=true&resourceVersion={version}"));
    assert_eq!(server.fleet().get(SHOP_PODS).names(), ["a@east"]);
}

#[test]
fn what_a_real_member_did_while_out_of_reach_arrives_unless_it_has_expired() {
    let west: Cluster = ClusterConfig::new("west").flags("--watch-cache=false").start();
    let east = Scripted::start();
    let relay = Relay::to(west.port());
    create_pods(&west, "shop", ["old"]);
    let server = serving(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let mut watch = list_then_watch(&server);

    relay.disconnect();
    server.wait_until_down("west");
    east.put_pod("meanwhile");
    assert_eq!(watch.change(), "ADDED meanwhile@east");
    create_pods(&west, "shop", ["new"]);
    west.delete(&format!("{SHOP_PODS}/old"));
    relay.point_at(west.port());
    assert_eq!(watch.changes(3), ["ADDED new@west", "DELETED old@west", "MODIFIED old@west"]);

    relay.disconnect();
    west.delete(&format!("{SHOP_PODS}/new"));
    west.compact();
    relay.point_at(west.port());
    assert_eq!(watch.change(), "ERROR 410");
}

#[test]
fn a_member_that_returns_under_500_watches_gets_at_most_50_requests_in_its_first_second() {
    let server = serving(&[]);
    let counted = MemberReturn::measure(&server, &server.fleet(), 500, false).unwrap();
    assert!(counted.in_first_second <= 50, "{counted:?}");
}

#[test]
fn a_streaming_list_ends_once_after_the_slow_members_items_and_cannot_be_resumed_before() {
    let (server, _east, west) = scripted_pair(&["a", "b"], &["c"]);
    let (release, released) = tokio::sync::oneshot::channel::<()>();
    let default_answer = west.default_answer();
    let released = released.map(drop).shared();
    west.on_pods(move |call| default_answer(call).after(released.clone()));
    let opening = std::thread::spawn({
        let view = server.fleet();
        move || view.stream(&format!("{SHOP_PODS}?{STREAMING}"))
    });
    xtask::eventually("west to be asked", || !west.calls("/pods").is_empty());
    // Another list passes meanwhile, so east has long answered.
    assert_eq!(server.fleet().get(&pods("shop@east")).names().len(), 2);
    drop(release);

    let mut watch = opening.join().unwrap();
    let early = watch.event()["object"].take();
    let (mut names, _) = initial_events(&mut watch);
    names.push(text(&early["metadata"]["name"]).to_owned());
    names.sort();
    assert_eq!(names, ["a@east", "b@east", "c@west"]);
    west.put_pod("d");
    assert_eq!(change_after_the_end(&mut watch), "ADDED d@west");

    let mut loading = server.fleet().stream(&format!("{}?watch=true", pods("shop@east")));
    let midway = version_of(&loading.event()["object"]);
    assert_expired(&server.fleet(), &format!("{}?watch=true&resourceVersion={midway}", pods("shop@east")));
}

#[test]
fn garbage_in_mid_watch_costs_only_that_members_connection() {
    for garbage in ["<html>\n", "{\"type\":\"ADDED\",\"object\":7}\n", "{\"type\":\"ADDED\",\"object\":{\"meta"] {
        let (server, east, west) = scripted_pair(&[], &[]);
        let default_answer = west.default_answer();
        let spoilt = AtomicBool::new(false);
        west.on_pods(move |call| match call.is_watch() && !spoilt.swap(true, Ordering::Relaxed) {
            true => Answer::bytes(200, "application/json", garbage),
            false => default_answer(call),
        });
        let mut watch = list_then_watch(&server);
        east.put_pod("a");
        west.put_pod("b");
        assert_eq!(watch.changes(2), ["ADDED a@east", "ADDED b@west"], "{garbage}");
    }
}

#[test]
fn a_members_bookmark_moves_the_merged_version_on() {
    let (server, _east, west) = scripted_pair(&[], &[]);
    let default_answer = west.default_answer();
    let bookmark = json!({"kind": "Pod", "apiVersion": "v1", "metadata": {"resourceVersion": "7777"}});
    let line = format!("{}\n", json!({"type": "BOOKMARK", "object": bookmark}));
    west.on_pods(move |call| match call.is_watch() {
        true => Answer::bytes(200, "application/json", "").then(stream::iter([line.clone()])).then_hang(),
        false => default_answer(call),
    });
    let mut watch = list_then_watch(&server);
    xtask::eventually("a bookmark that resumes west from its own", || {
        let event = watch.event();
        assert_eq!([&event["type"], &event["object"]["kind"]], ["BOOKMARK", "Pod"]);
        let query = format!("watch=true&timeoutSeconds=1&resourceVersion={}", version_of(&event["object"]));
        assert_omits(&server.fleet().get(&format!("{SHOP_PODS}?{query}")).text(), &["BOOKMARK", "ERROR"]);
        west.calls("/pods").iter().any(|call| call.parameter("resourceVersion") == "7777")
    });
}
