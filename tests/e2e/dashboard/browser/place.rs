//! The reader's place: answers, scroll positions, selections and clicks stay while the fleet and the network change.

use xtask::{Browser, Key, Relay, eventually_eq};

use super::scripted::{ScriptedFleet, deployment, failed_deployment, node, pod};
use super::{ROWS, Visit, WIDE, cell};
use crate::dashboard::Page;

/// Each view of it is longer than the screen.
fn long_fleet() -> ScriptedFleet {
    ScriptedFleet::start(40, "--shorten-intervals 4", |number, member| {
        member.put("nodes", node(true));
        member.put("pods", pod("web-0", 1000));
        member.put("deployments", failed_deployment(&format!("web-{number:02}"), "1"));
    })
}

/// The relay is the network between the browser and the page's server.
fn visit_through_relay(fleet: &ScriptedFleet, path: &str) -> (Visit, Relay) {
    let visit = Visit { browser: Browser::start(), page: Page::through(&fleet.server) };
    let network = Relay::to(visit.page.port());
    visit.emulate(WIDE, "light");
    visit.open(&format!("http://127.0.0.1:{}{path}#token={}", network.port(), visit.page.token));
    (visit, network)
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn an_answer_and_its_scroll_position_stay_while_a_member_comes_and_goes() {
    let fleet = long_fleet();
    let visit = Visit::to(&fleet.server, "/");
    for (address, scrolled, shown) in [
        ("/search?find=web", ".view", "80 objects"),
        ("/problems", ".view", "No problem was found"),
        ("/clusters", ".grid", "10%"),
    ] {
        visit.go(address);
        visit.wait_for_text(scrolled, shown);
        // Each section has an answer of its own.
        eventually_eq(|| visit.texts(".loading").len(), 0);
        visit.scroll_to(scrolled, 400);
        let note = "window.hasLoaded ||= !!document.querySelector('.loading')";
        let observe =
            format!("new MutationObserver(() => {note}).observe(document.body, {{subtree: true, childList: true}})");
        visit.evaluate(&format!(
            "window.hasLoaded = false, window.scrolled = document.querySelector('{scrolled}'), {observe}"
        ));

        fleet.disconnect_last();
        visit.wait_for_text(".banner", "retail-store-039");
        fleet.reconnect_last();
        eventually_eq(|| visit.texts(".banner").len(), 0);
        visit.wait_for_text(scrolled, shown);
        assert_eq!(visit.evaluate("window.hasLoaded || !window.scrolled.isConnected"), false, "{address}");
        assert_eq!(visit.scroll_top(scrolled), 400, "{address}");
    }
    visit.go("/search?find=web");
    visit.wait_for_text(".age", "s ago. Refresh");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn back_a_network_cut_and_another_view_keep_the_scroll_position_the_selection_and_the_namespace() {
    let fleet = long_fleet();
    let (visit, network) = visit_through_relay(&fleet, "/resources?namespace=shop");
    visit.wait_for_text(".tally", "40 rows");
    visit.scroll_to(".grid", 720);
    visit.click("#row-25");
    visit.wait_for_text(".yaml", "name: web-0");
    let is_kept = || {
        eventually_eq(|| visit.texts("dialog").len(), 0);
        visit.wait_for_text("[aria-selected=true]", "web-0@retail-store-025");
        assert_eq!(visit.scroll_top(".grid"), 720);
        assert_eq!(visit.evaluate("document.querySelector('[name=namespace]').value"), "shop");
    };
    visit.back();
    is_kept();

    for (view, shown) in [("clusters", "40 nodes"), ("applications", "web-00")] {
        visit.choose_view(view);
        visit.wait_for_text("main", shown);
    }
    assert_eq!(visit.evaluate("location.search"), "?namespace=shop");
    visit.choose_view("resources");
    is_kept();
    visit.back();
    visit.back();
    visit.back();
    is_kept();

    network.disconnect();
    visit.wait_for_text(".interruption", "Out of date: this is as of ");
    is_kept();
    visit.review("network-cut");
    visit.scroll_to(".grid", 720);
    fleet.last().put("pods", pod("web-1", 1000));
    network.point_at(visit.page.port());
    visit.wait_for_text(".tally", "41 rows");
    assert_eq!(visit.texts(".interruption").len(), 0);
    is_kept();
    assert!(visit.texts(ROWS).len() < 41);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn enter_searches_again_and_no_click_is_lost() {
    let fleet = ScriptedFleet::start(2, "", |_, member| member.put("deployments", deployment("web", "1", 2)));
    let visit = Visit::to(&fleet.server, "/clusters");
    visit.click("[name=find]");
    visit.press(&format!("web{}", Key::ENTER));
    visit.wait_for_text("[aria-label=Results]", "2 objects");
    fleet.last().put("deployments", deployment("web-next", "1", 2));
    visit.press(Key::ENTER);
    visit.wait_for_text("[aria-label=Results]", "3 objects");

    let web = cell("web", "retail-store-001");
    visit.choose_view("applications");
    visit.wait_for_text(&web, "Healthy");
    visit.click("[name=namespace]");
    visit.press("shop");
    visit.click(&web);
    visit.wait_for_text("dialog h2", "web");
    assert_eq!(visit.evaluate("new URLSearchParams(location.search).get('namespace')"), "shop");
    visit.press(Key::ESCAPE);

    // A new first row would move the cell from under the pointer.
    visit.wait_for_text(&web, "Healthy");
    eventually_eq(|| visit.texts("dialog").len(), 0);
    visit.click_slowly(&web, || {
        fleet.last().put("deployments", deployment("api", "1", 2));
        visit.page.follow("Workloads", serde_json::json!({"namespace": "shop"}), |answer| answer.rows.len() == 3);
    });
    eventually_eq(|| visit.texts("dialog h2"), ["web"]);
    visit.wait_for_text("tbody th", "api");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_connection_that_breaks_and_opens_again_at_once_is_no_fault() {
    let fleet = ScriptedFleet::start(2, "", |_, member| member.put("pods", pod("web-0", 100)));
    let (visit, network) = visit_through_relay(&fleet, "/resources");
    visit.wait_for_text(".tally", "2 rows");
    let note = "window.hasFailed ||= !!document.querySelector('.interruption')";
    visit.evaluate(&format!(
        "new MutationObserver(() => {note}).observe(document.body, {{subtree: true, childList: true}})"
    ));

    let lists = fleet.steady_lists("pods");
    network.point_at(visit.page.port());
    eventually_eq(|| fleet.steady_lists("pods"), lists + 1);
    fleet.last().put("pods", pod("web-1", 100));
    visit.wait_for_text(".tally", "3 rows");
    assert_eq!(visit.evaluate("window.hasFailed"), false);
}
