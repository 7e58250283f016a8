use serde_json::{Value, json};

use super::{RewriteOptions, WriteContext};
use crate::api::table::CellMapping;
use crate::workloads::drift;
use crate::workloads::group_kind::GroupKind;
use crate::workloads::references::{ANY_TYPE, Shape, TYPES, expand};

/// `group` may end in `/VERSION`.
fn options<'a>(group: &'a str, resource: &'a str) -> RewriteOptions<'a> {
    let (group, version) = group.split_once('/').unwrap_or((group, "v1"));
    RewriteOptions { group, version, resource, ..RewriteOptions::default() }
}

fn rewrite(options: &RewriteOptions<'_>, cluster: &str, object: &Value) -> Value {
    let rule = options.rule();
    let input = object.to_string();
    let mut out = Vec::new();
    let context = WriteContext { cluster, version: "", mapping: &CellMapping::default() };
    rule.scan(input.as_bytes()).unwrap().write(&context, &mut out);
    serde_json::from_slice(&out).unwrap()
}

/// What becomes of `value` in an object of east that has it at this path, and nothing else.
fn rewritten_at(options: &RewriteOptions<'_>, path: &[&str], value: Value) -> Value {
    let rewritten = rewrite(options, "east", &object_with(path, value));
    path.iter().fold(&rewritten, |outer, step| if *step == "[]" { &outer[0] } else { &outer[step] }).clone()
}

fn object_with(path: &[&str], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, step| if *step == "[]" { json!([inner]) } else { json!({*step: inner}) })
}

/// A value of this shape on a member, and in the fleet view.
fn example(shape: Shape) -> (Value, Value) {
    let labels = json!({"app": "web", "kubefan.io/cluster": "east"});
    let of_kind =
        |kind: &str| ["web", "web@east"].map(|name| json!({"kind": kind, "name": name, "namespace": "shop"})).into();
    match shape {
        Shape::Name(_) | Shape::NameOrWildcard(_) => (json!("web"), json!("web@east")),
        Shape::NamesAsKeys(_) => (json!({"a": "1", "b": "2"}), json!({"a@east": "1", "b@east": "2"})),
        Shape::Namespace => (json!("shop"), json!("shop")),
        Shape::Reference(_) => of_kind("Pod"),
        Shape::Subject => of_kind("ServiceAccount"),
        Shape::Selector | Shape::NonEmptySelector => {
            (json!({"matchLabels": {"app": "web"}}), json!({"matchLabels": labels}))
        }
        Shape::LabelMap => (json!({"app": "web"}), labels),
        Shape::SelectorText => (json!("app=web"), json!("app=web,kubefan.io/cluster=east")),
        Shape::PodLabels => (json!({"metadata": {"labels": {"app": "web"}}}), json!({"metadata": {"labels": labels}})),
        Shape::Fields(_) => unreachable!("paths are expanded"),
    }
}

#[test]
fn every_field_in_the_table_is_rewritten_and_makes_no_drift() {
    for (group, resources, paths) in TYPES {
        for options in resources.iter().map(|resource| options(group, resource)) {
            for (path, shape) in expand(ANY_TYPE).into_iter().chain(expand(paths)) {
                let (on_member, in_fleet) = example(shape);
                assert_eq!(rewritten_at(&options, &path, on_member.clone()), in_fleet, "{options:?} {path:?}");
                let object = object_with(&path, on_member);
                let [east, west] = ["east", "west"].map(|cluster| rewrite(&options, cluster, &object));
                let group_kind = GroupKind { group: options.group, kind: "" };
                assert_eq!(drift::differences(group_kind, &[("east", &east), ("west", &west)]), []);
            }
        }
    }
}

#[test]
fn an_empty_or_absent_selector_keeps_its_meaning() {
    let all_of_east = json!({"matchLabels": {"kubefan.io/cluster": "east"}});
    let cases = [
        ("", "services", "spec selector", json!({})),
        ("", "pods", "spec topologySpreadConstraints [] labelSelector", json!({})),
        ("policy/v1beta1", "poddisruptionbudgets", "spec selector", json!({})),
        ("policy/v1", "poddisruptionbudgets", "spec selector", all_of_east.clone()),
        ("networking.k8s.io", "networkpolicies", "spec podSelector", all_of_east.clone()),
        ("networking.k8s.io", "networkpolicies", "spec egress [] to [] podSelector", all_of_east),
    ];
    for (group, resource, path, wanted) in cases {
        let options = options(group, resource);
        let path = Vec::from_iter(path.split(' '));
        assert_eq!(rewritten_at(&options, &path, json!({})), wanted, "{group} {resource}");
        assert_eq!(rewritten_at(&options, &path, Value::Null), Value::Null);
        assert_eq!(rewritten_at(&options, &path[..path.len() - 1], json!({})), json!({}));
    }
    assert_eq!(rewritten_at(&options("autoscaling", "scale"), &["status", "selector"], json!("")), "");
}

#[test]
fn references_to_namespaces_and_crds_stay_plain_unlike_those_to_a_custom_type_of_that_name() {
    let cases = [
        ("v1", "Namespace", "shop"),
        ("", "Namespace", "shop"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "shop"),
        ("servicebus.example.com/v1", "Namespace", "shop@east"),
    ];
    for (api_version, kind, wanted) in cases {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": "shop"});
        let path = ["metadata", "ownerReferences", "[]"];
        assert_eq!(rewritten_at(&options("example.com", "widgets"), &path, owner)["name"], wanted);
    }
}

#[test]
fn a_wildcard_is_no_name() {
    let path = Vec::from_iter("spec rules [] subjects [] serviceAccount name".split(' '));
    assert_eq!(rewritten_at(&options("flowcontrol.apiserver.k8s.io", "flowschemas"), &path, json!("*")), "*");
}

#[test]
fn a_references_namespace_is_qualified_when_the_objects_own_is() {
    let options = RewriteOptions { qualify_namespace: true, ..options("discovery.k8s.io", "endpointslices") };
    let pod = json!({"kind": "Pod", "name": "web", "namespace": "shop"});
    let wanted = json!({"kind": "Pod", "name": "web@east", "namespace": "shop@east"});
    assert_eq!(rewritten_at(&options, &["endpoints", "[]", "targetRef"], pod), wanted);
}
