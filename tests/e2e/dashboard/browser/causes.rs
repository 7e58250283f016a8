//! From anywhere, a few clicks lead to the pods, the events and the log that explain a fault.

use serde_json::json;
use xtask::{Key, Kubelet, eventually_eq};

use super::scripted::{ScriptedFleet, deployment, event, failed_deployment};
use super::{Visit, shop};
use crate::shared::fleet;

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_deployment_or_an_ingress_from_search_leads_to_its_pods_and_their_log() {
    let shop = shop();
    let service = json!({"name": "web", "port": {"number": 80}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": {"service": service}}]);
    let spec = json!({"rules": [{"host": "store.example.com", "http": {"paths": paths}}]});
    let ingresses = "/apis/networking.k8s.io/v1/namespaces/shop/ingresses";
    shop.east.create(ingresses, &json!({"metadata": {"name": "storefront"}, "spec": spec}));

    let visit = Visit::to(&shop.server, "/");
    for (text, object) in [("store.example", "Ingress/shop/storefront@east"), ("web", "Deployment/shop/web@east")] {
        visit.go(&format!("/search?find={text}"));
        visit.click(&format!("a[data-key='{object}']"));
        eventually_eq(|| visit.texts("dialog [aria-label=Pods] tbody tr").len(), 3);
        visit.click("[aria-label=Pods] [data-key^='log web']");
        visit.wait_for_text(".log", "east says hello from web-");
        assert!(visit.is_in_sight(".log > :first-child"));
    }
    visit.review("log");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_shortened_list_of_clusters_opens_out_and_each_name_opens_its_copy() {
    let fleet = ScriptedFleet::start(7, "", |_, member| member.put("deployments", failed_deployment("web", "1")));
    let visit = Visit::to(&fleet.server, "/problems");
    visit.wait_for_text("[aria-label=Workloads] tbody tr", "retail-store-004 and 2 more");
    visit.click("[aria-label=Workloads] .more");
    visit.click("[aria-label=Workloads] a[href$='in=retail-store-006']");
    visit.wait_for_text("dialog [aria-current]", "retail-store-006");
    visit.wait_for_text("dialog [aria-label=Pods]", "No pods.");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_pod_whose_init_container_crashes_opens_on_that_containers_log() {
    let east = &fleet().east;
    let kubelet = Kubelet::start(east, "crashing-init");
    east.create_namespace("crashing-init");
    let pods = "/api/v1/namespaces/crashing-init/pods";
    let [migrate, app] = ["migrate", "app"].map(|name| json!([{"name": name, "image": name}]));
    let spec = json!({"nodeName": "crashing-init", "initContainers": migrate, "containers": app});
    east.create(pods, &json!({"metadata": {"name": "api"}, "spec": spec}));
    let waiting = |name, reason| json!({"name": name, "image": name, "state": {"waiting": {"reason": reason}}});
    let mut crashing = waiting("migrate", "CrashLoopBackOff");
    crashing["restartCount"] = json!(4);
    crashing["lastState"] = json!({"terminated": {"exitCode": 1}});
    let status = json!({"initContainerStatuses": [crashing], "containerStatuses": [waiting("app", "PodInitializing")]});
    east.patch(&format!("{pods}/api/status"), &json!({"status": status}));
    kubelet.write_log("api/migrate", false, "cannot reach the database\n");

    let visit = Visit::to(fleet().hub, "/problems?namespace=crashing-init");
    visit.click("main tbody a");
    visit.wait_for_text("dialog .log", "cannot reach the database");
    assert_eq!(visit.texts(".log-top b"), ["migrate"]);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_events_of_a_pod_that_is_gone_and_of_a_quiet_cluster_in_a_busy_fleet_are_shown() {
    let fleet = ScriptedFleet::start(3, "", |number, member| {
        member.put("deployments", deployment("web", "1", 2));
        let times = if number == 0 { vec!["2026-01-01T00:00:00Z"] } else { vec!["2026-06-01T00:00:00Z"; 250] };
        for (index, time) in times.into_iter().enumerate() {
            let reason = if number == 0 { "FailedCreate" } else { "Noise" };
            member.put("events", event(&format!("web.{index}"), ["Deployment", "web"], reason, time));
        }
    });
    let failure = json!({"type": "Failed", "status": "True", "reason": "DeadlineExceeded"});
    let metadata = json!({"namespace": "shop", "name": "backup"});
    fleet.last().put("jobs", json!({"metadata": metadata, "spec": {}, "status": {"conditions": [failure]}}));
    fleet.last().put("events", event("gone", ["Pod", "backup-x7k2p"], "FailedMount", "2026-01-01T00:00:00Z"));

    let visit = Visit::to(&fleet.server, "/problems");
    visit.click("[aria-label=Workloads] tbody a");
    visit.wait_for_text("[aria-label=Events] tbody tr", "FailedMount retail-store-002");
    visit.wait_for_text("dialog [aria-label=Pods]", "No pods.");
    visit.press(Key::ESCAPE);

    visit.go("/applications?open=deployments.apps/shop/web");
    visit.wait_for_text("[aria-label=Events] tbody tr", "Noise");
    visit.click("[data-key='in=retail-store-000']");
    eventually_eq(|| visit.texts("[aria-label=Events] tbody td:first-child"), ["FailedCreate"]);
}
