//! The page when something is missing, refused or hostile.

use serde_json::json;
use xtask::{Answer, Cluster, Scripted, eventually_eq};

use super::{Visit, run_pod, shop};
use crate::dashboard::{deploy_web, member_with};
use crate::shared::{fleet, hub};

const MARKUP: &str = "<img src=x onerror=alert(1)><b id=injected>";

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_banner_names_a_member_for_as_long_as_it_is_stopped() {
    let server = hub().sandbox("");
    let south = Cluster::start("south");
    deploy_web(&south, "shop", "example.com/shop/web:1.4.2", 3);
    server.add("east", &shop().east);
    server.add("south", &south);
    let visit = Visit::to(&server, "/applications");
    visit.wait_for_text(".cell[data-key$='web@south']", "Healthy");
    assert_eq!(visit.texts(".banner").len(), 0);

    south.stop();
    visit.wait_for_text(".banner", "Partial answer: 1 cluster missing south: ");
    assert!(visit.texts(".cell[data-key$='@south']").iter().all(|cell| cell == "Unknown"));
    visit.review("partial-applications");
    visit.click("nav [href='/clusters']");
    visit.wait_for_text("[data-cluster=south]", "Not ready");
    visit.wait_for_text(".banner", "south: connection refused");
    visit.review("partial-clusters");
    visit.go("/resources?type=deploy&q=web");
    visit.wait_for_text(".banner", "south: connection refused");

    south.restart();
    visit.wait_for_text(".grid", "web@south");
    eventually_eq(|| visit.texts(".banner").len(), 0);
    south.stop();
    visit.wait_for_text(".banner", "south: ");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn markup_in_names_labels_annotations_and_logs_stays_text() {
    let east = &fleet().east;
    let kubelet = run_pod(east, "markup", "talker");
    let metadata =
        json!({"namespace": "markup", "name": "<i>web", "labels": {"a": MARKUP}, "annotations": {"b": MARKUP}});
    let spec = json!({"replicas": MARKUP, "template": {"spec": {"containers": [{"image": format!("a:{MARKUP}")}]}}});
    let odd = member_with(json!({"metadata": metadata, "spec": spec}));
    let server = hub().sandbox("");
    server.add("east", east);
    server.add("odd", &odd);
    let visit = Visit::to(&server, "/applications?namespace=markup");
    let stays_text = |selector, text: &str| {
        visit.wait_for_text(selector, text);
        assert_eq!(visit.evaluate("document.querySelector('#injected, [src=x]')"), json!(null));
    };
    stays_text("tbody tr", "<i>web Deployment · markup Absent Unknown <img");
    visit.click(".cell.Unknown");
    stays_text("dialog", MARKUP);
    visit.click("dialog [aria-label=Clusters] a");
    stays_text(".yaml", &format!("a: {MARKUP:?}"));
    stays_text(".yaml", &format!("b: {MARKUP:?}"));
    visit.go("/resources?open=pods/markup/talker&only=east&tab=log");
    visit.wait_for_text(".log", "hello");
    eventually_eq(|| kubelet.calls().iter().any(|call| call.parameter("follow") == "true"), true);
    kubelet.say(MARKUP);
    stays_text(".log", &format!("east says {MARKUP} from talker"));
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn empty_loading_forbidden_and_failed_views_say_so() {
    let server = hub().sandbox("--member-timeout 60s");
    let member = Scripted::start();
    let visit = Visit::to(&server, "/clusters");
    visit.wait_for_text(".empty", "No clusters yet");
    visit.review("empty");
    server.add("only", &member);
    visit.wait_for_text("[data-cluster=only]", "Ready");
    visit.go("/resources");
    visit.wait_for_text(".empty", "No pods");
    visit.go("/resources?type=pdos");
    visit.wait_for_text(".error", "the nearest: pods");
    visit.review("error");
    member.on_pods(|_| Answer::never());
    visit.go("/resources");
    visit.wait_for_text(".loading", "Loading");
    visit.review("loading");
    visit.page.process.kill();
    visit.wait_for_text(".error", "Is kubefan ui still running?");

    hub().kubectl("create clusterrolebinding page-reader --clusterrole kubefan-reader --user paula").ok();
    let visit = Visit::to(&shop().server.with_user_of(&hub().user("paula")), "/applications");
    visit.wait_for_text(".forbidden", "paula");
    visit.review("forbidden");
    visit.go("/resources");
    visit.wait_for_text(".forbidden", "paula");
    visit.go("/clusters");
    visit.wait_for_text(".banner", "Capacity is unknown");
    visit.wait_for_text("[data-cluster=east]", "Ready");
    visit.go("/applications#token=stale");
    visit.wait_for_text(".forbidden", "Not signed in");
}
