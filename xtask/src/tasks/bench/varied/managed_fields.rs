//! The `managedFields` that kube-apiserver records for a write.

use serde_json::{Map, Value, json};

use super::template::{object, quoted};

/// Admission and the scheduler set these, and no manager owns them.
const UNOWNED: [&str; 4] = ["nodeName", "priority", "preemptionPolicy", "qosClass"];

/// The entry of a manager that wrote this part of a pod.
pub fn entry(manager: &str, time: &str, written: &str, subresource: Option<&str>) -> String {
    let written: Value = serde_json::from_str(written).expect("JSON");
    object([
        ("manager", quoted(manager)),
        ("operation", quoted("Update")),
        ("apiVersion", quoted("v1")),
        ("time", quoted(time)),
        ("fieldsType", quoted("FieldsV1")),
        ("fieldsV1", fields("", &written).to_string()),
        ("subresource", subresource.map(quoted).unwrap_or_default()),
    ])
}

fn fields(name: &str, value: &Value) -> Value {
    let mut owned: Map<String, Value> = match value {
        // These are atomic.
        _ if matches!(name, "nodeSelector" | "fieldRef" | "secretKeyRef") => Map::new(),
        Value::Object(map) => map
            .iter()
            .filter(|(key, value)| !UNOWNED.contains(&key.as_str()) && !is_injected(value))
            .map(|(key, value)| (format!("f:{key}"), fields(key, value)))
            .collect(),
        Value::Array(elements) => elements
            .iter()
            .filter(|element| !is_injected(element))
            .filter_map(|element| {
                let owned = if name == "ownerReferences" { json!({}) } else { fields("element", element) };
                Some((format!("k:{}", merge_key(name, element)?), owned))
            })
            .collect(),
        _ => Map::new(),
    };
    if !owned.is_empty() && !matches!(name, "" | "metadata" | "spec" | "status" | "containers" | "conditions") {
        owned.insert(".".to_owned(), json!({}));
    }
    owned.into()
}

/// The service account's volume or its mount, or a list of nothing else.
fn is_injected(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().all(is_injected),
        _ => value["name"].as_str().is_some_and(|name| name.starts_with("kube-api-access-")),
    }
}

/// `None` for an atomic list.
fn merge_key(list: &str, element: &Value) -> Option<Value> {
    let keys: &[&str] = match list {
        "containers" | "initContainers" | "env" | "volumes" => &["name"],
        "ports" => &["containerPort", "protocol"],
        "volumeMounts" => &["mountPath"],
        "ownerReferences" => &["uid"],
        "conditions" => &["type"],
        "podIPs" => &["ip"],
        _ => return None,
    };
    Some(keys.iter().map(|key| (*key, element[key].clone())).collect())
}
