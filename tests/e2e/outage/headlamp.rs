//! Headlamp's lists, replayed: it keys rows by uid, opens a new WebSocket after every event, and never lists again.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use xtask::{Client, Kubelet, Relay, Scripted};

use super::setup::{HEADLAMP, PLACEHOLDER, as_viewer};
use crate::exclusive::exclusive_hub;
use crate::fleet_view::real_pair::define;
use crate::fleet_view::setup::*;
use crate::shared::{fleet, hub};
use crate::websocket::socket::{BASE64, PROTOCOL, Socket};

const MAX_EVENTS: usize = 200;

struct OpenList {
    /// Each socket goes to the next of these.
    replicas: Vec<Client>,
    path: String,
    rows: BTreeMap<String, Value>,
    version: String,
    socket: Socket,
    events: Vec<String>,
}

impl OpenList {
    fn open(replicas: &[Client], path: &str) -> OpenList {
        let list = as_viewer(&replicas[0], HEADLAMP).get(path).ok();
        let rows = entries(&list["items"]).iter().map(|item| (uid_of(item), item.clone()));
        let version = version_of(&list);
        let socket = connect(&replicas[0], path, &version);
        OpenList {
            replicas: replicas.to_vec(),
            path: path.to_owned(),
            rows: rows.collect(),
            version,
            socket,
            events: Vec::new(),
        }
    }

    fn reconnect(&mut self) {
        self.replicas.rotate_left(1);
        self.socket = connect(&self.replicas[0], &self.path, &self.version);
    }

    fn read_event(&mut self) {
        let event = self.socket.event();
        let object = &event["object"];
        let uid = uid_of(object);
        match text(&event["type"]) {
            "ADDED" | "MODIFIED" => _ = self.rows.insert(uid, object.clone()),
            "DELETED" => _ = self.rows.remove(&uid),
            _ => {}
        }
        self.events.push(format!(
            "{} {}",
            text(&event["type"]),
            object["metadata"]["name"].as_str().unwrap_or_default()
        ));

        self.version = escaped(object["metadata"]["resourceVersion"].as_str().unwrap_or("undefined"));
        self.reconnect();
    }

    fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.rows.values().map(|row| text(&row["metadata"]["name"])).collect();
        names.sort();
        names
    }

    #[track_caller]
    fn comes_to_show(&mut self, wanted: &[&str]) {
        while self.names() != wanted {
            assert!(self.events.len() < MAX_EVENTS, "it shows {:?} after {:#?}", self.names(), self.events);
            self.read_event();
        }
    }
}

/// A scripted member's objects have only names.
fn uid_of(object: &Value) -> String {
    let metadata = &object["metadata"];
    metadata.get("uid").unwrap_or(&metadata["name"]).to_string()
}

fn connect(client: &Client, path: &str, version: &str) -> Socket {
    Socket::open(
        client,
        &format!("{path}?watch=1&resourceVersion={version}"),
        &[(PROTOCOL, BASE64), ("user-agent", HEADLAMP)],
    )
}

#[test]
fn lists_show_a_stopped_member_and_go_on_when_it_restarts_after_a_write() {
    let hub = exclusive_hub();
    let east = &fleet().east;
    let west = hub.real();
    let server = hub.install_and_serve("");
    create_pods(east, "headlamp", ["a"]);
    create_pods(west, "headlamp", ["b", "c"]);
    let _kubelet = Kubelet::start(west, "headlamp");
    define(west, "Lamp", &[]);
    let lamps = "/apis/example.com/v1/namespaces/headlamp/lamps";
    let create_lamp = |name: &str| {
        west.create(lamps, &json!({"apiVersion": "example.com/v1", "kind": "Lamp", "metadata": {"name": name}}))
    };
    create_lamp("one");
    server.add("east", east);
    server.add("west", west);

    let view = [hub.fleet()];
    let mut pod_list = OpenList::open(&view, &pods("headlamp"));
    let mut lamp_list = OpenList::open(&view, lamps);
    create_pods(west, "headlamp", ["d"]);
    pod_list.comes_to_show(&["a@east", "b@west", "c@west", "d@west"]);
    // The list has read neither of these when the member stops.
    west.delete(&format!("{}/b", pods("headlamp")));
    create_lamp("two");

    west.stop();
    pod_list.comes_to_show(&["a@east", PLACEHOLDER]);
    lamp_list.comes_to_show(&[PLACEHOLDER]);
    create_pods(east, "headlamp", ["e"]);
    pod_list.comes_to_show(&["a@east", PLACEHOLDER, "e@east"]);

    let headlamp = as_viewer(&hub.fleet(), HEADLAMP);
    let login_check = json!({"spec": {"namespace": "default"}});
    headlamp.create("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &login_check);
    assert_eq!(headlamp.get("/healthz").text(), "ok");
    let nodes = headlamp.get("/api/v1/nodes").ok();
    assert_eq!(nodes["items"][0]["metadata"]["name"], PLACEHOLDER);
    assert_eq!(nodes["items"][0]["status"]["conditions"][0]["status"], "Unknown");
    let of_mirror = hub.kubectl("get pods.fleet -A --field-selector metadata.namespace=headlamp");
    assert_eq!(of_mirror.rows().iter().skip(1).map(|row| row[1].as_str()).collect::<Vec<_>>(), ["a@east", "e@east"]);
    assert_mentions(&of_mirror.stderr, &["Warning: cluster west is left out: "]);

    west.restart();
    pod_list.comes_to_show(&["a@east", "c@west", "d@west", "e@east"]);
    lamp_list.comes_to_show(&["one@west", "two@west"]);
    create_pods(west, "headlamp", ["f"]);
    pod_list.comes_to_show(&["a@east", "c@west", "d@west", "e@east", "f@west"]);
    assert_omits(&pod_list.events.join("\n"), &["ERROR", "DELETED a@east"]);
    west.delete("/api/v1/nodes/headlamp");
}

#[test]
fn a_list_whose_version_has_expired_on_a_member_is_corrected_in_its_stream() {
    let (server, _east, west) = scripted_pair(&["a"], &["b", "c"]);
    let mut list = OpenList::open(&[server.fleet()], SHOP_PODS);

    west.remove("pods", "shop", "b");
    west.put_pod("d");
    west.compact();
    list.reconnect();
    list.comes_to_show(&["a@east", "c@west", "d@west"]);
    assert_omits(&list.events.join("\n"), &["ERROR", "a@east"]);
}

#[test]
fn a_list_goes_on_after_an_error_although_it_has_lost_its_version() {
    let (server, east, _west) = scripted_pair(&["a", "b"], &["c"]);
    let mut list = OpenList::open(&[server.fleet()], SHOP_PODS);

    server.unjoin("west");
    list.comes_to_show(&["a@east", "b@east"]);
    assert_eq!(list.events[0], "ERROR ");
    east.put_pod("d");
    list.comes_to_show(&["a@east", "b@east", "d@east"]);
}

#[test]
fn a_list_that_changes_replica_at_each_event_ends_with_the_same_rows() {
    let east = Scripted::with_pods(&["a"]);
    let west = Scripted::with_pods(&["b", "c", "d"]);
    let relay = Relay::to(west.port());
    let server = serving(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let replica = server.start_replica(hub());
    ["east", "west"].iter().for_each(|member| _ = replica.wait_until_ready(member));
    // Only the first replica has been asked for this list when the member goes.
    let mut list = OpenList::open(&[server.fleet(), replica.fleet()], SHOP_PODS);

    relay.disconnect();
    list.comes_to_show(&["a@east", PLACEHOLDER]);

    west.remove("pods", "shop", "c");
    relay.point_at(west.port());
    list.comes_to_show(&["a@east", "b@west", "d@west"]);
}

#[test]
fn rows_that_no_replica_knew_of_are_corrected_when_their_member_returns() {
    let east = &fleet().east;
    let west = &fleet().west;
    create_pods(east, "unknown-rows", ["a"]);
    create_pods(west, "unknown-rows", ["b", "c"]);
    let relay = Relay::to(west.port());
    let server = serving(&[("east", east), ("west", &west.with_port(relay.port()))]);
    let replica = server.start_replica(hub());
    ["east", "west"].iter().for_each(|member| _ = replica.wait_until_ready(member));
    let mut list = OpenList::open(&[server.fleet()], &pods("unknown-rows"));

    relay.disconnect();
    replica.wait_until_down("west");
    list.replicas = vec![replica.fleet()];
    list.reconnect();
    list.comes_to_show(&["a@east", "b@west", "c@west", PLACEHOLDER]);

    west.delete(&format!("{}/b", pods("unknown-rows")));
    relay.point_at(west.port());
    list.comes_to_show(&["a@east", "c@west"]);
}
