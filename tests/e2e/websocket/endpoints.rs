//! The events and their framing, on the fleet view, the per-cluster URL and the mirror.

use serde_json::json;
use xtask::Client;

use super::setup::{configmaps, local, populate, put, routes, watch, watches};
use super::socket::{BASE64, BINARY, PROTOCOL, Socket, refusal};
use crate::writable::clusters;

/// The second path is east's URL, and the others show the whole fleet.
fn each_sends_every_change(root: &Client, namespace: &str, paths: &[String]) {
    populate(namespace);
    let east = &clusters().east;
    let west = &clusters().west;
    let mut sockets: Vec<_> = paths.iter().map(|path| Socket::open(root, path, &[])).collect();
    let mut member = sockets.remove(1);
    assert_eq!(member.changes(1), ["ADDED first"]);
    for socket in &mut sockets {
        assert_eq!(socket.changes(2), ["ADDED first@east", "ADDED first@west"]);
    }
    put(west, namespace, "second");
    let first = format!("{}/first", configmaps(namespace));
    east.patch(&first, &json!({"data": {"text": "changed"}}));
    east.delete(&first);
    assert_eq!(member.changes(2), ["DELETED first", "MODIFIED first"]);
    for socket in &mut sockets {
        assert_eq!(socket.changes(3), ["ADDED second@west", "DELETED first@east", "MODIFIED first@east"]);
    }
}

#[test]
fn events_arrive_through_the_hub() {
    each_sends_every_change(&routes(&clusters().hub)[0], "ws-hub", &watches("ws-hub"));
}

#[test]
fn events_arrive_on_kubefans_own_port() {
    each_sends_every_change(&routes(&clusters().hub)[1], "ws-direct", &watches("ws-direct"));
}

#[test]
fn events_arrive_in_local_mode() {
    let (_process, root) = local();
    // The mirror has the hub's types, so there is none here.
    each_sends_every_change(&root, "ws-local", &watches("ws-local")[..2]);
}

#[test]
fn the_subprotocol_and_the_messages_are_those_of_a_real_member() {
    populate("ws-framing");
    let east = &clusters().east;
    // Larger than any one chunk of a response.
    east.patch(&format!("{}/first", configmaps("ws-framing")), &json!({"data": {"large": "é".repeat(400_000)}}));
    for offered in [&[][..], &[(PROTOCOL, BINARY)], &[(PROTOCOL, BASE64)], &[(PROTOCOL, "v4.channel.k8s.io")]] {
        let mut real = Socket::open(east, &watch("ws-framing"), offered);
        let message = real.message();
        let event: serde_json::Value = serde_json::from_str(message.to_text().unwrap()).unwrap();
        for root in routes(&clusters().hub) {
            let mut member = Socket::open(&root.member("east"), &watch("ws-framing"), offered);
            assert_eq!(member.protocol(), real.protocol());
            assert!(member.message() == message, "{offered:?}");
            for path in [&watches("ws-framing")[0], &watches("ws-framing")[2]] {
                let mut fleet = Socket::open(&root, &format!("{path}&labelSelector=kubefan.io/cluster=east"), offered);
                assert_eq!(fleet.protocol(), real.protocol());
                assert!(fleet.event()["object"]["data"] == event["object"]["data"], "{path} {offered:?}");
            }
        }
    }
}

#[test]
fn a_watch_resumes_from_a_list_and_ends_at_its_timeout_as_on_a_real_member() {
    populate("ws-resume");
    let hub = &clusters().hub;
    let east = &clusters().east;
    let clients = [(Client::clone(east), "second"), (hub.member("east"), "second"), (hub.fleet(), "second@east")];
    let lists = clients.each_ref().map(|(client, _)| client.get(&configmaps("ws-resume")).ok());
    put(east, "ws-resume", "second");
    for ((client, name), list) in clients.iter().zip(lists) {
        let version = list["metadata"]["resourceVersion"].as_str().unwrap();
        let path = format!("{}&resourceVersion={version}&timeoutSeconds=3", watch("ws-resume"));
        let mut socket = Socket::open(client, &path, &[]);
        assert_eq!(socket.changes(1), [format!("ADDED {name}")]);
        assert_eq!(socket.close_code(), 1000);
    }
}

#[test]
fn tables_the_legacy_path_and_kubefans_own_types_can_be_watched() {
    populate("ws-forms");
    let hub = &clusters().hub;
    let table = [("accept", "application/json;as=Table;v=v1;g=meta.k8s.io"), ("accept-encoding", "gzip")];
    let protobuf = [("accept", "application/vnd.kubernetes.protobuf,application/json")];
    for path in watches("ws-forms") {
        assert_eq!(Socket::open(hub, &path, &table).event()["object"]["kind"], "Table");
        assert_eq!(Socket::open(hub, &path, &protobuf).event()["object"]["data"]["text"], "two\nlines, é");
    }
    let legacy = "/api/v1/watch/namespaces/ws-forms/configmaps";
    assert_eq!(Socket::open(&hub.member("east"), legacy, &[]).changes(1), ["ADDED first"]);
    assert_eq!(Socket::open(&hub.fleet(), legacy, &[]).changes(2), ["ADDED first@east", "ADDED first@west"]);
    let members = "/apis/proxy.kubefan.io/v1alpha1/clusters?watch=1&fieldSelector=metadata.name=east";
    assert_eq!(Socket::open(hub, members, &[]).changes(1), ["ADDED east"]);
}

#[test]
fn an_error_before_the_upgrade_is_a_plain_status() {
    for root in routes(&clusters().hub) {
        for path in watches("ws-errors") {
            refusal(&root, &format!("{path}&labelSelector=a%20b%20c"), &[]).refused(400);
            refusal(&root, &path.replace("configmaps", "nothings"), &[]).refused(404);
            refusal(&root, &path, &[("accept", "application/vnd.kubernetes.protobuf")]).refused(406);
            let no_key = root.with_header("connection", "Upgrade").with_header("upgrade", "websocket");
            assert!(no_key.get(&path).refused(400).contains("Sec-WebSocket-Key"));
        }
        assert!(refusal(&root.member("nowhere"), &watch("ws-errors"), &[]).refused(404).contains("nowhere"));
    }
}
