//! Choosing members and objects.

use serde_json::json;

use super::real_pair::{real_pair, view};
use super::setup::*;

#[track_caller]
fn solos(kind: &str, selector: &str) -> String {
    let (labels, fields) = if kind == "label" { (selector, "") } else { ("", selector) };
    let labels = ["app=solo", labels].join(",");
    let query = format!("labelSelector={}&fieldSelector={}", escaped(labels.trim_end_matches(',')), escaped(fields));
    view().get(&format!("{SHOP_PODS}?{query}")).names().join(" ").replace("solo@", "")
}

#[test]
fn cluster_labels_choose_members_with_every_operator() {
    let cases = [
        ("kubefan.io/cluster=west", "west"),
        ("kubefan.io/cluster==east", "east"),
        ("kubefan.io/cluster!=west", "east"),
        ("kubefan.io/cluster in (west, east)", "east west"),
        ("kubefan.io/cluster notin (east)", "west"),
        ("kubefan.io/cluster", "east west"),
        ("!kubefan.io/cluster", ""),
        ("cluster.kubefan.io/env=prod", "east"),
        ("cluster.kubefan.io/env=none", ""),
        ("cluster.kubefan.io/env notin (prod)", "west"),
        ("cluster.kubefan.io/example.com/tier=gold", "east"),
        ("!cluster.kubefan.io/example.com/tier", "west"),
        ("cluster.kubefan.io/env=prod,kubefan.io/cluster=west", ""),
    ];
    for (selector, members) in cases {
        assert_eq!(solos("label", selector), members, "{selector}");
    }
    let chosen = real_pair().hub.kubectl("get deployments.fleet -n shop -l cluster.kubefan.io/env=dev -o name");
    assert_eq!(chosen.clean(), "deployment.fleet.kubefan.io/web@west\n");
}

#[test]
fn a_qualified_value_routes_an_equality_and_confines_an_inequality() {
    assert_eq!(solos("field", "spec.nodeName=node"), "east west");
    assert_eq!(solos("field", "spec.nodeName=elsewhere"), "");
    assert_eq!(solos("field", "spec.nodeName=node@west"), "west");
    assert_eq!(solos("field", "spec.nodeName!=node@west"), "east");
    assert_eq!(solos("field", "metadata.name=solo@east"), "east");
    assert_eq!(solos("label", "app=solo@west"), "west");
    assert_eq!(solos("label", "app!=solo@west"), "east");
}

#[test]
fn members_get_the_selectors_without_our_terms_and_unchosen_ones_are_not_asked() {
    let (server, east, west) = scripted_pair(&[], &[]);
    west.put(
        "pods",
        json!({"metadata": {"namespace": "shop", "name": "a", "labels": {"app": "web"}}, "spec": {"nodeName": "n"}}),
    );
    let query = "labelSelector=kubefan.io/cluster%3Dwest,app%3Dweb&fieldSelector=spec.nodeName%3Dn@west";
    assert_eq!(server.fleet().get(&format!("{SHOP_PODS}?{query}")).names(), ["a@west"]);
    let call = &west.calls("/pods")[0];
    assert_eq!([call.parameter("labelSelector"), call.parameter("fieldSelector")], ["app=web", "spec.nodeName=n"]);
    assert!(east.calls("/pods").is_empty());
}

#[test]
fn a_qualified_namespace_narrows_to_one_member_and_is_echoed() {
    let listed = view().kubectl("get deployments -n shop@west -o json").json();
    let [web] = entries(&listed["items"]) else { panic!("{listed}") };
    assert_eq!([&web["metadata"]["name"], &web["metadata"]["namespace"]], ["web@west", "shop@west"]);
    let solo = view().kubectl("get pod solo -n shop@east -o json").json();
    assert_eq!([&solo["metadata"]["name"], &solo["metadata"]["namespace"]], ["solo", "shop@east"]);
    assert_eq!(view().kubectl("logs solo -n shop@east").clean(), "east says hello from solo\n");
    view().get(&format!("{}/solo@west", pods("shop@east"))).refused(404);
}
