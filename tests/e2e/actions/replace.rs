//! A whole object that is written back changes only what its writer changed, and only on its own member.

use serde_json::{Value, json};
use xtask::{Reply, scratch_file};

use super::setup::{Twins, members, server};

fn put(path: &str, object: &Value) -> Reply {
    server().fleet().with_header("content-type", "application/json").send("PUT", path, object.to_string())
}

#[test]
fn an_unchanged_copy_of_any_type_changes_nothing() {
    // Each of these types has references or selectors of its own kind.
    let shop = include_str!("../references/shop.yaml").replace("shop", "copies").replace("CLUSTER", "west");
    members()[1].kubectl_command("create -f -").stdin(shop).run().ok();
    let types = "sa,secret,cm,pvc,deploy,job,svc,ingress,pdb,netpol,rolebinding";
    let stored = || -> Vec<Value> {
        let list = members()[1].kubectl(&format!("get -n copies {types} -o json")).ok();
        serde_json::from_value(serde_json::from_str::<Value>(&list).unwrap()["items"].take()).unwrap()
    };
    // A member may store an object in another form after its first update.
    let own_copies = members()[1].kubectl(&format!("get -n copies {types} -o json")).ok();
    members()[1].kubectl_command("replace -f -").stdin(own_copies).run().ok();
    let before = stored();
    for namespace in ["copies", "copies@west"] {
        let copies = server().fleet().kubectl(&format!("get -n {namespace} {types} -o json")).ok();
        let replaced = server().fleet().kubectl_command("replace -f -").stdin(copies).run().ok();
        assert_eq!(replaced.lines().filter(|line| line.ends_with("@west replaced")).count(), 12, "{replaced}");
        stored().iter().zip(&before).for_each(|(after, before)| assert_eq!(after, before));
    }
}

#[test]
fn kubectl_replace_stores_the_change_and_nothing_of_the_fleet_view() {
    // Of an object that was applied, kubectl copies the whole body into an annotation.
    let twins = Twins::new("replaced");
    let applied =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "applied"}, "data": {"a": "web:1"}});
    members()[1].kubectl_command("apply -n replaced -f -").stdin(applied.to_string()).run().ok();
    let copies = twins.kubectl("get deployment/web@west configmap/applied@west -o yaml").ok();
    let file = scratch_file("copies.yaml", copies.replace("web:1", "web:2"));
    twins.kubectl(&format!("replace -f {}", file.display())).clean();
    assert_eq!(twins.on_west("deployment/web", "..image"), "web:2");
    assert_eq!(twins.on_west("configmap/applied", ".data.a"), "web:2");
    twins.check();
}

#[test]
fn a_copy_with_the_outcome_or_with_the_members_own_mention_of_a_mark_is_written_back() {
    let query = json!({"query": "kubefan.io/cluster=west"});
    members()[1].create_namespace("mentions");
    members()[1].create("/api/v1/namespaces/mentions/configmaps", &json!({"metadata": {"name": "a"}, "data": query}));
    let mut copy = server().fleet().get("/api/v1/namespaces/mentions/configmaps/a@west?outcome=true").ok();
    copy["data"]["more"] = json!("text");
    put("/api/v1/namespaces/mentions/configmaps/a@west", &copy).ok();

    let stored = members()[1].get("/api/v1/namespaces/mentions/configmaps/a").ok();
    assert_eq!(stored["data"], copy["data"]);
    assert!(!stored["metadata"].to_string().contains("kubefan.io"), "{stored}");
}

#[test]
fn one_members_object_never_overwrites_anothers() {
    let twins = Twins::new("crossed");
    for path in ["/api/v1/namespaces/crossed/configmaps/settings", "/api/v1/namespaces/crossed"] {
        let before = members()[1].get(path).ok();
        let on_west = format!("{path}@west");
        let mut shown = server().fleet().get(&format!("{path}@east")).ok();
        shown["metadata"]["labels"]["tier"] = json!("front");
        assert!(put(&on_west, &shown).refused(400).contains("outside cluster west"));

        shown["metadata"]["name"] = before["metadata"]["name"].clone();
        assert!(put(&on_west, &shown).refused(400).contains("kubefan.io/cluster"));
        assert!(put(path, &shown).refused(405).contains("does not say which cluster"));

        // With every mark changed, its uid still tells.
        shown["metadata"]["labels"]["kubefan.io/cluster"] = json!("west");
        shown["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
        assert!(put(&on_west, &shown).refused(409).contains("UID"));
        assert_eq!(members()[1].get(path).ok(), before);
    }

    // A row that stands for both copies is neither's.
    let merged = server().fleet().get("/api/v1/namespaces/crossed").ok();
    for member in ["east", "west"] {
        put(&format!("/api/v1/namespaces/crossed@{member}"), &merged).refused(400);
    }
    let mut namespace = server().fleet().get("/api/v1/namespaces/crossed@west").ok();
    namespace["metadata"]["labels"]["tier"] = json!("front");
    put("/api/v1/namespaces/crossed@west", &namespace).ok();
    let labels = |index: usize| members()[index].get("/api/v1/namespaces/crossed").ok()["metadata"]["labels"].take();
    assert_eq!(labels(0), json!({"kubernetes.io/metadata.name": "crossed"}));
    assert_eq!(labels(1), json!({"kubernetes.io/metadata.name": "crossed", "tier": "front"}));
    twins.check();
}

#[test]
fn an_object_that_select_has_cut_down_cannot_be_written_back() {
    let member = members()[1];
    member.create_namespace("cut-down");
    let path = "/api/v1/namespaces/cut-down/configmaps";
    member.create(path, &json!({"metadata": {"name": "settings"}, "data": {"a": "1", "b": "2"}}));

    let cut = server().fleet().kubectl("get configmaps -n cut-down -o json --field-selector select=data.a").ok();
    let refusal = server().fleet().kubectl_command("replace -f -").stdin(cut).run().failed();
    assert!(refusal.contains("cut down by `select`"), "{refusal}");
    assert_eq!(member.get(&format!("{path}/settings")).ok()["data"], json!({"a": "1", "b": "2"}));
}
