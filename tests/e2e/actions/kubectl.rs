//! Each of kubectl's actions changes the member that it names, and no other.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use xtask::{free_port, scratch_file, wait_for};

use super::setup::{Twins, members, server};

#[test]
fn changes_reach_the_named_member_alone() {
    let twins = Twins::new("changes");
    for (words, json_path, wanted) in [
        ("scale deployment/web@west --replicas 3", ".spec.replicas", "3"),
        ("scale deployment/web@west --current-replicas 3 --replicas 2", ".spec.replicas", "2"),
        ("set image deployment/web@west app=web:2", ".spec.template.spec.containers[0].image", "web:2"),
        ("label deployment/web@west tier=front", ".metadata.labels", r#"{"tier":"front"}"#),
        ("annotate deployment/web@west owner=ann", ".metadata.annotations", r#"{"owner":"ann"}"#),
        ("set serviceaccount deployment/web@west other@west", ".spec.template.spec.serviceAccountName", "other"),
        (r#"patch deployment/web@west --type merge -p {"spec":{"paused":true}}"#, ".spec.paused", "true"),
        (r#"patch deployment/web@west --type json -p [{"op":"remove","path":"/spec/paused"}]"#, ".spec.paused", ""),
    ] {
        assert!(twins.kubectl(words).clean().contains("web@west"), "{words}");
        assert_eq!(twins.on_west("deployment/web", json_path), wanted, "{words}");
    }
    twins.kubectl("rollout restart deployment/web@west").clean();
    assert!(twins.on_west("deployment/web", ".spec.template.metadata.annotations").contains("restartedAt"));
    twins.kubectl("delete pod web-1@west --dry-run=server").clean();
    twins.check();

    twins.kubectl("delete pod web-1@west").clean();
    server().fleet().kubectl("delete configmap settings -n changes@west").clean();
    assert_eq!(twins.on_west("pod/web-1 configmap/settings", ".items"), "");
    twins.check();
}

#[test]
fn edit_stores_the_change_and_nothing_of_the_fleet_view() {
    let twins = Twins::new("edits");
    let edit = |object: &str, script: &str| {
        let editor = scratch_file("editor", format!("sed '{script}' \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\""));
        let command = server().fleet().kubectl_command(&format!("edit -n edits {object}"));
        command.env("KUBE_EDITOR", format!("sh {}", editor.display())).run()
    };
    edit("deployment/web@west", "s/settings@west/other@west/; s/web:1/web:2/").clean();
    let container = twins.on_west("deployment/web", "..image} {..envFrom");
    assert_eq!(container, r#"web:2 [{"configMapRef":{"name":"other"}}]"#);
    edit("configmap/settings@west", "s/colour: red/colour: blue/").clean();
    assert_eq!(twins.on_west("configmap/settings", ".data.colour"), "blue");
    assert!(edit("deployment/web@west", "s/other@west/other@east/").failed().contains("outside cluster west"));

    // kubectl refreshes this annotation from the edited copy.
    let applied =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "applied"}, "data": {"a": "one"}});
    members()[1].kubectl_command("apply -n edits -f -").stdin(applied.to_string()).run().ok();
    edit("configmap/applied@west", "s/a: one/a: two/").clean();
    assert_eq!(twins.on_west("configmap/applied", ".data.a"), "two");
    twins.check();
}

#[test]
fn cordon_and_drain_keep_to_the_named_members_node() {
    let twins = Twins::new("drains");
    twins.kubectl("cordon drains@west").clean();
    assert_eq!(twins.on_west("node/drains", ".spec.unschedulable"), "true");
    twins.kubectl("uncordon drains@west").clean();
    assert_eq!(twins.on_west("node/drains", ".spec.unschedulable"), "");
    assert!(twins.kubectl("drain drains@west --force").ok().contains("pod/web-1@west evicted"));
    assert_eq!(
        [twins.on_west("node/drains", ".spec.unschedulable"), twins.on_west("pod/web-1", ".kind")],
        ["true", ""]
    );
    twins.check();
}

#[test]
fn tunnels_reach_the_named_members_pod_by_websocket_and_by_spdy() {
    let twins = Twins::new("tunnels");
    for websockets in ["true", "false"] {
        let kubectl = |words: &str| {
            let command = server().fleet().kubectl_command(&format!("-n tunnels {words}"));
            command
                .env("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets)
                .env("KUBECTL_PORT_FORWARD_WEBSOCKETS", websockets)
        };
        for target in ["web-1@west", "deployment/web@west"] {
            let said = kubectl(&format!("exec -i {target} -- id")).stdin("typed").run().clean();
            assert_eq!(said, "west ran [\"id\"] in web-1\ntyped");
        }
        assert!(kubectl("attach web-1@west").run().ok().contains("west ran [] in web-1"));
        kubectl(&format!("cp {} web-1@west:/copied", scratch_file("file", "content").display())).run().ok();

        let port = free_port();
        let forward = kubectl(&format!("port-forward --address 127.0.0.1 web-1@west {port}:80")).spawn();
        forward.wait_for_output("Forwarding from");
        let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.write_all(b"ping\n").unwrap();
        assert_eq!(BufReader::new(socket).lines().next().unwrap().unwrap(), "west heard ping");
    }
    assert!(twins.kubelets[1].calls().iter().any(|call| call.parameter("command") == "tar"));
    twins.check();
}

#[test]
fn a_selector_reaches_every_member_and_each_audit_line_names_its_own() {
    let twins = Twins::new("selected");
    twins.kubectl("delete pods -l app=web").clean();
    assert!(members().iter().all(|member| member.get("/api/v1/namespaces/selected/pods").names().is_empty()));
    for member in ["east", "west"] {
        let line = wait_for("the audit line", || {
            let log = server().log();
            let is_it =
                |line: &&str| line.contains(&format!("selected/pods/web-1@{member}")) && line.contains("delete");
            log.lines().find(is_it).map(|line| serde_json::from_str::<Value>(line).unwrap()).ok_or(())
        });
        assert_eq!(json!([line["user"], line["members"], line["code"]]), json!(["admin", member, 200]));
    }
}

#[test]
fn a_version_from_a_watch_guards_a_write_as_the_members_own_would() {
    let twins = Twins::new("versions");
    let fleet = server().fleet();
    let maps = "/api/v1/namespaces/versions/configmaps";
    let version = fleet.get(maps).ok()["metadata"]["resourceVersion"].take();
    let mut watch = fleet.stream(&format!("{maps}?watch=true&resourceVersion={}", version.as_str().unwrap()));
    twins.kubectl("label configmap/settings@west a=b").clean();
    let mut seen = watch.event()["object"].take();
    seen["data"]["colour"] = json!("blue");
    let patch = || {
        let fleet = fleet.with_header("content-type", "application/merge-patch+json");
        fleet.send("PATCH", &format!("{maps}/settings@west"), seen.to_string())
    };
    assert_eq!(patch().ok()["metadata"]["name"], "settings@west");
    assert!(patch().refused(409).starts_with("cluster west: "));
    assert_eq!(twins.on_west("configmap/settings", ".data.colour"), "blue");
    twins.check();
}

#[test]
fn the_version_of_a_last_initial_event_guards_a_write_as_the_objects_own_would() {
    let twins = Twins::new("initial");
    let fleet = server().fleet().with_header("content-type", "application/merge-patch+json");
    let maps = "/api/v1/namespaces/initial/configmaps";
    for (colour, query) in
        [("blue", "fieldSelector=metadata.name=settings@west"), ("green", "fieldSelector=name=settings")]
    {
        // The member's version must be past the object's.
        members()[1].create_namespace(&format!("initial-{colour}"));
        let mut watch = fleet.stream(&format!("{maps}?watch=true&{query}"));
        let mut objects = std::iter::repeat_with(|| watch.event()["object"].take());
        let seen = objects.find(|object| object["metadata"]["name"] == "settings@west").unwrap();

        let patch =
            json!({"metadata": {"resourceVersion": seen["metadata"]["resourceVersion"]}, "data": {"colour": colour}});
        let send = || fleet.send("PATCH", &format!("{maps}/settings@west"), patch.to_string());
        assert_eq!(send().ok()["data"]["colour"], colour);
        send().refused(409);
    }
    twins.check();
}

#[test]
fn a_client_that_prefers_protobuf_scales_and_gets_the_fleets_name_back() {
    const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
    let twins = Twins::new("protobuf");
    let scale = |name: &str| format!("/apis/apps/v1/namespaces/protobuf/deployments/{name}/scale");
    let mut body = members()[1].with_header("accept", PROTOBUF).get(&scale("web")).body;
    // The encoding of `spec: {replicas: 1}`.
    let replicas = body.windows(4).rposition(|bytes| bytes == [0x12, 2, 0x08, 1]).unwrap() + 3;
    body[replicas] = 4;
    let client = server().fleet().with_header("accept", &format!("{PROTOBUF},application/json"));
    let scaled = client.with_header("content-type", PROTOBUF).send("PUT", &scale("web@west"), body).ok();
    assert_eq!(scaled["metadata"]["name"], "web@west");
    assert_eq!(twins.on_west("deployment/web", ".spec.replicas"), "4");
    twins.check();
}
