//! Each view of 200 clusters.

use std::sync::LazyLock;

use xtask::{Scripted, eventually_eq};

use super::scripted::{ScriptedFleet, deployment, failed_deployment, member_name, node, pod};
use super::{NARROW, ROWS, Visit, WIDE, cell};
use crate::history::setup::{history_flags, moment, new_file};

const LACKING: [usize; 5] = [8, 48, 100, 120, 160];
/// In us-west, whose column would be the last.
const FAILING: usize = 147;

fn populate(number: usize, member: &Scripted) {
    member.put("nodes", node(true));
    member.put("pods", pod("web-0", if number == 123 { 9700 } else { 1000 + 37 * number % 7000 }));
    let tag = match number {
        0..60 => "1.4.2",
        60..190 => "1.5.0",
        _ => "1.3.9",
    };
    member.put("deployments", deployment("web", tag, 2));
    member.put(
        "deployments",
        if number == FAILING { failed_deployment("pay", "2.1") } else { deployment("pay", "2.0", 2) },
    );
    if !LACKING.contains(&number) {
        member.put("deployments", deployment("audit", "1.0", 2));
    }
}

fn wide() -> &'static ScriptedFleet {
    static FLEET: LazyLock<ScriptedFleet> = LazyLock::new(|| ScriptedFleet::start(200, "", populate));
    &FLEET
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_clusters_that_lack_a_workload_are_counted_and_named() {
    let visit = Visit::to(&wide().server, "/applications");
    visit.wait_for_text(&cell("audit", "stage=prod"), "155 of 160 Healthy 5 absent");
    visit.wait_for_text("tbody th", "Absent from retail-store-008, retail-store-048 and 3 more");
    visit.wait_for_text(".tiles", "1 Absent somewhere");
    visit.click(&cell("audit", "stage=prod"));
    visit.wait_for_text(".counts", &format!("Absent 5 of 160 {}", LACKING.map(member_name).join(", ")));
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn clusters_are_rows_with_the_fullest_first_that_can_be_sorted_and_filtered() {
    let visit = Visit::to(&wide().server, "/clusters");
    visit.wait_for_text("#row-0", "retail-store-123 Ready 97%");
    assert!(visit.texts(ROWS).len() < 50);
    for first in ["retail-store-000", "retail-store-199"] {
        visit.click("[data-key='sort Cluster']");
        visit.wait_for_text("#row-0", first);
    }
    visit.press("/-048");
    visit.wait_for_text(".tally", "1 of 200 clusters");
    visit.click(ROWS);
    visit.wait_for_text("dialog", "retail-store-048 Cluster Ready region=asia stage=prod");
    visit.wait_for_text("dialog [aria-label=Capacity]", "2.78 of 10 cores requested");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn each_version_has_its_count_and_its_clusters() {
    let visit = Visit::to(&wide().server, "/applications");
    visit.wait_for_text(&cell("web", "stage=prod"), "1.5.0 ×104 1.4.2 ×48 1.3.9 ×8");
    visit.click("tbody th [data-key$='/web@']");
    let versions = "[aria-label=Versions] tbody tr";
    for start in
        ["app:1.5.0 130 retail-store-060, ", "app:1.4.2 60 retail-store-000, ", "app:1.3.9 10 retail-store-190, "]
    {
        visit.wait_for_text(versions, start);
    }
    visit.click("[data-key^='more app:1.3.9']");
    visit.wait_for_text(versions, &Vec::from_iter((190..200).map(member_name)).join(", "));
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_failing_group_is_in_sight_and_its_cell_opens_that_group() {
    let visit = Visit::to(&wide().server, "/applications?group=region");
    let failing = cell("pay", "region=us-west");
    visit.wait_for_text(&failing, "1 of 50 Degraded");
    for screen in [NARROW, WIDE] {
        visit.emulate(screen, "light");
        eventually_eq(|| visit.is_in_sight(&failing), true);
    }
    visit.review("wide-regions");
    visit.click(&failing);
    eventually_eq(|| visit.texts(".heat-map a").len(), 50);
    visit.wait_for_text("dialog [aria-label=Clusters] tbody tr", "retail-store-147 app:2.1 0/2 Degraded");
    visit.click("[data-key='every cluster']");
    eventually_eq(|| visit.texts(".heat-map a").len(), 200);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn every_view_of_200_clusters_fits_the_screen_and_names_a_cluster_that_is_down() {
    let fleet = ScriptedFleet::start(200, &history_flags("deployments.apps", &new_file()), populate);
    moment(&fleet.server, "/apis/apps/v1/deployments");
    (0..40).for_each(|number| fleet.members[number * 3].put("deployments", deployment("web", "1.5.1", 2)));
    fleet.members[77].put("deployments", failed_deployment("web", "1.5.1"));
    let visit = Visit::to(&fleet.server, "/");

    for state in ["wide", "wide-outage"] {
        for (name, address, selector, shown) in [
            ("problems", "/problems", "[aria-label^=Nodes]", "No problem was found"),
            ("applications", "/applications", "tbody th", "Degraded in retail-store-147"),
            ("clusters", "/clusters", ROWS, "97%"),
            ("resources", "/resources", ROWS, "web-0@retail-store-000"),
            ("search", "/search?find=app:1.3", "main tbody tr", "retail-store-190"),
            ("changes", "/changes?period=10m", ROWS, "deployments/web"),
            ("drawer", "/applications?open=deployments.apps/shop/web", "[aria-label='Latest changes']", "store-077"),
        ] {
            visit.go(address);
            visit.wait_for_text(selector, shown);
            if state == "wide-outage" {
                let lack = if name == "changes" { ".lane:has(.outage)" } else { ".banner" };
                visit.wait_for_text(lack, "retail-store-199");
            }
            visit.review(&format!("{state}-{name}"));
        }
        fleet.disconnect_last();
        visit.wait_for_text(".connection", "199 of 200");
    }
}
