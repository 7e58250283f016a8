//! Namespaces and CRDs, of which one member's copy is shown.

use serde_json::json;
use xtask::{Answer, Scripted};

use super::setup::*;
use crate::fleet_view::setup::*;

const LEVEL: &str = "pod-security.kubernetes.io/enforce";

#[test]
fn a_namespace_says_whose_copy_it_is_and_a_get_warns_that_the_copies_differ() {
    for (member, level) in members().iter().zip(["restricted", "privileged"]) {
        member.create("/api/v1/namespaces", &json!({"metadata": {"name": "unlike", "labels": {LEVEL: level}}}));
    }
    let server = serve("");
    for endpoint in [server.fleet().at("/api/v1"), server.at(MIRROR)] {
        for client in in_every_form(&endpoint) {
            let reply = client.get("/namespaces/unlike");
            assert_mentions(&reply.text(), &[r#""kubefan.io/cluster":"east""#, "restricted"]);
            assert_mentions(&reply.header("warning"), &["differ: this is east's", "different in west", LEVEL]);
            let named = client.get("/namespaces/unlike@west");
            assert_mentions(&named.text(), &[r#""kubefan.io/cluster":"west""#, "privileged"]);
            assert_eq!(named.header("warning"), "");
        }
        let by_name = "/namespaces?fieldSelector=metadata.name%3Dunlike";
        assert_eq!(endpoint.get(by_name).ok()["items"][0]["metadata"]["labels"]["kubefan.io/cluster"], "east");
        assert_eq!(column(&endpoint.tables().get(by_name).ok(), "Cluster"), ["east"]);
        let row = endpoint.tables().stream(&format!("{by_name}&watch=true")).event()["object"].take();
        assert_eq!([column(&row, "Name"), column(&row, "Cluster")], [["unlike"], ["east"]]);
    }
    let printed = server.fleet().kubectl("get ns unlike");
    assert_eq!(printed.rows().iter().map(|row| row.last().unwrap()).collect::<Vec<_>>(), ["CLUSTER", "east"]);
    assert_mentions(&printed.stderr, &[r#"Warning: the copies of Namespace "unlike" differ"#]);
}

#[test]
fn copies_of_one_manifest_give_no_warning_until_one_is_changed() {
    let [east, west] = members();
    east.kubectl("create namespace alike --save-config").ok();
    west.create_namespace("alike");
    for member in members() {
        install(member, &crd("alike.example.com", "Bolt", &["v1"]));
    }
    let server = serve("");
    let definition = format!("{CRDS}/bolts.alike.example.com");
    for client in in_every_form(&server.fleet()) {
        for path in ["/api/v1/namespaces/alike", &definition] {
            let reply = client.get(path);
            assert_eq!((reply.status, reply.header("warning").as_str()), (200, ""));
        }
    }
    west.patch(&definition, &json!({"spec": {"names": {"shortNames": ["blt"]}}}));
    west.delete("/api/v1/namespaces/alike");
    for client in in_every_form(&server.fleet()) {
        assert_mentions(&client.get(&definition).header("warning"), &["different in west (spec.names)"]);
        assert_mentions(&client.get("/api/v1/namespaces/alike").header("warning"), &["west", "deletionTimestamp"]);
    }
}

#[test]
fn a_copy_that_cannot_be_read_is_not_taken_for_equal() {
    let broken = Scripted::start();
    broken.on(|call| call.path.ends_with("/default").then(|| Answer::bytes(200, "application/json", "{\"meta")));
    let server = serving(&[("east", &members()[0]), ("west", &broken)]);
    let reply = server.fleet().get("/api/v1/namespaces/default?strict=false");
    assert_eq!(reply.ok()["metadata"]["labels"]["kubefan.io/cluster"], "east");
    assert_mentions(&reply.header("warning"), &["might differ", "west"]);
    assert_mentions(&server.fleet().get("/api/v1/namespaces/default?strict=true").refused(503), &["west"]);
}
