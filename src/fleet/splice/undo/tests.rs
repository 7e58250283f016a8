use serde_json::json;

use super::*;
use crate::api::table::CellMapping;
use crate::fleet::splice::{RewriteOptions, WriteContext};
use crate::workloads::references::{Shape, TYPES, expand};

const WEST: CursorId = [1; 6];

fn undo(group: &str, resource: &str) -> Undo {
    let (group, version) = group.split_once('/').unwrap_or((group, "v1"));
    let options = RewriteOptions { group, version, resource, ..RewriteOptions::default() };
    Undo {
        cluster: "west".into(),
        member_id: WEST,
        name: "web".into(),
        rule: options.rule_to_undo(),
        stored: Value::Null,
    }
}

fn undone(group: &str, resource: &str, body: Value) -> Result<Value, String> {
    undone_over(Value::Null, group, resource, body)
}

fn undone_over(stored: Value, group: &str, resource: &str, mut body: Value) -> Result<Value, String> {
    let undo = Undo { stored, ..undo(group, resource) };
    if body.is_array() { undo.json_patch(&mut body) } else { undo.object(&mut body) }.map(|()| body)
}

fn vector(id: CursorId) -> String {
    VersionVector { members: vec![([0; 6], "5".into()), (id, "42".into())], ..VersionVector::default() }.encode()
}

#[test]
fn every_reference_comes_back_as_the_member_has_it() {
    let labels = json!({"app": "web"});
    for (group, resources, paths) in TYPES {
        for (path, shape) in expand(paths) {
            let leaf = match shape {
                Shape::Name(_) | Shape::NameOrWildcard(_) | Shape::Namespace => json!("a@b"),
                Shape::NamesAsKeys(_) => json!({"a": 1}),
                Shape::Reference(_) | Shape::Subject => {
                    json!({"kind": "ServiceAccount", "name": "a", "namespace": "b"})
                }
                Shape::Selector | Shape::NonEmptySelector => json!({"matchLabels": labels}),
                Shape::LabelMap => labels.clone(),
                Shape::SelectorText => json!("app=web"),
                Shape::PodLabels | Shape::Fields(_) => json!({"metadata": {"labels": labels}}),
            };
            let nest = |inner, step: &&str| if *step == "[]" { json!([inner]) } else { json!({*step: inner}) };
            let mut stored = path.iter().rev().fold(leaf, nest);
            stored["metadata"]["name"] = json!("web");
            stored["metadata"]["resourceVersion"] = json!("42");

            let rule = undo(group, resources[0]).rule;
            let text = stored.to_string();
            let mut shown = Vec::new();
            let context = WriteContext { cluster: "west", version: &vector(WEST), mapping: &CellMapping::default() };
            rule.scan(text.as_bytes()).unwrap().write(&context, &mut shown);
            let shown: Value = serde_json::from_slice(&shown).unwrap();
            assert_eq!(shown["metadata"]["name"], "web@west");
            let back = undone(group, resources[0], shown).unwrap();
            assert_eq!(back, stored, "{resources:?} {path:?}");
        }
    }
}

#[test]
fn the_directives_of_a_strategic_patch_are_undone_too() {
    let patch = |name: &str| {
        let removal = json!({"$patch": "delete", "name": name});
        json!({"spec": {"$setElementOrder/imagePullSecrets": [{"name": name}], "imagePullSecrets": [removal]}})
    };
    assert_eq!(undone("", "pods", patch("registry@west")), Ok(patch("registry")));
}

#[test]
fn a_json_patch_is_undone_by_its_pointers() {
    let operation = |op: &str, path: &str, value: Value| json!({"op": op, "path": path, "value": value});
    let sent = json!([
        operation("test", "/metadata/resourceVersion", json!(vector(WEST))),
        operation("test", "/metadata/labels/kubefan.io~1cluster", json!("west")),
        {"op": "remove", "path": "/metadata/annotations/kubefan.io~1name"},
        operation("add", "/spec/volumes/-", json!({"name": "v", "configMap": {"name": "c@west"}})),
        operation("replace", "/metadata/ownerReferences/0/name", json!("o@west")),
    ]);
    let wanted = json!([
        operation("test", "/metadata/resourceVersion", json!("42")),
        operation("add", "/spec/volumes/-", json!({"name": "v", "configMap": {"name": "c"}})),
        operation("replace", "/metadata/ownerReferences/0/name", json!("o")),
    ]);
    assert_eq!(undone("", "pods", sent), Ok(wanted));
    let removal = |pod: &str| json!([{"op": "remove", "path": format!("/status/disruptedPods/{pod}")}]);
    assert_eq!(undone("policy", "poddisruptionbudgets", removal("p@west")), Ok(removal("p")));
}

#[test]
fn what_the_user_wrote_stays() {
    let annotations = json!({"owner": "ann@west", "mail": "web@west.example", "kubefan.io/cluster-uid": "1"});
    let patch = json!({"metadata": {"annotations": annotations}, "subjects": [{"kind": "User", "name": "bob@west"}]});
    assert_eq!(undone("rbac.authorization.k8s.io", "rolebindings", patch.clone()), Ok(patch));
}

#[test]
fn what_cannot_be_undone_is_refused() {
    let applied = json!({"metadata": {"name": "web@west"}}).to_string();
    let requirement = json!({"key": CLUSTER_LABEL, "operator": "Exists"});
    for (body, cause) in [
        (json!({"metadata": {"labels": {CLUSTER_LABEL: "east"}}}), "changes kubefan.io/cluster"),
        (json!({"metadata": {"annotations": {NAME_ANNOTATION: "other"}}}), "changes kubefan.io/name"),
        (json!({"metadata": {"annotations": {LAST_SEEN_ANNOTATION: "now"}}}), "store kubefan.io/last-seen"),
        (json!({"metadata": {"annotations": {"last-applied": applied}}}), "store web@west"),
        (json!({"metadata": {"annotations": {"note": "first\nweb@west"}}}), "store web@west"),
        (json!({"metadata": {"resourceVersion": vector([2; 6])}}), "not of cluster west"),
        (json!({"spec": {"selector": {"matchExpressions": [requirement]}}}), "store kubefan.io/cluster"),
        (json!({"spec": {"template": {"spec": {"nodeName": "node@east"}}}}), "outside cluster west"),
        (json!([{"op": "add", "path": "/spec/x/kubefan.io~1cluster", "value": "west"}]), "changes kubefan.io/cluster"),
        (json!([{"op": "copy", "from": "/a", "path": "/metadata/labels/kubefan.io~1cluster"}]), "changes"),
    ] {
        let outcome = undone("apps", "deployments", body.clone());
        assert!(outcome.as_ref().is_err_and(|error| error.contains(cause)), "{body}: {outcome:?}");
    }
    let rename = json!([{"op": "replace", "path": "/subjects/0/name", "value": "bob@west"}]);
    assert!(undone("rbac.authorization.k8s.io", "rolebindings", rename).unwrap_err().contains("whole subject"));
}

#[test]
fn what_the_member_already_has_may_be_written_back_in_its_place() {
    let stored = json!({"metadata": {"labels": {CLUSTER_LABEL: "own"}}, "data": {"query": "kubefan.io/cluster=a"}});
    let with = |label: &str, data: Value| json!({"metadata": {"labels": {CLUSTER_LABEL: label}}, "data": data});
    let edited = json!({"query": "kubefan.io/cluster=b"});
    assert_eq!(undone_over(stored.clone(), "", "configmaps", with("west", edited.clone())), Ok(with("own", edited)));

    let elsewhere = with("west", json!({"other": "kubefan.io/cluster=a"}));
    assert!(undone_over(stored, "", "configmaps", elsewhere).unwrap_err().contains("store kubefan.io/cluster"));
}

#[test]
fn a_json_patch_makes_the_maps_that_only_the_fleet_view_had_unless_they_have_appeared() {
    let stored = json!({"metadata": {"annotations": {"a": "b"}}, "spec": {"selector": {}}});
    let add = |path: &str, value: Value| json!({"op": "add", "path": path, "value": value});
    let label = add("/spec/selector/matchLabels/app", json!("web"));
    let annotation = add("/metadata/annotations/c", json!("d"));
    let wanted = json!([
        {"op": "test", "path": "/spec/selector/matchLabels", "value": null},
        add("/spec/selector/matchLabels", json!({})),
        label,
        annotation,
    ]);
    assert_eq!(undone_over(stored, "policy", "poddisruptionbudgets", json!([label, annotation])), Ok(wanted));
}

#[test]
fn a_subjects_name_is_undone_by_the_kind_that_it_will_have() {
    let stored = json!({"subjects": [{"kind": "User"}, {"kind": "ServiceAccount"}]});
    let undone = |patch| undone_over(stored.clone(), "rbac.authorization.k8s.io", "rolebindings", patch).unwrap();
    let operation = |op: &str, path: &str, value: &str| json!({"op": op, "path": path, "value": value});
    let rename = |index: usize, name: &str| operation("replace", &format!("/subjects/{index}/name"), name);

    let is_user = operation("test", "/subjects/0/kind", "User");
    assert_eq!(undone(json!([rename(0, "bob@west")])), json!([is_user, rename(0, "bob@west")]));
    let is_account = operation("test", "/subjects/1/kind", "ServiceAccount");
    assert_eq!(undone(json!([rename(1, "bob@west")])), json!([is_account, rename(1, "bob")]));
    let to_account = operation("replace", "/subjects/0/kind", "ServiceAccount");
    assert_eq!(undone(json!([rename(0, "bob@west"), to_account])), json!([rename(0, "bob"), to_account]));
}
