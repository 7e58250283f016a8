//! A container's log.

use serde_json::json;
use xtask::{Relay, eventually_eq};

use super::{Visit, run_pod};
use crate::shared::{fleet, hub};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_log_is_whole_and_coloured_and_stays_when_its_pod_cannot_be_read() {
    let east = &fleet().east;
    let kubelet = run_pod(east, "long-logs", "crasher");
    let path = "/api/v1/namespaces/long-logs/pods/crasher";
    let mut status = east.get(path).ok()["status"].take();
    status["containerStatuses"][0]["restartCount"] = json!(1);
    east.patch(&format!("{path}/status"), &json!({"status": status}));
    let lines: String = (1..=1998).map(|number| format!("line {number};\n")).collect();
    kubelet.write_log("crasher", false, &format!("{lines}\x1b[31mERROR\x1b[0m \x1b[2Kfailed\nwaiting..."));
    kubelet.write_log("crasher", true, "panic: the last words\n");
    let server = hub().sandbox("");
    let network = Relay::to(east.port());
    server.add("east", &east.with_port(network.port()));

    let visit = Visit::to(&server, "/resources?open=pods/long-logs/crasher&only=east&tab=log");
    visit.wait_for_text(".log", "line 1998; ERROR failed waiting...");
    assert!(visit.texts(".log")[0].starts_with("line 1501;"));
    assert_eq!(visit.texts(".log [style*=color]"), ["ERROR"]);
    visit.wait_for_text(".log-top", "Earlier lines are not shown.");
    visit.review("long-log");
    visit.click("[data-key^='log Load']");
    visit.wait_for_text(".log", "line 1; line 2;");
    assert_eq!(visit.texts(".log-top"), ["Show the previous run"]);
    visit.click("[data-key='log Show the previous run']");
    visit.wait_for_text(".log", "panic: the last words");
    visit.back();
    visit.wait_for_text(".log", "waiting...");

    network.disconnect();
    visit.wait_for_text(".log-top", "The lines that were read are kept.");
    assert!(visit.texts(".log")[0].ends_with("waiting..."));
    east.delete(&format!("{path}?gracePeriodSeconds=0"));
    network.point_at(east.port());
    visit.wait_for_text(".log-top", "The pod has been deleted. The lines that were read are kept.");
    assert!(visit.texts(".log")[0].ends_with("waiting..."));
    visit.review("deleted-pod");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_lines_and_the_readers_place_stay_through_a_hidden_tab_a_restart_and_earlier_lines() {
    let east = &fleet().east;
    let kubelet = run_pod(east, "read-logs", "writer");
    kubelet.write_log("writer", false, &String::from_iter((1..=900).map(|number| format!("line {number};\n"))));
    let visit = Visit::to(fleet().hub, "/resources?open=pods/read-logs/writer&only=east&tab=log");
    visit.wait_for_text(".log", "line 900;");
    visit.scroll_to(".log", 2000);
    let first_in_sight = || {
        visit.evaluate(
            "[...document.querySelector('.log').children].find((it) => it.offsetTop >= it.parentNode.scrollTop).innerText",
        )
    };
    let place = first_in_sight();

    visit.click("[data-key^='log Load']");
    visit.wait_for_text(".log", "line 1; line 2;");
    eventually_eq(first_in_sight, place.clone());

    let reading = visit.window();
    visit.evaluate("addEventListener('visibilitychange', () => (window.wasHidden ||= document.hidden))");
    visit.open_new("tab");
    kubelet.write_log("writer", false, "started again\n");
    visit.switch_to(&reading);
    visit.wait_for_text(".log", "line 899; line 900; started again");
    assert_eq!(visit.evaluate("window.wasHidden"), true);
    assert!(visit.texts(".log")[0].starts_with("line 1; line 2;"));
    assert_eq!(first_in_sight(), place);
}
