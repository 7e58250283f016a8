use serde_json::{Value, json};

use super::{ReferenceFields, UsedObject};
use crate::api::discovery::catalog::{Catalog, Group, Version};
use crate::api::path::ResourcePath;
use crate::query::Work;
use crate::workloads::references::{ANY_TYPE, Shape, TYPES, expand};

fn fields(group: &str, resource: &str) -> &'static ReferenceFields {
    let (group, version) = group.split_once('/').unwrap_or((group, "v1"));
    let [group, version, resource] = [group, version, resource].map(str::to_owned);
    ReferenceFields::of(&ResourcePath { group, version, resource, ..ResourcePath::default() })
}

fn used_by(fields: &ReferenceFields, object: &Value) -> Vec<String> {
    let mut used = Vec::new();
    let found = fields.any_referent(object.to_string().as_bytes(), &Work::unlimited(), &mut |referent| {
        used.push(referent.to_string());
        Ok(false)
    });
    assert_eq!(found, Ok(false));
    used
}

#[test]
fn every_name_in_the_table_of_references_is_used() {
    let mut checked = 0;
    for &(group, resources, paths) in TYPES {
        for (path, shape) in expand(paths).into_iter().chain(expand(ANY_TYPE)) {
            let (leaf, kind) = match shape {
                Shape::Name(Some(kind)) | Shape::NameOrWildcard(Some(kind)) => (json!("db"), kind.kind),
                Shape::NamesAsKeys(Some(kind)) => (json!({"db": "1"}), kind.kind),
                Shape::Reference(Some(kind)) => (json!({"name": "db"}), kind.kind),
                Shape::Reference(None) | Shape::Subject => {
                    (json!({"kind": "ServiceAccount", "name": "db"}), "ServiceAccount")
                }
                // Only the fields beside the name can give these a kind.
                Shape::Name(None) | Shape::NameOrWildcard(None) | Shape::NamesAsKeys(None) => {
                    assert_eq!(path.last(), Some(&"name"), "{path:?}");
                    continue;
                }
                _ => continue,
            };
            let wrap = |inner, key: &&str| if *key == "[]" { json!([inner]) } else { json!({*key: inner}) };
            let object = path.iter().rev().fold(leaf, wrap);
            assert_eq!(
                used_by(fields(group, resources[0]), &object),
                [format!("{}/db", kind.to_lowercase())],
                "{object}"
            );
            checked += 1;
        }
    }
    assert!(checked > 500, "{checked}");
}

#[test]
fn a_reference_is_of_one_group_kind_and_namespace() {
    let group = |name: &str, plural: &str, kind: &str, scope: &str| {
        let resource = json!({"resource": plural, "responseKind": {"kind": kind}, "scope": scope});
        let resources = vec![serde_json::from_value(resource).unwrap()];
        Group { name: name.to_owned(), versions: vec![Version { name: "v1".to_owned(), resources }] }
    };
    let groups = vec![
        group("", "services", "Service", "Namespaced"),
        group("serving.example", "services", "Service", "Namespaced"),
        group("storage.example", "buckets", "Bucket", "Cluster"),
    ];
    let catalogs = [Catalog::interned(groups, Vec::new())];

    let routes = fields("gateway.networking.k8s.io", "httproutes");
    for (backend, term, wanted) in [
        (json!({"name": "web"}), "service/web", true),
        (json!({"name": "web"}), "services/shop/web@east", true),
        (json!({"name": "web"}), "service/web@west", false),
        (json!({"name": "web"}), "service/we", false),
        (json!({"name": "web"}), "service.serving.example/web", false),
        (json!({"name": "web", "group": "serving.example"}), "service.serving.example/web", true),
        (json!({"name": "web", "group": "serving.example"}), "service/web", false),
        (json!({"name": "web", "namespace": "other"}), "service/web", false),
        (json!({"name": "web", "namespace": "other"}), "service/other/web", true),
        (json!({"name": "web", "kind": "Bucket", "namespace": "other"}), "bucket/web", true),
        (json!({"name": "web", "kind": "Bucket"}), "service/web", false),
    ] {
        let mut used = UsedObject::parse(term, Some("shop")).unwrap();
        used.resolve(&catalogs).unwrap();
        let route = json!({"spec": {"rules": [{"backendRefs": [backend]}]}}).to_string();
        let found =
            routes.any_referent(route.as_bytes(), &Work::unlimited(), &mut |it| Ok(used.is(it, "shop", "east")));
        assert_eq!(found, Ok(wanted), "{term} in {route}");
    }
}

#[test]
fn a_user_is_no_object() {
    let subjects = json!([{"kind": "User", "name": "a"}, {"kind": "ServiceAccount", "name": "b", "namespace": "ci"}]);
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects});
    let bindings = fields("rbac.authorization.k8s.io", "rolebindings");
    assert_eq!(used_by(bindings, &binding), ["clusterrole/view", "serviceaccount/ci/b"]);
}
