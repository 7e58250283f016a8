//! Watches on real members.

use serde_json::{Value, json};
use xtask::{Scripted, Stream};

use super::setup::*;
use crate::shared::{fleet, hub};

/// The names that come before the end bookmark, sorted, and that bookmark's object.
#[track_caller]
pub fn initial_events(watch: &mut Stream) -> (Vec<String>, Value) {
    let mut names = Vec::new();
    loop {
        let mut event = watch.event();
        if event["object"]["metadata"]["annotations"]["k8s.io/initial-events-end"] == "true" {
            assert_eq!(event["type"], "BOOKMARK");
            names.sort();
            return (names, event["object"].take());
        }
        assert_eq!(event["type"], "ADDED", "{event}");
        names.push(text(&event["object"]["metadata"]["name"]).to_owned());
    }
}

/// Like [`Stream::change`], but a second end bookmark fails the test.
#[track_caller]
pub fn change_after_the_end(watch: &mut Stream) -> String {
    loop {
        let event = watch.event();
        assert_omits(&event.to_string(), &["initial-events-end"]);
        if event["type"] != "BOOKMARK" {
            return format!("{} {}", text(&event["type"]), text(&event["object"]["metadata"]["name"]));
        }
    }
}

#[test]
fn changes_arrive_as_objects_tables_and_metadata_on_the_fleet_view_and_the_mirror() {
    let fleet = fleet();
    create_pods(&fleet.east, "watched", ["a"]);
    let endpoints = [
        (fleet.hub.fleet(), pods("watched"), "v1"),
        (fleet.hub.at(MIRROR), "/namespaces/watched/pods".into(), "fleet.kubefan.io/v1alpha1"),
    ];
    let mut watches = Vec::new();
    for (endpoint, path, api_version) in endpoints {
        let forms = [
            (endpoint.clone(), ["Pod", api_version]),
            (endpoint.tables(), ["Table", "meta.k8s.io/v1"]),
            (metadata_only(&endpoint, "PartialObjectMetadata"), ["PartialObjectMetadata", "meta.k8s.io/v1"]),
        ];
        for (form, wanted) in forms {
            let mut watch = form.stream(&format!("{path}?watch=true"));
            let first = watch.event()["object"].take();
            assert_eq!([&first["kind"], &first["apiVersion"]], wanted);
            assert_mentions(&first.to_string(), &["a@east"]);
            watches.push(watch);
        }
    }
    create_pods(&fleet.west, "watched", ["a"]);
    watches.iter_mut().for_each(|watch| assert_eq!(watch.change(), "ADDED a@west"));
    fleet.east.patch(&format!("{}/a", pods("watched")), &json!({"metadata": {"labels": {"new": "yes"}}}));
    watches.iter_mut().for_each(|watch| assert_eq!(watch.change(), "MODIFIED a@east"));
}

#[test]
fn a_watch_resumes_from_any_events_version_on_any_replica() {
    let fleet = fleet();
    let view = fleet.hub.fleet();
    let path = pods("resumed");
    let mut versions = vec![version_of(&view.get(&path).ok())];
    let mut watch = view.stream(&format!("{path}?watch=true&resourceVersion={}", versions[0]));
    let mut history = Vec::new();
    for (number, member) in [&fleet.west, &fleet.east, &fleet.north, &fleet.west].into_iter().enumerate() {
        create_pods(member, "resumed", [format!("p{number}")]);
        versions.push(version_of(&watch.event()["object"]));
        history.push(format!("ADDED p{number}@{}", member.name()));
    }
    let replica = fleet.hub.replica("");
    fleet.members().into_iter().for_each(|member| _ = replica.wait_until_ready(member.name()));
    let mut resumed: Vec<_> = versions
        .iter()
        .map(|version| replica.fleet().stream(&format!("{path}?watch=true&resourceVersion={version}")))
        .collect();
    for (done, watch) in resumed.iter_mut().enumerate() {
        assert_eq!(watch.changes(history.len() - done), history[done..]);
    }
    create_pods(&fleet.east, "resumed", ["last"]);
    resumed.iter_mut().for_each(|watch| assert_eq!(watch.change(), "ADDED last@east"));
}

#[test]
fn a_streaming_list_ends_once_whether_or_not_members_can_stream() {
    let fleet = fleet();
    fleet.members().into_iter().for_each(|member| create_pods(member, "streamed", ["a"]));
    let view = fleet.hub.fleet();
    let path = pods("streamed");
    let mut watch = view.stream(&format!("{path}?{STREAMING}"));
    let (names, end) = initial_events(&mut watch);
    assert_eq!(names, ["a@east", "a@north", "a@west"]);
    assert_eq!([&end["kind"], &end["apiVersion"]], ["Pod", "v1"]);
    create_pods(&fleet.north, "streamed", ["b"]);
    assert_eq!(change_after_the_end(&mut watch), "ADDED b@north");
    assert_eq!(
        view.stream(&format!("{path}?watch=true&resourceVersion={}", version_of(&end))).change(),
        "ADDED b@north"
    );
}

#[test]
fn an_objects_own_version_resumes_a_watch_that_names_its_member() {
    let fleet = fleet();
    create_pods(&fleet.west, "bare", ["a"]);
    let view = fleet.hub.fleet();
    let path = pods("bare");
    let version = version_of(&view.get(&format!("{path}/a@west")).ok());
    fleet.west.patch(&format!("{path}/a"), &json!({"metadata": {"labels": {"new": "yes"}}}));
    let query = format!("watch=true&fieldSelector=metadata.name%3Da@west&resourceVersion={version}");
    assert_eq!(view.stream(&format!("{path}?{query}")).change(), "MODIFIED a@west");
}

#[test]
fn a_watch_ends_cleanly_at_its_timeout() {
    for path in [format!("{PROXY}/fleets/all/proxy{}", pods("idle")), format!("{PROXY}/clusters")] {
        let ended = fleet().hub.get(&format!("{path}?watch=true&timeoutSeconds=1"));
        assert_eq!(ended.status, 200);
        assert_omits(&ended.text(), &[r#""ERROR""#]);
    }
}

#[test]
fn a_namespace_is_deleted_only_when_the_last_member_loses_it() {
    let (server, east, west) = scripted_pair(&[], &[]);
    let namespace = |name| json!({"metadata": {"name": name}});
    [&east, &west].into_iter().for_each(|member| member.put("namespaces", namespace("shop")));
    let version = version_of(&server.fleet().get("/api/v1/namespaces").ok());
    let mut watch = server.fleet().stream(&format!("/api/v1/namespaces?watch=true&resourceVersion={version}"));
    // The change from one member's copy to another's may show as a modification.
    let mut next = || std::iter::repeat_with(|| watch.change()).find(|change| change != "MODIFIED shop").unwrap();
    east.remove("namespaces", "", "shop");
    east.put("namespaces", namespace("marker"));
    assert_eq!(next(), "ADDED marker");
    west.remove("namespaces", "", "shop");
    assert_eq!(next(), "DELETED shop");
}

#[test]
fn clusters_and_fleets_can_be_watched() {
    let east = Scripted::start();
    let west = Scripted::start();
    let server = serving(&[("east", &east)]);
    let version = version_of(&server.get(&format!("{PROXY}/clusters")).ok());
    let replica = server.start_replica(hub());
    replica.wait_until_ready("east");
    let mut resumed = replica.stream(&format!("{PROXY}/clusters?watch=true&resourceVersion={version}"));
    let mut clusters = server.stream(&format!("{PROXY}/clusters?{STREAMING}"));
    let mut fleets = server.tables().stream(&format!("{PROXY}/fleets?watch=true"));
    assert_eq!(initial_events(&mut clusters).0, ["east"]);
    assert_eq!(fleets.change(), "ADDED all");

    server.add("west", &west);
    assert_eq!(change_after_the_end(&mut clusters), "ADDED west");
    assert_eq!(resumed.change(), "ADDED west");
    assert_eq!(fleets.change(), "MODIFIED all");
    server.unjoin("west");
    let mut changes = std::iter::repeat_with(|| change_after_the_end(&mut clusters));
    assert_eq!(changes.find(|change| change != "MODIFIED west").unwrap(), "DELETED west");
}
