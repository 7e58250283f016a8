//! The real k9s, while a real member stops and returns.

use serde_json::json;
use xtask::{Cluster, ClusterConfig, Kubelet, Terminal, wait_for};

use super::setup::{PLACEHOLDER, define_fleets, roll_out, west_is_down};
use crate::fleet_view::real_pair::define;
use crate::fleet_view::setup::{create_pods, serving};
use crate::references::k9s::k9s_in;

/// Each view, and the name of the object that every member has in it.
const VIEWS: [(&str, &str); 4] = [("pods", "web-0"), ("deployments", "web"), ("nodes", "worker"), ("widgets", "knob")];

fn populate(member: &Cluster) -> Kubelet {
    let kubelet = Kubelet::start(member, "worker");
    create_pods(member, "shop", ["web-0"]);
    kubelet.run_pods("shop");
    roll_out(member, "shop", "web");
    define(member, "Widget", &["Colour"]);
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "knob"}});
    member.create("/apis/example.com/v1/namespaces/shop/widgets", &widget);
    kubelet
}

#[track_caller]
fn comes_to_show(k9s: &Terminal, wanted: &[&str], unwanted: &str) {
    wait_for(&format!("{wanted:?} without {unwanted}"), || {
        let screen = k9s.shows(wanted);
        if screen.contains(unwanted) { Err(screen) } else { Ok(()) }
    });
}

#[test]
#[ignore = "needs k9s: run by `cargo xtask test-extra`"]
fn k9s_names_a_stopped_member_keeps_the_other_rows_and_is_right_when_it_returns() {
    let [east, west] = Cluster::start_all(["east", "west"].map(ClusterConfig::new));
    let _kubelets = [populate(&east), populate(&west)];
    let server = serving(&[("east", &east), ("west", &west)]);
    define_fleets(&server, &json!({"strict": "{selector: '', strict: true}"}));
    let open_all = || {
        let on = |fleet| VIEWS.map(|(view, name)| (k9s_in(&server.named_fleet(fleet), "shop", view, &[]), name));
        [on("all"), on("strict")].into_iter().flatten().collect::<Vec<_>>()
    };
    let mut screens = open_all();
    screens.iter().for_each(|(k9s, name)| _ = k9s.shows(&[&format!("{name}@east"), &format!("{name}@west")]));

    west.stop();
    let shows_outage = |(k9s, name): &(Terminal, &str)| {
        comes_to_show(k9s, &[PLACEHOLDER, &format!("{name}@east")], &format!("{name}@west"));
    };
    screens.iter().for_each(shows_outage);
    let opened_later = open_all();
    opened_later.iter().for_each(shows_outage);
    screens.extend(opened_later);

    west.restart();
    for (k9s, name) in &screens {
        comes_to_show(k9s, &[&format!("{name}@east"), &format!("{name}@west")], PLACEHOLDER);
    }
}

/// Every type that k9s draws in a way of its own, and some that it draws from Tables.
const TYPES: &str = "namespaces nodes pods deployments replicasets statefulsets daemonsets jobs cronjobs services \
    endpoints endpointslices ingresses networkpolicies configmaps serviceaccounts persistentvolumes \
    persistentvolumeclaims storageclasses poddisruptionbudgets horizontalpodautoscalers roles rolebindings clusterroles \
    clusterrolebindings events leases workloads";

#[test]
#[ignore = "needs k9s: run by `cargo xtask test-extra`"]
fn no_view_of_k9s_breaks_on_a_placeholder() {
    let k9s = k9s_in(&west_is_down().fleet(), "outage", "customresourcedefinitions", &[]);
    k9s.shows(&["customresourcedefinitions"]);
    for plural in TYPES.split(' ') {
        k9s.press(&format!(": {plural} Enter"));
        k9s.shows(&[&format!(" {plural}(")]);
        k9s.press("/ unreachable Enter");
        k9s.shows(&["</unreachable>", PLACEHOLDER]);
    }

    // No member gives this view's Tables their columns.
    k9s.press(": 'workloads outage@west' Enter");
    k9s.shows(&["workloads(outage@west)", "apps/v1/daemonsets", "DEGRADED"]);
    k9s.press(": 'xray deployments outage' Enter");
    k9s.shows(&["Xray", &format!("pod/{PLACEHOLDER}"), "TOAST"]);
    k9s.press(": pulses Enter");
    k9s.shows(&["Pulses"]);
    for (key, title) in [("d", "Describe("), ("y", "YAML(")] {
        k9s.press(": pods Enter / unreachable Enter");
        k9s.shows(&["</unreachable>", PLACEHOLDER]);
        k9s.press(key);
        k9s.shows(&[title, "cluster west is left out"]);
    }
}
