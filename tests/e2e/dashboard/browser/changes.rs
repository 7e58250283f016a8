//! The timeline, an object's changes, and the time control.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::json;
use xtask::{Cluster, Key, Server, eventually_eq};

use super::{ROWS, Visit, cell, shop};
use crate::dashboard::{deploy_web, deployments};
use crate::history::setup::{moment, new_file, recording};
use crate::shared::fleet;

/// After `before`, alice changed the image in south, whose rollout then failed. Then south was down for a while.
struct Incident {
    server: Server,
    _south: Cluster,
    before: Timestamp,
    during_outage: Timestamp,
}

fn incident() -> &'static Incident {
    static INCIDENT: LazyLock<Incident> = LazyLock::new(|| {
        let south = Cluster::start("south");
        let server = recording("deployments.apps,replicasets.apps,pods,nodes,events", &new_file());
        for (name, member) in [("east", &fleet().east), ("south", &south), ("west", &fleet().west)] {
            deploy_web(member, "incident", "web:1", 3);
            server.add(name, member);
        }
        for plural in ["pods", "events"] {
            moment(&server, &format!("/api/v1/namespaces/incident/{plural}"));
        }
        moment(&server, "/apis/apps/v1/namespaces/incident/replicasets");
        moment(&server, "/api/v1/nodes");
        let path = deployments("incident");
        let before = moment(&server, &path);

        south.kubectl("set image deployment/web web=web:2 -n incident --field-manager alice").ok();
        moment(&server, &path);
        let stuck = json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
        south
            .patch(&format!("{path}/web/status"), &json!({"status": {"observedGeneration": 2, "conditions": [stuck]}}));
        moment(&server, &path);

        south.stop();
        server.wait_until_down("south");
        let during_outage = Timestamp::now();
        south.restart();
        server.wait_until_ready("south");
        moment(&server, &path);
        Incident { server, _south: south, before, during_outage }
    });
    &INCIDENT
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_timeline_has_each_clusters_changes_outages_and_gaps() {
    let visit = Visit::to(&incident().server, "/changes?namespace=incident&period=10m");
    visit.wait_for_text(ROWS, "south deployments/web Changed incident alice");
    visit.wait_for_text(ROWS, "south Outage");
    assert_eq!(visit.texts(".lanes a"), ["south", "east", "west"]);
    let drawn = |cluster, kind| visit.texts(&format!("[data-cluster={cluster}] {kind}")).len();
    assert!(drawn("south", ".outage") > 0 && drawn("south", ".mark.Degraded") > 0);
    assert!(drawn("east", ".gap") > 0, "the time before the record began is no quiet time");
    assert_eq!([drawn("east", ".outage"), drawn("east", ".mark")], [0, 0]);
    visit.review("changes");

    visit.press("/alice");
    eventually_eq(|| visit.texts(ROWS).len(), 1);
    visit.click(ROWS);
    visit.wait_for_text("dialog .diff .added", "image: web:2");
    visit.wait_for_text("dialog .gaps", "Outage south");
    visit.review("drawer-changes");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_problem_shows_what_changed_just_before_it() {
    let visit = Visit::to(&incident().server, "/problems?namespace=incident");
    visit.click("[aria-label=Workloads] tbody a");
    visit.wait_for_text("[aria-label='Latest changes'] article", "south · by alice");
    assert_eq!(visit.texts(".diff .removed, .diff .added"), ["- - image: web:1", "+ - image: web:2"]);
    visit.review("problem-with-changes");

    visit.click("[data-key^=before]");
    visit.wait_for_text("dialog .past-banner", "This is the past");
    visit.wait_for_text("dialog [aria-label=Clusters]", "south web:1 3/3 Healthy");
    visit.review("past-drawer");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_time_control_shows_every_view_as_it_was_and_marks_it() {
    let Incident { server, before, during_outage, .. } = incident();
    let visit = Visit::to(server, "/applications?namespace=incident");
    visit.wait_for_text(&cell("web", "south"), "Degraded 2");
    visit.click("[name=at]");
    visit.press(&format!("{before}{}", Key::ENTER));
    visit.wait_for_text(&cell("web", "south"), "3/3 Healthy 1");
    visit.wait_for_text(".banner", "they are not on record for this moment");

    for (view, selector, shown) in [
        ("problems", "[aria-label=Workloads]", "No problem in the 1 workload that could be read."),
        ("clusters", ".summary", "in 3 clusters"),
        ("resources", ".empty", "No pods"),
        ("changes", ".empty", "No change is on record"),
        ("applications", ".tiles", "0+ Degraded"),
    ] {
        visit.choose_view(view);
        visit.wait_for_text(selector, shown);
        visit.wait_for_text(".past-banner", "This is the past: ");
        assert!(!visit.texts(".banner").concat().contains("this is the past"));
        assert!(visit.evaluate("document.title").as_str().unwrap().starts_with("Past: "));
        visit.review(&format!("past-{view}"));
    }
    visit.click("[name=find]");
    visit.press(&format!("web:1{}", Key::ENTER));
    visit.wait_for_text("[aria-label=Results]", "3 objects");
    visit.click("[data-key='to the present']");
    visit.wait_for_text("[aria-label=Results]", "2 objects");
    assert_eq!(visit.texts(".past-banner").len(), 0);

    visit.go(&format!("/applications?namespace=incident&at={during_outage}"));
    visit.wait_for_text(&cell("web", "south"), "Unknown");
    visit.wait_for_text(".banner", "1 cluster missing south");
    visit.go("/applications?at=yesterday");
    visit.wait_for_text(".error", "neither an age");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn with_no_history_the_view_says_how_to_turn_it_on() {
    let visit = Visit::to(&shop().server, "/changes");
    visit.wait_for_text(".empty", "This server records no history");
    visit.wait_for_text(".empty", "kubefan install --history ");
    assert_eq!(visit.texts("[name=at]").len(), 0);
    visit.review("no-history");
    visit.go("/applications?open=deployments.apps/shop/web&tab=changes");
    visit.wait_for_text("dialog .empty", "This server records no history");
}
