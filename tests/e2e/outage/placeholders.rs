//! A viewer gets an object that stands for each missing member.

use serde_json::{Value, json};
use xtask::{Answer, Client, Record, Relay, Scripted, Server};

use super::setup::{HEADLAMP, K9S, PLACEHOLDER, PODS, as_viewer, west_is_down};
use crate::cache::setup::caching;
use crate::fleet_view::setup::*;
use crate::shared::fleet;

fn k9s() -> Client {
    as_viewer(&west_is_down().fleet(), K9S)
}

#[test]
fn a_viewers_list_begins_with_a_placeholder_whatever_the_fleet_says() {
    let server = west_is_down();
    for name in ["all", "strict", "partial", "recent"] {
        let view = server.named_fleet(name);
        let lists = [
            as_viewer(&view, K9S).get(PODS),
            as_viewer(&view, HEADLAMP).get(PODS),
            view.get(&format!("{PODS}?placeholders=true")),
        ];
        lists.iter().for_each(|list| assert_eq!(list.names(), [PLACEHOLDER, "a@east", "b@east"], "{name}"));
    }

    let pod = k9s().get(PODS).ok()["items"][0].take();
    assert_eq!(pod["metadata"]["labels"], json!({"kubefan.io/placeholder": "true", "kubefan.io/cluster": "west"}));
    assert_eq!([&pod["metadata"]["namespace"], &pod["status"]["phase"]], ["outage", "Unknown"]);
    assert_mentions(text(&pod["status"]["message"]), &["cluster west is left out: "]);
    assert_eq!(k9s().get(&format!("{PODS}/{PLACEHOLDER}")).ok()["metadata"]["uid"], pod["metadata"]["uid"]);
    assert_eq!(k9s().get("/api/v1/namespaces/outage@west/pods").names(), [PLACEHOLDER]);
}

#[test]
fn what_a_viewers_request_says_itself_holds() {
    assert_eq!(k9s().get(&format!("{PODS}?strict=false")).names(), ["a@east", "b@east"]);
    for query in ["strict=true", "placeholders=false"] {
        assert_mentions(&k9s().get(&format!("{PODS}?{query}")).refused(503), &["cluster west"]);
    }
}

#[test]
fn a_placeholder_is_in_no_count_and_on_the_first_page_alone() {
    let counted = k9s().tables().get(&format!("{PODS}?fieldSelector=countBy=CLUSTER"));
    assert_mentions(&counted.refused(503), &["cluster west"]);
    assert_eq!(k9s().get(&format!("{PODS}?fieldSelector=sortBy=-name,top=1")).names(), [PLACEHOLDER, "b@east"]);

    let pages = pages(&k9s(), &format!("{PODS}?limit=1"));
    assert_eq!(
        pages.iter().map(|page| page.names().join(" ")).collect::<Vec<_>>(),
        [&format!("{PLACEHOLDER} a@east"), "b@east"]
    );
    assert_eq!(pages[0].ok()["metadata"]["remainingItemCount"], 1);
    assert_eq!(version_of(&pages[0].ok()), version_of(&pages[1].ok()));
}

#[test]
fn a_tables_placeholder_has_a_cell_for_each_column() {
    let pods = k9s().tables().get(PODS).ok();
    let first_row = ["Name", "Status", "Cluster"].map(|heading| column(&pods, heading).remove(0));
    assert_eq!(first_row, [PLACEHOLDER, "Unknown", "west"]);
    assert_eq!(entries(&pods["rows"][0]["cells"]).len(), headings(&pods).len());

    let events = k9s().tables().get("/api/v1/namespaces/outage/events").ok();
    assert_eq!(column(&events, "Type")[0], "Warning");
    assert_mentions(text(&column(&events, "Message")[0]), &["cluster west is left out"]);
}

#[test]
fn the_tables_that_k9s_polls_with_no_name_are_known_by_their_form() {
    let tables = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json";
    let nameless = as_viewer(&west_is_down().fleet(), "Go-http-client/2.0");
    let table = nameless.with_header("accept", tables).get(&format!("{PODS}?includeObject=Metadata")).ok();
    assert_eq!(column(&table, "Name")[0], PLACEHOLDER);

    assert_mentions(&nameless.get(&format!("{PODS}?includeObject=Metadata")).refused(503), &["cluster west"]);
}

/// A real API server takes each as an object of its type, but for the name.
#[test]
fn placeholders_are_valid_objects_and_no_workload_reads_as_running() {
    let workloads = ["deployments", "replicasets", "statefulsets", "daemonsets"].map(|plural| ("apis/apps/v1", plural));
    let others = [
        ("api/v1", "pods"),
        ("api/v1", "replicationcontrollers"),
        ("api/v1", "configmaps"),
        ("api/v1", "events"),
        ("apis/batch/v1", "jobs"),
        ("apis/batch/v1", "cronjobs"),
        ("apis/policy/v1", "poddisruptionbudgets"),
    ];
    let namespaced = workloads.iter().chain(&others).map(|(api, plural)| format!("/{api}/namespaces/default/{plural}"));
    for path in namespaced.chain(["/api/v1/nodes".to_owned()]) {
        let mut object = k9s().get(&path).ok()["items"][0].take();
        assert_eq!(object["metadata"]["name"], PLACEHOLDER, "{path}");
        if path.starts_with("/apis/apps") {
            let wanted = object["spec"]["replicas"].as_u64().or(object["status"]["desiredNumberScheduled"].as_u64());
            let ready = object["status"]["readyReplicas"].as_u64().or(object["status"]["numberReady"].as_u64());
            assert_eq!([ready, wanted], [Some(0), Some(1)], "{path}");
        }

        object["metadata"]["name"] = json!("plain");
        object["metadata"]["resourceVersion"] = Value::Null;
        let reply = fleet().east.post(&format!("{path}?dryRun=All&fieldValidation=Strict"), &object);
        assert_eq!(reply.status, 201, "{path}: {}", reply.text());
    }
}

#[test]
fn past_twenty_one_placeholder_sums_up_the_rest() {
    let east = Scripted::with_pods(&["a"]);
    let server = serving(&[("east", &east)]);
    let relay = Relay::to(east.port());
    relay.disconnect();
    for number in 10..33 {
        server.write(&Record::new(&format!("m{number}"), &east.with_port(relay.port())));
    }
    server.wait_until_down("m32");

    let list = as_viewer(&server.fleet(), K9S).get(SHOP_PODS);
    assert_eq!(list.names()[19..], ["cluster-unreachable@m29", "cluster-unreachable-and-3-more", "a@east"]);
    assert_mentions(text(&list.ok()["items"][20]["status"]["message"]), &["m30, m31, m32"]);
}

#[test]
fn a_member_that_refuses_the_viewer_has_no_placeholder() {
    let (server, _east, west) = scripted_pair(&["a"], &["b"]);
    west.on_pods(|_| Answer::failure(403, "Forbidden", "not for you"));
    assert_eq!(as_viewer(&server.fleet(), K9S).get(SHOP_PODS).names(), ["a@east"]);
}

#[test]
fn an_open_watch_trades_a_lost_members_objects_for_a_placeholder_and_back() {
    lose_and_regain_a_member(serving, |relay, _| relay.disconnect());
}

#[test]
fn so_does_a_watch_that_the_cache_serves() {
    lose_and_regain_a_member(|members| caching("pods", members), |relay, _| relay.disconnect());
}

#[test]
fn so_does_a_watch_whose_member_fails_while_its_streams_stay_open() {
    let fail_new_requests =
        |_: &Relay, west: &Scripted| west.on(|_| Some(Answer::failure(500, "InternalError", "etcd")));
    lose_and_regain_a_member(serving, fail_new_requests);
}

fn lose_and_regain_a_member(serve: fn(&[(&str, &Client)]) -> Server, cut: fn(&Relay, &Scripted)) {
    let east = Scripted::with_pods(&["a"]);
    let west = Scripted::with_pods(&["b", "c"]);
    west.use_real_tokens();
    let relay = Relay::to(west.port());
    let server = serve(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let view = as_viewer(&server.fleet(), K9S);
    let mut resumed =
        view.stream(&format!("{SHOP_PODS}?watch=true&resourceVersion={}", version_of(&view.get(SHOP_PODS).ok())));
    let mut streamed = view.stream(&format!("{SHOP_PODS}?{STREAMING}"));
    assert_eq!(streamed.changes(3).len(), 3);

    cut(&relay, &west);
    for watch in [&mut resumed, &mut streamed] {
        let changes = [watch.change(), watch.change(), watch.change()];
        assert_eq!(changes, [&format!("ADDED {PLACEHOLDER}"), "DELETED b@west", "DELETED c@west"]);
    }
    let mut opened_later = view.stream(&format!("{SHOP_PODS}?{STREAMING}"));
    assert_eq!([opened_later.change(), opened_later.change()], [&format!("ADDED {PLACEHOLDER}"), "ADDED a@east"]);

    west.remove("pods", "shop", "b");
    west.clear_fault();
    relay.point_at(west.port());
    for watch in [&mut resumed, &mut streamed, &mut opened_later] {
        assert_eq!([watch.change(), watch.change()], ["ADDED c@west", &format!("DELETED {PLACEHOLDER}")]);
    }
}

#[test]
fn a_viewer_that_lists_again_is_told_to_if_its_objects_are_unknown_to_the_replica() {
    let east = Scripted::with_pods(&["a"]);
    let west = Scripted::with_pods(&["b"]);
    let relay = Relay::to(west.port());
    let server = serving(&[("east", &east), ("west", &west.with_port(relay.port()))]);
    let view = as_viewer(&server.fleet(), K9S);
    let version = version_of(&view.get(SHOP_PODS).ok());

    relay.disconnect();
    server.wait_until_down("west");
    assert_expired(&view, &format!("{SHOP_PODS}?watch=true&resourceVersion={version}"));
}
