//! Cached lists against a real member's, in every form, after time has passed.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use xtask::programs::Version;
use xtask::{Client, Cluster, ClusterConfig, Relay, eventually, wait_for};

use super::setup::{CACHED, caching, contents, wait_for_state};
use crate::fleet_view::setup::{assert_omits, column, escaped, metadata_only, pages, pods};

const TYPES: &str = "po,deploy,jobs.batch,cronjob,events,events.events.k8s.io,ns,roles,endpoints,gadgets.v1.a.example";
const OBJECTS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.a.example}
spec:
  group: a.example
  scope: Namespaced
  names: {plural: gadgets, kind: Gadget, listKind: GadgetCollection}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Age, type: date, jsonPath: '.spec.times[?(@.of==\"birth\")].at'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: a}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'log4j:2.14'}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: a}
spec:
  schedule: '@daily'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: old, namespace: a}
";

fn ago(seconds: i64) -> String {
    format!("{:.0}", Timestamp::now() - SignedDuration::from_secs(seconds))
}

fn populate(member: &Client) {
    // In the order of keys, `a-b/…` comes before `a/…`.
    ["a", "a-b"].iter().for_each(|namespace| member.create_namespace(namespace));
    member.apply(OBJECTS);
    let container = |name: &str, restarts: u32, finished: i64, state: Value| {
        let last = json!({"terminated": {"exitCode": 1, "finishedAt": ago(finished)}});
        json!({"name": name, "image": "", "imageID": "", "restartCount": restarts, "state": state, "lastState": last})
    };
    let done = json!({"terminated": {"exitCode": 0}});
    let failing = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    for (index, (namespace, name, init, phase)) in [
        ("a", "initializing", &failing, "Pending"),
        ("a", "web-0", &done, "Running"),
        ("a", "web-1", &done, "Succeeded"),
        ("a-b", "web-0", &done, "Running"),
    ]
    .into_iter()
    .enumerate()
    {
        let [containers, init_containers] =
            ["app", "init"].map(|it| json!([{"name": it, "image": format!("{it}:{index}")}]));
        let spec = json!({"nodeName": format!("node-{}", index % 2), "containers": containers, "initContainers": init_containers});
        let metadata = json!({"name": name, "labels": {"rank": index.to_string()}, "annotations": {"note": "<é\"\n>"}});
        member.create(&pods(namespace), &json!({"metadata": metadata, "spec": spec}));
        let status = json!({
            "phase": phase,
            "podIP": format!("10.0.0.{}", index + 1),
            "initContainerStatuses": [container("init", 2, 3, init.clone())],
            "containerStatuses": [container("app", index as u32 + 2, 20, failing.clone())],
        });
        member.patch(&format!("{}/{name}/status", pods(namespace)), &json!({"status": status}));
    }
    member
        .patch("/apis/batch/v1/namespaces/a/cronjobs/report/status", &json!({"status": {"lastScheduleTime": ago(30)}}));
    let template = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app"}]}});
    for name in ["running", "waiting"] {
        member.create(
            "/apis/batch/v1/namespaces/a/jobs",
            &json!({"metadata": {"name": name}, "spec": {"template": template}}),
        );
    }
    member.patch("/apis/batch/v1/namespaces/a/jobs/running/status", &json!({"status": {"startTime": ago(15)}}));
    let micro = |seconds| format!("{:.6}", Timestamp::now() - SignedDuration::from_secs(seconds));
    for (name, mut event) in [
        ("plain", json!({"firstTimestamp": ago(40), "lastTimestamp": ago(5)})),
        (
            "series",
            json!({"eventTime": micro(50), "series": {"count": 2, "lastObservedTime": micro(7)}, "action": "a", "reportingComponent": "a", "reportingInstance": "a"}),
        ),
        ("undated", json!({})),
    ] {
        event["metadata"] = json!({"name": name});
        event["reason"] = json!(name);
        event["involvedObject"] = json!({"kind": "Pod", "namespace": "a", "name": "web-0"});
        member.create("/api/v1/namespaces/a/events", &event);
    }
    // One age for each way of writing one.
    let minute = 60;
    let hour = 3600;
    let day = 86_400;
    let ages = [10, 3 * minute, 30 * minute, 3 * hour + 30, 5 * hour + 90, 20 * hour, 2 * day, 3 * day + hour];
    let ages = ages.into_iter().chain([100 * day, 730 * day, 800 * day, 4000 * day, -day]);
    for (index, at) in ages.map(|age| json!(ago(age))).chain([json!("soon"), json!(7), json!(null)]).enumerate() {
        let spec = json!({"size": index, "times": [{"of": "death", "at": ago(1)}, {"of": "birth", "at": at}]});
        let mut gadget = json!({"apiVersion": "a.example/v1", "kind": "Gadget", "metadata": {"name": format!("g{index}")}, "spec": spec});
        if index == 0 {
            gadget["data"] = json!({"before": "metadata"});
        }
        eventually("the CRD to be served", || {
            member.post("/apis/a.example/v1/namespaces/a/gadgets", &gadget).status == 201
        });
    }
}

/// Elapsed time moves between two requests, so they are repeated until both fall within one second.
#[track_caller]
fn assert_same(view: &Client, path: &str) {
    wait_for(&format!("{path} to be the same live and cached"), || {
        let [cached, live] = ["false", "true"].map(|live| pages(view, &format!("{path}&live={live}")));
        assert_eq!([cached[0].header(CACHED), live[0].header(CACHED)], ["1", "0"], "{path}");
        assert_eq!(cached[0].header("warning"), live[0].header("warning"), "{path}");
        let remaining = |page: &xtask::Reply| page.ok()["metadata"]["remainingItemCount"].clone();
        assert_eq!(remaining(&cached[0]), remaining(&live[0]), "{path}");
        let [cached, live] = [contents(&cached), contents(&live)];
        if cached == live { Ok(()) } else { Err(format!("cached {cached}\nlive {live}")) }
    });
}

fn compare_with(member: Cluster) {
    populate(&member);
    let server = caching(TYPES, &[("east", &member)]);
    let view = server.fleet();
    let age = || column(&member.tables().get(&pods("a")).ok(), "Age").remove(0);
    for _ in 0..2 {
        let before = age();
        eventually("time to pass", || age() != before);
    }
    for path in [
        "/api/v1/pods?limit=0",
        "/api/v1/pods?limit=3",
        "/api/v1/namespaces/a/pods?limit=1",
        "/api/v1/namespaces/none/pods?limit=1",
        "/api/v1/events?limit=0",
        "/api/v1/namespaces?limit=0",
        "/api/v1/namespaces/a/endpoints?limit=0",
        "/apis/events.k8s.io/v1/events?limit=2",
        "/apis/apps/v1/deployments?limit=0",
        "/apis/batch/v1/jobs?limit=0",
        "/apis/batch/v1/cronjobs?limit=0",
        "/apis/rbac.authorization.k8s.io/v1/roles?limit=4",
        "/apis/a.example/v1/gadgets?limit=0",
    ] {
        assert_same(&view, path);
        assert_same(&metadata_only(&view, "PartialObjectMetadataList"), path);
        for object in ["None", "Metadata", "Object"] {
            assert_same(&view.tables(), &format!("{path}&includeObject={object}"));
        }
    }
    for (path, parameter, selectors) in [
        ("/api/v1/pods", "labelSelector", &["rank in (0,3)", "rank>1", "!rank", "rank!=1,rank"][..]),
        ("/api/v1/pods", "fieldSelector", &["spec.nodeName=node-1", "status.phase!=Running", "status.podIP=10.0.0.2"]),
        (
            "/api/v1/pods",
            "fieldSelector",
            &["metadata.namespace!=a", "spec.serviceAccountName=", "spec.hostNetwork=false"],
        ),
        (
            "/api/v1/pods",
            "fieldSelector",
            &["name=web-0", "image=~init:[12]", "health=Degraded", "ip=~3$", "restarts>5"],
        ),
        (
            "/api/v1/pods",
            "fieldSelector",
            &["RESTARTS>2,AGE>1s", "metadata.annotations.note=~é", "status.qosClass=BestEffort"],
        ),
        (
            "/api/v1/pods",
            "fieldSelector",
            &["sortBy=-restarts,top=2", "sortBy=age,top=9", "countBy=STATUS,countBy=image"],
        ),
        ("/api/v1/events", "fieldSelector", &["involvedObject.name=web-0,reason!=plain", "LAST_SEEN<1h"]),
        ("/apis/apps/v1/deployments", "fieldSelector", &["image=~log4j", "spec.replicas=1"]),
        ("/apis/a.example/v1/gadgets", "fieldSelector", &["SIZE>13", "data.before=metadata", "spec.size<2", "AGE>1d"]),
    ] {
        for selector in selectors {
            assert_same(&view.tables(), &format!("{path}?limit=2&{parameter}={}", escaped(selector)));
        }
    }
}

/// The proof compares bytes, so an object must be the same in an event and in a list.
#[test]
fn objects_that_came_as_events_pass_the_proof() {
    let member = Cluster::start("east");
    populate(&member);
    let relay = Relay::to(member.port());
    let server = caching(TYPES, &[("east", &member.with_port(relay.port()))]);

    relay.disconnect();
    wait_for_state(&server, "east", "LastKnown");
    server.wait_until_down("east");
    member.kubectl("label po,deploy,jobs,cronjob,events,endpoints,gadgets -n a --all written=again").ok();
    relay.point_at(member.port());
    wait_for_state(&server, "east", "Current");
    assert_omits(&server.log(), &["restored from a backup"]);
}

#[test]
fn every_form_equals_the_members_own() {
    compare_with(Cluster::start("east"));
}

#[test]
#[ignore = "repeats a long test: run by `cargo xtask test-extra`"]
fn every_form_equals_the_members_own_on_older_releases() {
    for version in [Version::V1_24, Version::V1_29] {
        compare_with(ClusterConfig::new("east").version(version).start());
    }
}
