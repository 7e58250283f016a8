//! The page while a member does not answer.

use serde_json::json;
use xtask::{Answer, Cluster, ClusterConfig, Key, eventually_eq};

use super::scripted::{deployment, member};
use super::{ROWS, Visit, cell};
use crate::cache::setup::caching;
use crate::dashboard::deploy_web;
use crate::shared::{fleet, hub};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_frozen_member_is_unknown_everywhere_at_once_and_creates_no_drift() {
    let members = Cluster::start_all(["east", "north", "west"].map(ClusterConfig::new));
    let server = hub().sandbox("");
    for (member, image) in members.iter().zip(["web:2", "web:1", "web:2"]) {
        deploy_web(member, "shop", image, 3);
        server.add(member.name(), member);
    }
    let visit = Visit::to(&server, "/applications?open=deployments.apps/shop/web&in=west");
    visit.wait_for_text(&cell("web", "north"), "Drift");
    visit.wait_for_text("[aria-label=Pods]", "No pods.");
    visit.wait_for_text(".connection", "3 of 3");
    let state =
        "[/2 of 3/.test(document.querySelector('.connection').textContent), !!document.querySelector('.cell.Unknown')]";
    let record = format!("window.states.add({state}.join())");
    visit.evaluate(&format!(
        "window.states = new Set(), {record}, new MutationObserver(() => {record}).observe(document.body, {{subtree: true, childList: true, attributes: true}})"
    ));

    members[2].freeze();
    for section in ["Differences", "Pods", "Events"] {
        visit.wait_for_text(&format!("[aria-label={section}]"), "west did not answer, so its");
    }
    visit.wait_for_text(".connection", "2 of 3");
    let drawer = visit.texts("dialog").concat();
    assert!(["No pods", "No events", "the same"].iter().all(|claim| !drawer.contains(claim)), "{drawer}");
    assert_eq!(visit.texts(".variant b"), ["east", "north"]);
    visit.review("outage-application");
    visit.click(".close");
    visit.wait_for_text("tbody th", "copies differ");
    assert_eq!(visit.texts(".cell"), ["3/3 Healthy 2", "3/3 Healthy 1", "Unknown"]);
    let tiles = ["1+ Workloads", "0+ Degraded", "1+ Unknown", "0+ Progressing", "1+ With drift", "0+ Absent somewhere"];
    assert_eq!(visit.texts(".tiles a"), tiles);
    visit.review("outage-applications");
    assert_eq!(visit.evaluate("[...window.states].sort()"), json!(["false,false", "true,true"]));
    members[2].thaw();
    eventually_eq(|| visit.texts(".cell"), ["3/3 Healthy 2", "3/3 Healthy 1 Drift", "3/3 Healthy 2"]);
    // Each type returns by itself, and west counts as answering once all have.
    visit.wait_for_text(".connection", "3 of 3");
    assert_eq!(visit.evaluate("window.states.has('false,true')"), false);

    members[2].stop();
    visit.go("/problems");
    visit.wait_for_text("[aria-label=Workloads]", "No problem in the 1 workload that could be read. west did not");
    visit.wait_for_text("[aria-label^=Nodes]", "west did not answer");
    visit.review("outage-problems");
    visit.go("/search?find=nowhere");
    visit.wait_for_text(".empty", "Nothing found in what could be searched");
    visit.review("outage-search");
    visit.go("/resources?namespace=shop");
    visit.wait_for_text(".empty", "No row is known west did not answer, so its pods are unknown.");
    visit.review("outage-resources");
    visit.choose_view("clusters");
    visit.wait_for_text("#row-0", "west Not ready");
    visit.review("outage-clusters");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_last_known_state_of_a_stopped_member_is_marked_in_every_view() {
    let [east, west] = Cluster::start_all(["east", "west"].map(ClusterConfig::new));
    deploy_web(&east, "shop", "web:2", 3);
    deploy_web(&west, "shop", "web:2", 1);
    let server = caching("deploy", &[("east", &east), ("west", &west)]);
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"whole": "{selector: '', strict: true}"}});
    hub().create(&format!("/api/v1/namespaces/{}/configmaps", server.namespace()), &fleets);
    let visit = Visit::to(&server, "/applications?fleet=whole");
    visit.wait_for_text(&cell("web", "west"), "1/3 Progressing");
    visit.go("/applications");
    visit.wait_for_text(&cell("web", "west"), "1/3 Progressing");

    west.stop();
    visit.wait_for_text(&cell("web", "west"), " ago was Progressing 2");
    visit.wait_for_text(".tiles", "1+ Unknown 0+ Progressing");
    visit.review("last-known-applications");
    visit.click(&cell("web", "west"));
    visit.wait_for_text("dialog [aria-label=Clusters]", "west web:2 1/3 Last known, ");
    visit.wait_for_text("[aria-label=Pods]", "west did not answer, so its");
    visit.review("last-known-application");
    visit.go("/problems");
    visit.wait_for_text("[aria-label=Workloads] tbody tr", "west Last known, ");
    visit.go("/search?find=web");
    visit.wait_for_text("main tbody tr", "west Last known, ");
    visit.go("/resources?type=deploy");
    visit.wait_for_text(&format!("{ROWS}.last-known"), " ago)");
    visit.review("last-known-resources");
    visit.click(".last-known[role=row]");
    visit.wait_for_text(".health-status", "Last known, ");
    visit.wait_for_text(".yaml", "kind: Deployment");

    visit.go("/applications");
    visit.wait_for_text(&cell("web", "west"), "Last known");
    west.restart();
    visit.wait_for_text(&cell("web", "west"), "1/3 Progressing");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_ready_member_whose_watches_fail_is_listed_again() {
    let server = hub().sandbox("--member-timeout 3s");
    let member = member();
    member.on(|call| call.is_watch().then(|| Answer::failure(500, "InternalError", "no watches today")));
    member.put("deployments", deployment("first", "1", 2));
    server.add("flaky", &member);
    let visit = Visit::to(&server, "/applications");
    visit.wait_for_text("tbody th", "first");
    member.put("deployments", deployment("second", "1", 2));
    visit.wait_for_text("tbody th", "second");
    visit.go("/resources?type=deployments.apps");
    visit.wait_for_text(ROWS, "second@flaky");
    member.put("deployments", deployment("third", "1", 2));
    visit.wait_for_text(ROWS, "third@flaky");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_view_says_no_word_of_a_stopped_member_that_it_did_not_ask() {
    let server = hub().sandbox("");
    let west = Cluster::start("west");
    for member in [&*fleet().east, &*west] {
        deploy_web(member, "unasked", "web:2", 3);
    }
    server.add("east", &fleet().east);
    server.add("west", &west);
    west.stop();
    server.wait_until_down("west");

    let visit = Visit::to(&server, "/resources?type=deploy&namespace=unasked");
    visit.wait_for_text(".banner", "1 cluster missing west: ");
    visit.click("[name=query]");
    visit.press(&format!("CLUSTER=east{}", Key::ENTER));
    eventually_eq(|| (visit.texts(".banner").len(), visit.texts(ROWS).len()), (0, 1));

    for (address, selector, shown) in [
        ("/resources?type=deploy&namespace=unasked&query=CLUSTER=east", ROWS, "web@east"),
        ("/resources?type=deploy&namespace=unasked&query=CLUSTER!=west,name=none", ".empty", "No deploy"),
        ("/resources?type=deploy&namespace=unasked&labels=kubefan.io/cluster=east", ROWS, "web@east"),
        ("/applications?namespace=unasked@east", "tbody th", "web"),
        ("/problems?namespace=unasked@east", "[aria-label^=Pods]", "No problem was found among these types"),
        ("/search?find=web&namespace=unasked@east", "main tbody tr", "web"),
    ] {
        visit.go(address);
        visit.wait_for_text(".connection", "1 of 2");
        visit.wait_for_text(selector, shown);
        // The choice of a cluster offers west.
        let said = visit.texts("main > :not(header)").concat();
        assert!(!said.contains("west"), "{address}: {said}");
    }
}
