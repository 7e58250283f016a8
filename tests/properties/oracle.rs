//! The fleet view's rewrite of an object, written plainly on a tree and with none of the splicer's code.

use serde_json::{Value, json};

pub const CLUSTER: &str = "east";
pub const TYPES: [(&str, &str); 8] = [
    ("", "pods"),
    ("", "services"),
    ("", "replicationcontrollers"),
    ("", "events"),
    ("events.k8s.io", "events"),
    ("apps", "deployments"),
    ("networking.k8s.io", "ingresses"),
    ("example.com", "pods"),
];

pub fn rewrite(mut object: Value, group: &str, resource: &str) -> Value {
    let real_name = json!(object["metadata"]["name"].as_str().unwrap_or_default());
    qualify(&mut object, &["metadata", "name"]);
    qualify(&mut object, &["metadata", "ownerReferences", "*", "name"]);
    set(&mut object, &[], &["metadata", "labels", "kubefan.io/cluster"], json!(CLUSTER));
    set(&mut object, &[], &["metadata", "annotations", "kubefan.io/name"], real_name);
    let mut label = |within: &[&str], made: &[&str]| {
        set(&mut object, within, &[made, &["kubefan.io/cluster"]].concat(), json!(CLUSTER))
    };
    match (group, resource) {
        ("", "services") => label(&["spec", "selector"], &[]),
        ("", "replicationcontrollers") => {
            label(&["spec", "selector"], &[]);
            label(&["spec", "template"], &["metadata", "labels"]);
        }
        ("apps", "deployments") => {
            label(&["spec", "selector"], &["matchLabels"]);
            label(&["spec", "template"], &["metadata", "labels"]);
        }
        ("", "pods") => {
            qualify(&mut object, &["spec", "nodeName"]);
            qualify(&mut object, &["spec", "volumes", "*", "persistentVolumeClaim", "claimName"]);
        }
        ("", "events") => qualify(&mut object, &["involvedObject", "name"]),
        ("events.k8s.io", "events") => qualify(&mut object, &["regarding", "name"]),
        ("networking.k8s.io", "ingresses") => {
            qualify(&mut object, &["spec", "defaultBackend", "service", "name"]);
            qualify(&mut object, &["spec", "rules", "*", "http", "paths", "*", "backend", "service", "name"]);
        }
        _ => {}
    }
    object
}

fn qualify(value: &mut Value, path: &[&str]) {
    match (value, path) {
        (Value::String(name), []) if !name.is_empty() => *name += &format!("@{CLUSTER}"),
        (Value::Array(values), ["*", rest @ ..]) => values.iter_mut().for_each(|value| qualify(value, rest)),
        (Value::Object(fields), [key, rest @ ..]) if *key != "*" => {
            fields.get_mut(*key).into_iter().for_each(|value| qualify(value, rest))
        }
        _ => {}
    }
}

/// The objects along `within` must be there, and those along `made` are made if absent or null.
fn set(mut value: &mut Value, within: &[&str], made: &[&str], leaf: Value) {
    for key in within {
        let Some(inner) = value.get_mut(*key).filter(|inner| inner.is_object()) else { return };
        value = inner;
    }
    for key in made {
        if !value.is_object() && !value.is_null() {
            return;
        }
        value = &mut value[*key];
    }
    *value = leaf;
}
