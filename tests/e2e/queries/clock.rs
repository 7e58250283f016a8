//! A health that time alone changes reaches watches and the page, with no event.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use xtask::{Scripted, Type};

use super::setup::selecting;
use crate::dashboard::Page;
use crate::fleet_view::setup::{serving, version_of};

const STATEFUL_SETS: &str = "/apis/apps/v1/namespaces/shop/statefulsets";
/// A new one has ten minutes for its first pods.
const NEARLY_OVERDUE: SignedDuration = SignedDuration::from_secs(595);

#[test]
fn a_stateful_set_whose_first_pods_never_start_becomes_degraded_in_watches_and_on_the_page() {
    let member = Scripted::start();
    member.offer(Type::namespaced("apps/v1", "statefulsets", "StatefulSet"));
    let server = serving(&[("east", &member)]);
    let page = Page::through(&server);
    let view = server.fleet();
    let watch = |selector, more: &str| view.stream(&format!("{}&watch=true{more}", selecting(STATEFUL_SETS, selector)));
    let mut from_start = watch("health=Degraded", "");

    // No real member lets a test choose the time of creation.
    let created = format!("{:.0}", Timestamp::now() - NEARLY_OVERDUE);
    let metadata = json!({"namespace": "shop", "name": "db", "generation": 1, "creationTimestamp": created});
    let status = json!({"observedGeneration": 1, "replicas": 1});
    member.put("statefulsets", json!({"metadata": metadata, "spec": {"replicas": 1}, "status": status}));
    let resume = format!("&resourceVersion={}", version_of(&view.get(STATEFUL_SETS).ok()));
    let mut selected = watch("select=health", "");

    let is_degraded = |row: &serde_json::Value| row["states"][0]["health"] == "Degraded";
    page.follow("Workloads", json!({"namespace": "shop"}), |answer| answer.rows.values().any(is_degraded));
    assert_eq!(from_start.change(), "ADDED db@east");
    while selected.event()["object"]["selected"]["health"] != json!(["Degraded"]) {}

    // These resume after the change, which no version tells of.
    assert_eq!(watch("health=Degraded", &resume).change(), "ADDED db@east");
    assert_eq!(watch("health=Progressing", &resume).change(), "DELETED db@east");
}
