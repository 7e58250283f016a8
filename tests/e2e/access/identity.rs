//! Who a caller is on a member, and what they are told of their rights.

use serde_json::{Value, json};
use xtask::{Client, Record, Scripted};

use super::setup::{origins, prepared_clusters, routes};
use crate::writable::{grant, grant_reader, rule};

const SHOP: &str = "/api/v1/namespaces/shop/configmaps";

fn whoami(client: &Client) -> Value {
    client.kubectl("auth whoami -o json").json()["status"]["userInfo"].take()
}

#[test]
fn a_caller_with_rights_on_one_member_is_warned_and_one_with_none_is_forbidden() {
    for command in ["get configmaps.fleet -n shop -o name", "get configmaps.fleet/note@west -n shop"] {
        let complaint = prepared_clusters().hub.user("reader").kubectl(command).failed();
        assert!(complaint.contains("(Forbidden)"), "{complaint}");
    }
    let complaint = prepared_clusters().hub.user("reader").fleet().kubectl("get configmaps -n shop").failed();
    assert!(complaint.contains("(Forbidden)"), "{complaint}");
    let listed = prepared_clusters().hub.user("westerner").fleet().kubectl("get configmaps -n shop -l staged -o name");
    assert_eq!(listed.lines(), ["configmap/note@west"]);
    assert!(listed.stderr.contains("Warning: cluster east is left out"), "{listed:?}");
}

#[test]
fn a_hub_service_account_gains_nothing_from_the_same_name_on_a_member() {
    let hub = &prepared_clusters().hub;
    let west = &prepared_clusters().west;
    let name = "system:serviceaccount:shop:robot";
    hub.create("/api/v1/namespaces/shop/serviceaccounts", &json!({"metadata": {"name": "robot"}}));
    grant_reader(hub, name);
    grant(hub, name, Some("shop"), &[rule("list", "configmaps", "")]);
    grant(west, name, None, &[rule("*", "*.*", "")]);
    let robot = hub.service_account("shop", "robot");
    assert_eq!(origins(&robot.fleet().get(SHOP).text()), ["east/shop/configmaps"]);

    let seen_as = whoami(&robot.member("west"));
    assert_eq!(seen_as["username"], format!("kubefan:{name}"));
    let groups = ["kubefan:system:serviceaccounts", "kubefan:system:serviceaccounts:shop", "system:authenticated"];
    assert_eq!(seen_as["groups"], json!(groups));
    grant(west, &format!("kubefan:{name}"), Some("shop"), &[rule("list", "configmaps", "")]);
    assert_eq!(origins(&robot.fleet().get(SHOP).text()), ["east/shop/configmaps", "west/shop/configmaps"]);
}

#[test]
fn a_member_sees_the_callers_groups_and_extras_under_its_prefix() {
    let hub = &prepared_clusters().hub;
    let west = &prepared_clusters().west;
    let seen_as = whoami(&hub.member("west"));
    assert_eq!((&seen_as["username"], &seen_as["extra"]), (&json!("admin"), &whoami(hub)["extra"]));

    let server = hub.sandbox("");
    let record = Record::new("apart", west).annotation("kubefan.io/access", "impersonate");
    server.write(&record.annotation("kubefan.io/identity-prefix", "hub:"));
    server.wait_until_ready("apart");
    let seen_as = whoami(&server.member("apart"));
    assert_eq!(seen_as["username"], "hub:admin");
    assert_eq!(seen_as["groups"], json!(["hub:system:masters", "system:authenticated"]));
    server.member("apart").get(SHOP).refused(403);
}

#[test]
fn a_member_that_ignores_impersonation_is_never_used() {
    let server = prepared_clusters().hub.sandbox("");
    let member = Scripted::with_pods(&["private"]);
    server.write(&Record::new("deaf", &member).annotation("kubefan.io/access", "impersonate"));
    xtask::eventually("the cause", || server.wait_until_down("deaf").to_string().contains("mpersonat"));
    server.member("deaf").get("/api/v1/pods").refused(503);
    server.fleet().get("/api/v1/pods").refused(503);
}

#[test]
fn self_reviews_answer_as_kubefan_would_decide() {
    for (user, endpoint, question, answer) in [
        ("shopper", "east", "list configmaps -n shop", "yes"),
        ("shopper", "east", "list configmaps -n vault", "no"),
        ("shopper", "east", "list secrets -n shop", "no"),
        ("shopper", "east", "delete configmaps -n shop", "no"),
        ("shopper", "west", "list configmaps -n shop", "no"),
        ("shopper", "", "list configmaps -n shop", "yes"),
        ("westerner", "west", "list secrets -n shop", "yes"),
        ("westerner", "west", "delete configmaps -n shop", "no"),
        ("writer", "west", "delete configmaps -n shop", "yes"),
        ("writer", "", "delete configmaps -n shop", "yes"),
        ("writer", "", "create configmaps -n shop", "no"),
        ("westerner", "", "delete configmaps -n shop", "no"),
        ("reader", "", "list configmaps -n shop", "no"),
    ] {
        let [client, _] = routes(user);
        let client = if endpoint.is_empty() { client.fleet() } else { client.member(endpoint) };
        let said = client.kubectl(&format!("auth can-i {question}"));
        assert_eq!(said.stdout.split_whitespace().next(), Some(answer), "{user} at {endpoint:?}: {said:?}");
    }
}
