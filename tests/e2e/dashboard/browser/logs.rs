//! A container's log.

use serde_json::json;
use xtask::{Kubelet, Relay};

use super::Visit;
use crate::shared::{fleet, hub};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_log_is_whole_and_coloured_and_stays_when_its_pod_cannot_be_read() {
    let east = &fleet().east;
    let kubelet = Kubelet::start(east, "long-logs");
    east.create_namespace("long-logs");
    east.kubectl("run crasher --image crasher -n long-logs").ok();
    kubelet.run_pods("long-logs");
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

    let visit = Visit::to(&server, "/resources?open=long-logs/crasher@east&logs=crasher");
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
    visit.wait_for_text(".log-top", "It has been deleted. The lines that were read are kept.");
    assert!(visit.texts(".log")[0].ends_with("waiting..."));
    visit.review("deleted-pod");
}
