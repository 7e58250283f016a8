//! The official JavaScript client, unmodified.

use serde_json::{Value, json};
use xtask::{Client, Process, programs};

use super::setup::{configmaps, populate, put};
use crate::writable::clusters;

const NAMESPACE: &str = "ws-node";

fn start(client: &Client) -> Process {
    let node = client.command("node").words("--input-type=module --eval").arg(include_str!("node_client.mjs"));
    let node = node.folder(programs::node_client().unwrap()).env("NAMESPACE", NAMESPACE).spawn();
    node.wait_for_output("started");
    node
}

/// What it has printed, with `suffix` after each name.
fn seen(node: &Process, count: usize, suffix: &str) -> Vec<String> {
    node.wait_until(&format!("print {count} lines"), || node.stdout().matches('\n').count() >= count);
    let rename = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line["name"] = format!("{}{suffix}", line["name"].as_str().unwrap()).into();
        line.to_string()
    };
    sorted(node.stdout().lines().map(rename).collect())
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[test]
#[ignore = "needs Node.js: run by `cargo xtask test-extra`"]
fn list_watch_and_informer_give_on_the_fleet_what_they_give_on_the_members() {
    populate(NAMESPACE);
    let hub = &clusters().hub;
    let east = &clusters().east;
    let west = &clusters().west;
    let [on_east, on_west, on_fleet, on_url] = [east as &Client, west, &hub.fleet(), &hub.member("east")].map(start);
    for member in [east, west] {
        put(member, NAMESPACE, "second");
        member.patch(&format!("{}/second", configmaps(NAMESPACE)), &json!({"data": {"text": member.name()}}));
        member.delete(&format!("{}/first", configmaps(NAMESPACE)));
    }
    // The list and the informer each see one object, and then the watch and the informer each see three changes.
    let lines = 2 + 2 * 3;
    let on_members = [seen(&on_east, lines, "@east"), seen(&on_west, lines, "@west")].concat();
    assert_eq!(seen(&on_fleet, 2 * lines, ""), sorted(on_members));
    assert_eq!(seen(&on_url, lines, ""), seen(&on_east, lines, ""));
}
