//! The page claims nothing of what it did not read.

use serde_json::json;
use xtask::Answer;

use super::scripted::{ScriptedFleet, deployment, event, node, pod};
use super::{NARROW, ROWS, Visit, WIDE, cell};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn problems_in_a_namespace_say_nothing_of_nodes_and_a_mistyped_namespace_is_named() {
    let fleet = ScriptedFleet::start(2, "", |number, member| {
        member.put(
            "namespaces",
            json!({"metadata": {"name": "shop", "labels": {"kubernetes.io/metadata.name": "shop"}}}),
        );
        member.put("deployments", deployment("web", "1", 2));
        member.put("pods", pod("web-0", 100));
        member.put("nodes", node(number == 0));
    });
    let visit = Visit::to(&fleet.server, "/problems?namespace=shop");
    visit.wait_for_text("[aria-label=Workloads]", "No problem in the 1 workload.");
    visit.wait_for_text(
        "[aria-label^=Pods]",
        "among these types: pods. Nodes and other objects that are in no namespace were not read.",
    );
    visit.click("[aria-label^=Pods] a");
    visit.wait_for_text("[aria-label^=Nodes] tbody tr", "node-1 Node retail-store-001 Degraded");

    for view in ["problems", "applications", "resources", "search"] {
        visit.go(&format!("/{view}?namespace=shpo&find=web"));
        visit.wait_for_text("main", "No cluster has a namespace called “shpo”.");
        assert!(!visit.texts("main").concat().contains("healthy"));
    }
    visit.go("/problems?namespace=shpo");
    visit.wait_for_text("[aria-label=Workloads]", "No workload was found.");
    visit.review("mistyped-namespace");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_filter_during_an_outage_and_a_refusal_of_events_say_just_what_is_unknown() {
    let fleet = ScriptedFleet::start(3, "", |_, member| {
        member.put("deployments", deployment("web", "1", 2));
        member.put("pods", pod("web-0", 100));
    });
    let refusing = &fleet.members[0];
    refusing.on(|call| call.path.ends_with("/events").then(|| Answer::failure(403, "Forbidden", "not for you")));
    let visit = Visit::to(&fleet.server, "/resources?open=pods/shop/web-0");
    visit.wait_for_text(
        "[aria-label=Events]",
        "retail-store-000 refused you, so its events are unknown. The other clusters",
    );
    assert_eq!(visit.texts("[aria-label=Pods] tbody tr").len(), 3);
    assert_eq!(visit.texts("dialog .note").len(), 1);
    visit.wait_for_text(".connection", "3 of 3");

    fleet.disconnect_last();
    for (view, noun) in [("applications", "workloads"), ("resources", "pods")] {
        visit.go(&format!("/{view}?q=other"));
        let unknown =
            format!("No match among what is known retail-store-002 did not answer, so its {noun} are unknown.");
        visit.wait_for_text(".empty", &unknown);
    }
    visit.review("outage-filter");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn an_event_has_no_health_and_the_one_tag_that_differs_is_visible() {
    let fleet = ScriptedFleet::start(3, "", |number, member| {
        let mut web = deployment("web", "1", 2);
        let images = ["proxy:v1.31.4-distroless", "logs:3.2.10-debug", if number == 1 { "app:7.1" } else { "app:7.0" }];
        let containers = images.map(|image| json!({"name": image.split(':').next(), "image": image}));
        web["spec"]["template"]["spec"]["containers"] = json!(containers);
        member.put("deployments", web);
        member.put("events", event("web.1", ["Deployment", "web"], "FailedCreate", "2026-01-01T00:00:00Z"));
    });
    let visit = Visit::to(&fleet.server, "/applications");
    let differing = format!("{} code", cell("web", "retail-store-001"));
    for screen in [NARROW, WIDE] {
        visit.emulate(screen, "light");
        visit.wait_for_text(&differing, "7.1");
        assert_eq!(visit.texts(".cell code"), ["7.0", "7.1", "7.0"]);
    }
    assert!(visit.is_in_sight(&differing));

    visit.go("/resources?type=events");
    visit.click(ROWS);
    visit.wait_for_text(".yaml", "type: Warning");
    assert_eq!(visit.texts("dialog .badge").len(), 0);
    visit.click("[data-key='tab=']");
    visit.wait_for_text("dialog [aria-label=Clusters]", "retail-store-000 Present");
    assert!(!visit.texts("dialog").concat().contains("Healthy"));
}
