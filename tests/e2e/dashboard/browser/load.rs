//! What an open page costs the members.

use std::thread::sleep;
use std::time::Duration;

use xtask::eventually_eq;

use super::scripted::{ScriptedFleet, deployment, node, pod};
use super::{Visit, cell};
use crate::shared::hub;

const LISTED_TYPES: [&str; 7] = ["cronjobs", "daemonsets", "deployments", "jobs", "nodes", "pods", "statefulsets"];
/// Longer than the interval at which the page reads what it cannot watch.
const QUIET_TIME: Duration = Duration::from_secs(18);

fn small_fleet() -> ScriptedFleet {
    ScriptedFleet::start(3, "", |_, member| member.put("deployments", deployment("web", "1", 2)))
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn among_200_slow_members_one_members_change_costs_no_other_a_list() {
    let fleet = ScriptedFleet::start(200, "--memory-budget 512Mi", |_, member| {
        member.put("deployments", deployment("web", "1", 2));
        member.put("nodes", node(true));
        member.put("pods", pod("web-0", 1000));
        let answer = member.default_answer();
        member.on(move |call| {
            let is_read = LISTED_TYPES.iter().any(|plural| call.path.ends_with(plural));
            is_read.then(|| answer(call).after(tokio::time::sleep(Duration::from_millis(300))))
        });
    });
    let visit = Visit::to(&fleet.server, "/problems");
    visit.wait_for_text("[aria-label^=Nodes]", "No problem was found among these types");
    visit.choose_view("clusters");
    visit.wait_for_text(".summary", "200 nodes in 200 clusters");
    visit.choose_view("applications");
    let staging = cell("web", "stage=staging");
    visit.wait_for_text(&staging, "40 of 40 Healthy");
    let lists = || LISTED_TYPES.map(|plural| fleet.steady_lists(plural));
    let before = lists();

    for tag in ["2", "3"] {
        fleet.disconnect_last();
        visit.wait_for_text(&staging, "1 of 40 Unknown");
        fleet.last().put("deployments", deployment("web", tag, 2));
        fleet.last().compact();
        fleet.reconnect_last();
        visit.wait_for_text(&staging, &format!("40 of 40 Healthy 1 ×39 {tag} ×1"));
    }
    assert_eq!(lists(), before);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_type_that_the_user_may_not_list_has_the_others_listed_only_once() {
    let fleet = small_fleet();
    hub().kubectl("create clusterrole no-jobs --verb get,list,watch --resource deploy,sts,ds,cronjobs").ok();
    for role in ["no-jobs", "kubefan-reader"] {
        hub().kubectl(&format!("create clusterrolebinding jo-{role} --clusterrole {role} --user jo")).ok();
    }
    let visit = Visit::to(&fleet.server.with_user_of(&hub().user("jo")), "/applications");
    visit.wait_for_text("tbody th", "web");
    visit.wait_for_text(".banner", "jobs.batch are left out: you may not list them");
    sleep(QUIET_TIME);
    fleet.members[0].put("deployments", deployment("web", "2", 2));
    visit.wait_for_text(&cell("web", "retail-store-000"), "Healthy 2");
    assert_eq!(["deployments", "cronjobs"].map(|plural| fleet.steady_lists(plural)), [2, 2]);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn seven_windows_with_drawers_stay_live_on_one_set_of_lists() {
    let fleet = small_fleet();
    let address = "/applications?open=deployments.apps/shop/web";
    let visit = Visit::to(&fleet.server, address);
    let shows = |tag: &str| {
        visit.wait_for_text("dialog [aria-label=Clusters] tbody tr", &format!("retail-store-000 app:{tag}"));
        visit.wait_for_text(&cell("web", "retail-store-000"), &format!("Healthy {tag}"));
    };
    shows("1");
    let lists = fleet.steady_lists("deployments");

    let mut windows = vec![visit.window()];
    for _ in 1..7 {
        visit.open_new("window");
        visit.go(address);
        shows("1");
        windows.push(visit.window());
    }
    fleet.members[0].put("deployments", deployment("web", "2", 2));
    for window in &windows {
        visit.switch_to(window);
        shows("2");
    }
    assert_eq!(fleet.steady_lists("deployments"), lists);

    visit.page.process.kill();
    for window in &windows {
        visit.switch_to(window);
        eventually_eq(|| visit.texts("dialog .interruption").concat().starts_with("Out of date"), true);
    }
}
