//! Each view of a fleet that works.

use serde_json::json;
use xtask::{Key, Scripted, eventually_eq};

use super::{ROWS, Visit, cell, shop};
use crate::dashboard::contexts::{confined_user, server};
use crate::dashboard::{deploy_web, deployments, report_ready};
use crate::shared::{Fleet, fleet, hub};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn applications_show_drift_failure_and_absence_and_open_on_the_cause() {
    let visit = Visit::to(&shop().server, "/applications");
    visit.wait_for_text(&cell("web", "west"), "3/3 Healthy 1.3.9 Drift");
    assert_eq!(visit.texts(&cell("web", "east")), ["3/3 Healthy 1.4.2"]);
    assert_eq!(visit.texts(&cell("search", "north")), ["Absent"]);
    assert_eq!(visit.evaluate("location.hash"), "");
    visit.review("applications");

    visit.click(".tiles .degraded");
    eventually_eq(|| visit.texts("tbody th"), ["checkout Deployment · shop"]);
    visit.click(&cell("checkout", "north"));
    visit.wait_for_text("[aria-label=Differences]", "north example.com/shop/checkout:2.2.0-rc1");
    visit.wait_for_text("[aria-label=Pods]", "Degraded ImagePullBackOff");
    visit.wait_for_text("[aria-label=Events] tbody", "north");
    assert_eq!(visit.texts("[aria-label=Pods] tbody tr").len(), 2);
    visit.review("application");
    visit.click("[data-key='in=']");
    eventually_eq(|| visit.texts("[aria-label=Pods] tbody tr").len(), 6);
    visit.back();
    visit.back();
    eventually_eq(|| visit.texts("dialog").len(), 0);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn clusters_show_the_figures_that_the_terminal_shows() {
    let visit = Visit::to(&shop().server, "/clusters");
    visit.wait_for_text(".summary", "6 nodes in 3 clusters");
    visit.wait_for_text("[data-cluster=north]", "env=staging region=eu-north");
    visit.review("clusters");
    for row in &shop().server.kubefan("capacity").rows()[1..4] {
        visit.go(&format!("/clusters?member={}", row[0]));
        visit.wait_for_text("dialog", &format!("{} cores requested {} free", row[2].replace('/', " of "), row[4]));
        let [memory, free] = [&row[5], &row[7]].map(|amount| amount.replace('/', " of ").replace("Gi", ""));
        visit.wait_for_text("dialog", &format!("{memory} GiB requested {free} free"));
    }
    visit.review("cluster");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn resources_are_filtered_and_open_on_yaml_and_logs() {
    let visit = Visit::to(&shop().server, "/resources");
    visit.wait_for_text(".grid-head", "Namespace Name Ready Status Restarts Age Cluster");
    visit.review("resources");
    visit.click("option[value=west]");
    visit.click("[name=labels]");
    visit.press(&format!("app in (web,orders-db){}", Key::ENTER));
    visit.wait_for_text(".tally", "4 rows");
    visit.click("[name=q]");
    visit.press("ORDERS");
    visit.wait_for_text(".tally", "1 of 4 rows");
    visit.click(ROWS);
    visit.wait_for_text(".yaml", "name: orders-db-0 namespace: shop");
    visit.review("yaml");
    visit.click("[data-key='tab=log']");
    visit.wait_for_text(".log", "west says hello from orders-db-0");
    visit.review("logs");

    visit.open(visit.evaluate("location.href").as_str().unwrap());
    visit.wait_for_text(".log", "west says hello from orders-db-0");
    visit.go("/resources?type=svc&namespace=shop&sort=-Name");
    visit.wait_for_text(".grid-head", "Name Type Cluster-IP");
    assert!(visit.texts(ROWS)[0].starts_with("web@west ClusterIP"));
    visit.go("/resources?type=namespaces&open=namespaces//shop&tab=yaml");
    visit.wait_for_text(".yaml", "kind: Namespace");
    visit.go("/resources?type=namespaces&cluster=west&q=shop");
    visit.wait_for_text(ROWS, "west");
    visit.click(ROWS);
    visit.wait_for_text("dialog header", "shop namespaces, on west");
    visit.wait_for_text(".yaml", "kind: Namespace");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_user_of_one_fleet_or_member_sees_it_and_its_health_only_if_that_is_known() {
    let user = confined_user("page-user", &["prod"], &["east", "west"]);
    for (client, clusters, state) in [
        (user.named_fleet("prod"), &["east", "west"][..], "Ready"),
        (user.member("west"), &["west"], "Unknown"),
        (server().member("west"), &["west"], "Ready"),
    ] {
        let visit = Visit::to(&client, "/clusters");
        visit.wait_for_text("[data-cluster=west]", &format!("west {state}"));
        let mut shown = visit.texts("[data-column=Cluster]");
        shown.sort();
        assert_eq!(shown, clusters);
        visit.go("/applications?namespace=scoped");
        visit.wait_for_text(&cell("web", "west"), "3/3 Healthy");
        visit.go("/resources?type=deploy&namespace=scoped&cluster=west");
        visit.wait_for_text(ROWS, "3/3");
        visit.click(ROWS);
        visit.wait_for_text(".yaml", "name: web namespace: scoped");
    }
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_keyboard_reaches_everything() {
    let visit = Visit::to(&shop().server, "/applications");
    let focus = || visit.evaluate("document.activeElement.dataset.key");
    visit.wait_for_text(".matrix", "checkout");
    visit.press(&["/deployment", Key::TAB, Key::RIGHT, Key::RIGHT, Key::DOWN, Key::DOWN, Key::ENTER].concat());
    visit.wait_for_text("dialog", "web deployments.apps in shop");
    visit.press(Key::ESCAPE);
    eventually_eq(focus, "deployments.apps/shop/web@north");

    visit.go("/problems");
    visit.wait_for_text("nav", "Resources");
    visit.press(&["/", Key::TAB, Key::TAB, Key::TAB, Key::TAB, Key::ENTER].concat());
    visit.wait_for_text(ROWS, "log-agent");
    visit.press(&["/orders", Key::TAB, Key::DOWN, Key::ENTER].concat());
    visit.wait_for_text("dialog header", "orders-db-0 pods in shop, on north");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn changes_arrive_live_through_a_hub() {
    let Fleet { hub, east, west, .. } = fleet();
    let visit = Visit::to(hub, "/applications?namespace=live");
    visit.wait_for_text(".empty", "No workloads");
    deploy_web(east, "live", "web:1", 1);
    visit.wait_for_text(&cell("web", "east"), "1/3 Progressing");
    report_ready(east, "live", 3);
    visit.wait_for_text(&cell("web", "east"), "3/3 Healthy");

    visit.go("/resources?type=deployments.apps&namespace=live");
    visit.wait_for_text(ROWS, "web@east 3/3");
    deploy_web(west, "live", "web:1", 2);
    visit.wait_for_text(ROWS, "web@west 2/3");
    east.delete(&format!("{}/web", deployments("live")));
    eventually_eq(|| visit.texts(".tally"), ["1 row"]);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn ten_thousand_rows_take_only_the_elements_in_sight() {
    let server = hub().sandbox("");
    let member = Scripted::start();
    for number in 0..10_000 {
        member.put("pods", json!({"metadata": {"namespace": "shop", "name": format!("pod-{number:05}")}}));
    }
    server.add("big", &member);
    let visit = Visit::to(&server, "/resources");
    visit.wait_for_text(".tally", "10,000 rows");
    visit.press(&["/", Key::TAB, Key::END].concat());
    visit.wait_for_text("[aria-selected=true]", "pod-09999@big");
    assert!(visit.texts(ROWS).len() < 60);
    visit.press("/pod-0420");
    visit.wait_for_text(".tally", "10 of 10,000 rows");
    visit.wait_for_text(ROWS, "pod-04200@big");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn problems_come_first_and_one_click_shows_their_pods_events_and_log() {
    let visit = Visit::to(&shop().server, "/");
    visit.wait_for_text("[aria-label=Workloads] tbody tr", "checkout Deployment · shop north Degraded");
    visit.wait_for_text("[aria-label^=Nodes] tbody tr", "north Degraded ImagePullBackOff");
    assert!(!visit.texts("main")[0].contains("orders-db"));
    visit.review("problems");
    for link in ["[aria-label=Workloads] tbody a", "[aria-label^=Nodes] tbody a"] {
        visit.click(link);
        visit.wait_for_text("dialog [aria-label=Pods]", "ImagePullBackOff");
        visit.wait_for_text("dialog [aria-label=Events]", "BackOff north");
        visit.wait_for_text("dialog .log", "north says hello from checkout-");
        visit.press(Key::ESCAPE);
        eventually_eq(|| visit.texts("dialog").len(), 0);
    }
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_search_box_finds_what_kubefan_find_does() {
    let visit = Visit::to(&shop().server, "/problems");
    visit.wait_for_text("nav", "Resources");
    visit.press(&format!("/web:1.3{}", Key::ENTER));
    visit.wait_for_text("main tbody tr", "web Deployment · shop example.com/shop/web:1.3.9 west Healthy");
    let found = shop().server.kubefan("find web:1.3 -o json").json();
    assert_eq!(visit.texts("main tbody tr").len(), found["objects"].as_array().unwrap().len());
    visit.review("search");
    visit.click("main tbody a");
    visit.click("[data-key='tab=yaml']");
    visit.wait_for_text(".yaml", "kind: Deployment");
    visit.go("/search?find=no-such-thing");
    visit.wait_for_text(".empty", "Nothing found The usual");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_cluster_a_cluster_label_and_a_fleet_narrow_every_view_and_stay_in_the_address() {
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"staging": "selector: env=staging"}});
    hub().create(&format!("/api/v1/namespaces/{}/configmaps", shop().server.namespace()), &fleets);
    let visit = Visit::to(&shop().server, "/applications");
    let shows = |clusters: &[&str], query: &str| {
        eventually_eq(|| visit.texts(".matrix thead th").into_iter().skip(1).collect::<Vec<_>>(), clusters);
        visit.wait_for_text(".connection", &format!("{0} of {0}", clusters.len()));
        assert_eq!(visit.evaluate("location.search"), query);
    };
    visit.click("[name=cluster] option[value=west]");
    shows(&["west"], "?cluster=west");
    visit.back();
    visit.click("[name=clusterLabels]");
    visit.press(&format!("env=prod{}", Key::ENTER));
    shows(&["east", "west"], "?clusterLabels=env%3Dprod");
    visit.back();
    visit.click("[name=fleet] option[value=staging]");
    shows(&["north"], "?fleet=staging");
    visit.click("nav [data-key=resources]");
    visit.wait_for_text(ROWS, "@north");
    assert!(visit.texts(ROWS).iter().all(|row| row.ends_with("north")));
    visit.go("/applications?clusterLabels=env+in");
    visit.wait_for_text(".error", "That cannot be asked");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_click_on_a_tile_also_applies_the_namespace_that_was_typed() {
    let visit = Visit::to(&shop().server, "/applications");
    visit.wait_for_text(".tiles .degraded", "1");
    visit.click("[name=namespace]");
    visit.press("shop");
    visit.click(".tiles .degraded");
    eventually_eq(|| visit.evaluate("location.search"), "?namespace=shop&show=degraded");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_failed_job_is_shown_unless_its_cron_job_stands_for_it() {
    let Fleet { hub, east, .. } = fleet();
    east.create_namespace("operated");
    let jobs = "/apis/batch/v1/namespaces/operated/jobs";
    for (name, version, kind) in [("backup", "example.com/v1", "Database"), ("nightly-1", "batch/v1", "CronJob")] {
        let owner = json!({"apiVersion": version, "kind": kind, "name": "owner", "uid": "1"});
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "job"}]});
        east.create(
            jobs,
            &json!({"metadata": {"name": name, "ownerReferences": [owner]}, "spec": {"template": {"spec": pod}}}),
        );
        let failure = json!({"type": "FailureTarget", "status": "True", "reason": "BackoffLimitExceeded"});
        east.patch(&format!("{jobs}/{name}/status"), &json!({"status": {"conditions": [failure]}}));
    }
    let visit = Visit::to(hub, "/?namespace=operated");
    eventually_eq(|| visit.texts("main tbody tr"), ["backup Job · operated east Degraded BackoffLimitExceeded"]);
}
