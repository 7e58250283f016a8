//! Lists, gets, queries and watches of a past moment.

use std::thread::sleep;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use xtask::{Cluster, Scripted, Type, eventually_eq, kubefan_binary};

use super::setup::{config_map, config_maps, fleet_at, moment, new_file, recording, shared_recorder};
use crate::dashboard::Page;
use crate::fleet_view::setup::{
    STREAMING, assert_expired, assert_mentions, column, create_pods, entries, metadata_only, pages, pods, serving,
    text, version_of,
};
use crate::shared::fleet;

#[test]
fn every_form_of_a_past_list_is_what_the_live_one_was() {
    let server = shared_recorder();
    let path = pods("was");
    create_pods(&fleet().east, "was", ["a", "b", "c"]);
    create_pods(&fleet().west, "was", ["a", "d"]);
    fleet().east.kubectl("label pod b -n was tier=front").ok();
    let then = moment(server, &path);
    let live = server.fleet().get(&path).ok();
    let live_table = server.fleet().tables().get(&path).ok();

    fleet().east.kubectl("delete pods a b -n was").ok();
    create_pods(&fleet().west, "was", ["later"]);
    sleep(Duration::from_secs(2));
    let now = moment(server, &path);
    assert_eq!(fleet_at(server, now).get(&path).names(), ["c@east", "a@west", "d@west", "later@west"]);

    let past = fleet_at(server, then);
    let reply = past.get(&path);
    assert_eq!(reply.header("kubefan-at"), then.to_string());
    assert_mentions(&reply.header("warning"), &["this is the past", &format!("{then:.0}")]);
    for (recorded, live) in entries(&reply.ok()["items"]).iter().zip(entries(&live["items"])) {
        let mut expected = live.clone();
        expected["metadata"]["annotations"]["kubefan.io/at"] = json!(format!("{then:.0}"));
        expected["metadata"]["resourceVersion"] = recorded["metadata"]["resourceVersion"].clone();
        assert_eq!(*recorded, expected);
    }

    let all = ["a@east", "b@east", "c@east", "a@west", "d@west"];
    let paged = pages(&past, &format!("{path}?limit=2"));
    assert_eq!(
        (paged.len(), Vec::from_iter(paged.iter().flat_map(|page| page.names()))),
        (3, all.map(String::from).into())
    );
    assert_eq!(metadata_only(&past, "PartialObjectMetadataList").get(&path).names(), all);
    let table = past.tables().get(&path).ok();
    assert_eq!(table["columnDefinitions"], live_table["columnDefinitions"]);
    assert_eq!(column(&table, "Status"), column(&live_table, "Status"));
    let created: Timestamp = text(&live["items"][0]["metadata"]["creationTimestamp"]).parse().unwrap();
    let age = then.duration_since(created).as_secs();
    assert_eq!(column(&table, "Age")[0], format!("{age}s"));

    let kubectl = |words: &str| server.fleet().kubectl(&format!("get pods -n was --no-headers {words}"));
    let selected = |terms: &str| kubectl(&format!("-o name --field-selector 'at={then},{terms}'")).lines().join(" ");
    assert_eq!(selected("metadata.labels.tier=front"), "pod/b@east");
    assert_eq!(selected("status.phase=Pending,name=~^[ad]$,CLUSTER=west"), "pod/a@west pod/d@west");
    assert_eq!(selected("sortBy=-name,top=2"), "pod/d@west pod/c@east");
    assert_eq!(selected(&format!("age<{}s,name=a,CLUSTER=east", age + 2)), "pod/a@east");
    let sorted = kubectl(&format!("-o name --chunk-size 2 --field-selector at={then},sortBy=name")).lines();
    assert_eq!(sorted, ["a@east", "a@west", "b@east", "c@east", "d@west"].map(|name| format!("pod/{name}")));
    assert_eq!(kubectl(&format!("--field-selector at={then},countBy=CLUSTER")).rows(), [["east", "3"], ["west", "2"]]);
    let mirrored = server.get(&format!("/apis/fleet.kubefan.io/v1alpha1/namespaces/was/pods?at={then}"));
    assert_eq!(mirrored.names(), all);

    assert_eq!(past.get(&format!("{path}/b")).ok()["metadata"]["labels"]["tier"], "front");
    assert_eq!(past.kubectl("get pod b@east -n was --no-headers").rows()[0][0], "b@east");
    past.get(&format!("{path}/later@west")).refused(404);
    past.get(&format!("{path}/a")).refused(409);
}

#[test]
fn a_watch_of_the_past_has_its_objects_and_no_change_and_no_version_of_the_present() {
    let server = shared_recorder();
    let path = pods("frozen");
    create_pods(&fleet().east, "frozen", ["old"]);
    let past = fleet_at(server, moment(server, &path));
    let version = version_of(&past.get(&path).ok());

    let mut streamed = past.stream(&format!("{path}?{STREAMING}&timeoutSeconds=2"));
    let resumed = past.stream(&format!("{path}?watch=true&resourceVersion={version}&timeoutSeconds=2"));
    assert_eq!(streamed.change(), "ADDED old@east");
    create_pods(&fleet().east, "frozen", ["new"]);
    for rest in [streamed.finish(), resumed.finish()] {
        let rest = rest.unwrap().text();
        assert!(!rest.contains("new") && !rest.contains("ERROR"), "{rest}");
    }

    assert_expired(&server.fleet(), &format!("{path}?watch=true&resourceVersion={version}"));
    let live_version = version_of(&server.fleet().get(&path).ok());
    assert_expired(&past, &format!("{path}?watch=true&resourceVersion={live_version}"));
}

#[test]
fn the_past_is_read_only_and_a_wrong_time_or_type_is_told_what_is_on_record() {
    let server = shared_recorder();
    let path = config_maps("fixed");
    fleet().east.create_namespace("fixed");
    fleet().east.create(&path, &config_map("kept", "1"));
    let then = moment(server, &path);
    let past = fleet_at(server, then);

    assert_mentions(&past.send("DELETE", &format!("{path}/kept@east"), "").refused(405), &["read-only"]);
    for command in ["delete cm -n fixed", "wait cm -n fixed --for delete"] {
        let refusal = server.fleet().kubectl(&format!("{command} --field-selector at={then}")).failed();
        assert_mentions(&refusal, &["read-only"]);
    }
    assert_mentions(&past.get("/api/v1/namespaces/fixed/pods/a@east/log").refused(400), &["no logs"]);

    let future = Timestamp::now() + SignedDuration::from_hours(1);
    for (term, cause) in [
        (format!("at={future}"), "is in the future"),
        ("at=30d".to_owned(), "is before the record begins"),
        ("at=yesterday".to_owned(), "cannot read the time \"yesterday\""),
        ("at=2026-01-01T10:00:00".to_owned(), "with its zone"),
        ("at=99999999999d".to_owned(), "cannot read the time"),
        ("at=".to_owned(), "cannot read the time"),
    ] {
        let refusal = server.fleet().get(&format!("{path}?fieldSelector={term}")).refused(400);
        assert_mentions(&refusal, &[cause, "configmaps are on record from 20"]);
    }
    for plural in ["services", "secrets"] {
        let refusal = past.get(&format!("/api/v1/{plural}")).refused(400);
        assert_mentions(&refusal, &[&format!("{plural} are not recorded"), "configmaps, deployments.apps", "from 20"]);
    }
    let of_viewer = past.with_header("user-agent", "k9s/v0.0.0").get("/api/v1/services");
    assert_eq!(of_viewer.names(), ["cluster-unreachable@east", "cluster-unreachable@west"]);
    assert_mentions(&of_viewer.text(), &["services are not recorded"]);
    for terms in ["at=1s,at=2s", "at!=1s", "at=0s,live=true", "at=0s,lastKnown=true"] {
        server.fleet().get(&format!("{path}?fieldSelector={terms}")).refused(400);
    }
    assert_eq!(server.fleet().get(&format!("{path}?fieldSelector=at=0s")).names(), ["kept@east"]);

    let without_history = serving(&[("east", &fleet().east)]);
    assert_mentions(&without_history.fleet().get(&format!("{path}?at=1s")).refused(400), &["--history"]);
    assert_mentions(&without_history.kubefan("changes").failed(), &["records no history"]);
    assert_mentions(&server.kubefan("at 30d -- true").failed(), &["before the record begins", "reaches from 20"]);
}

#[test]
fn a_name_that_goes_to_another_cluster_does_not_inherit_the_past() {
    let server = recording("cm", &new_file());
    let path = config_maps("heir");
    let [east, west]: [&Cluster; 2] = [&fleet().east, &fleet().west];
    east.create_namespace("heir");
    east.create(&path, &config_map("of-the-first", "1"));
    server.add("one", east);
    server.add("two", &fleet().north);
    let then = moment(&server, &path);
    assert_eq!(fleet_at(&server, then).get(&path).names(), ["of-the-first@one"]);

    server.unjoin("one");
    server.add("one", west);
    moment(&server, &path);
    assert_mentions(&fleet_at(&server, then).get(&path).refused(503), &["cluster one", "its record begins at"]);
    assert!(fleet_at(&server, then).get(&format!("{path}?strict=false")).names().is_empty());
}

#[test]
fn a_health_that_depends_on_time_is_judged_as_of_the_moment() {
    let member = Scripted::start();
    member.use_real_tokens();
    member.offer(Type::namespaced("apps/v1", "statefulsets", "StatefulSet"));
    let server = recording("statefulsets.apps", &new_file());
    server.add("east", &member);
    let path = "/apis/apps/v1/namespaces/shop/statefulsets";
    moment(&server, path);

    // A new one has ten minutes for its first pods, and no real member lets a test choose the time of creation.
    let created = format!("{:.0}", Timestamp::now() - SignedDuration::from_secs(592));
    let metadata =
        json!({"namespace": "shop", "name": "db", "uid": "1", "generation": 1, "creationTimestamp": created});
    let status = json!({"observedGeneration": 1, "replicas": 1});
    member.put("statefulsets", json!({"metadata": metadata, "spec": {"replicas": 1}, "status": status}));
    let then = moment(&server, path);
    eventually_eq(|| server.fleet().get(&format!("{path}?fieldSelector=health=Degraded")).names(), ["db@east"]);

    assert_eq!(fleet_at(&server, then).get(&format!("{path}?fieldSelector=health=Progressing")).names(), ["db@east"]);
    let page = Page::through(&server).at(then);
    let workloads = page.ask("Workloads", json!({"namespace": "shop"}));
    assert_eq!(workloads.rows["statefulsets.apps/shop/db"]["states"][0]["health"], "Progressing");

    let program = kubefan_binary();
    let located = server.kubefan(&format!("at {then} -- '{}' where statefulset/db -n shop -o json", program.display()));
    assert_eq!(located.json()["objects"][0]["copies"][0]["health"], "Progressing");
}
