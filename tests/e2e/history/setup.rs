//! Servers that record, and moments that are on their record.

use std::sync::LazyLock;
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use xtask::{Client, Server, scratch_folder, wait_for};

use crate::fleet_view::setup::{entries, text};
use crate::shared::{fleet, hub};

/// A change counts from when kubefan receives it. This is for a change that the caller has not waited for.
const ARRIVAL: Duration = Duration::from_millis(20);

pub fn new_file() -> String {
    scratch_folder("history").join("history.db").display().to_string()
}

pub fn history_flags(types: &str, store: &str) -> String {
    format!("--history {types} --history-store '{store}'")
}

/// A server of its own, with no members yet.
pub fn recording(types: &str, store: &str) -> Server {
    hub().sandbox(&format!("--shorten-intervals 4 {}", history_flags(types, store)))
}

/// Records the shared fleet's east and west. A test keeps to a namespace of its own.
pub fn shared_recorder() -> &'static Server {
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        let server = recording("pods,cm,deployments.apps,leases", &new_file());
        server.add("east", &fleet().east);
        server.add("west", &fleet().west);
        let others = ["/apis/apps/v1/deployments", "/apis/coordination.k8s.io/v1/leases"];
        for path in ["/api/v1/pods", "/api/v1/configmaps"].into_iter().chain(others) {
            moment(&server, path);
        }
        server
    });
    &SERVER
}

pub fn config_maps(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps")
}

pub fn config_map(name: &str, value: &str) -> Value {
    json!({"metadata": {"name": name}, "data": {"key": value}})
}

/// The fleet view that is fixed at a moment.
pub fn fleet_at(server: &Client, moment: Timestamp) -> Client {
    server.at(&format!("/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy/at/{moment}"))
}

/// The name, the uid and the data of each ConfigMap.
pub fn identities(list: &Value) -> Vec<[String; 3]> {
    let identity = |item: &Value| {
        let name = text(&item["metadata"]["name"]).split('@').next().unwrap_or_default();
        [name.to_owned(), text(&item["metadata"]["uid"]).to_owned(), item["data"].to_string()]
    };
    entries(&list["items"]).iter().map(identity).collect()
}

/// Waits until the record of every member shows what a live list of `path` does, and returns a moment at which it did.
#[track_caller]
pub fn moment(server: &Client, path: &str) -> Timestamp {
    let comparable = |reply: xtask::Reply| {
        let mut items = Some(reply.json()).filter(|_| reply.status == 200).ok_or(reply.text())?["items"].take();
        for item in items.as_array_mut().into_iter().flatten() {
            item["metadata"]["annotations"].as_object_mut().unwrap().remove("kubefan.io/at");
            item["metadata"]["resourceVersion"].take();
        }
        Ok::<_, String>(items)
    };
    let moment = wait_for("the record", || {
        let live = comparable(server.fleet().get(&format!("{path}?live=true")))?;
        let now = Timestamp::now();
        let recorded = comparable(fleet_at(server, now).get(path))?;
        if recorded == live { Ok(now) } else { Err(format!("{recorded} is not {live}")) }
    });
    sleep(ARRIVAL);
    moment
}

/// Each change as `CHANGE NAME@CLUSTER`, the oldest first. `timeline` is what `kubefan changes -o json` prints.
pub fn summary(timeline: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}@{}", text(&it["change"]), text(&it["name"]), text(&it["cluster"]));
    entries(&timeline["changes"]).iter().map(line).collect()
}

/// The document of `kubefan changes -o json`, and its exit status.
#[track_caller]
pub fn changes(server: &Client, words: &str) -> (Value, i32) {
    let output = server.kubefan(&format!("changes {words} -o json"));
    let timeline = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (timeline, output.status.code().unwrap())
}
