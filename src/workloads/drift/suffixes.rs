//! Removes the `@CLUSTER` that the fleet view adds to references, and leaves an author's own `@` alone.
//!
//! A reference is known here by its key. A test of the splicer checks that this covers its whole table of references.

use serde_json::Value;

use crate::workloads::group_kind::GroupKind;

/// The keys of references, besides those that end in `Name`.
const REFERENCE_KEYS: [&str; 7] =
    ["allowedRuntimeClassNames", "endpoints", "name", "potentialNodes", "selectedNode", "serviceAccount", "values"];

/// The labels and annotations that are references.
const REFERENCE_ENTRIES: [&str; 3] =
    ["kubernetes.io/service-account.name", "kubernetes.io/service-name", "volume.beta.kubernetes.io/storage-class"];

/// Maps whose keys the author chooses, and a FlowSchema's users and groups.
const FREE_TEXT: [&str; 8] =
    ["annotations", "data", "group", "labels", "options", "parameters", "user", "volumeAttributes"];

pub fn remove_suffixes(group_kind: GroupKind, object: &mut Value, cluster: &str) {
    // Only Kubernetes' own types have references outside their metadata.
    if !group_kind.group.contains('.') || group_kind.group.ends_with(".k8s.io") {
        remove(object, "", &format!("@{cluster}"));
    }
}

/// `parent` is the key that holds `value`.
fn remove(value: &mut Value, parent: &str, suffix: &str) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(|element| remove(element, parent, suffix)),
        Value::Object(fields) => {
            let holds_references = match fields.get("kind").and_then(Value::as_str) {
                Some("User" | "Group") if parent == "subjects" => false,
                // An IngressClass's `parameters` are a reference with a kind.
                kind => kind.is_some() || !FREE_TEXT.contains(&parent),
            };
            for (key, value) in fields {
                let is_name = key.ends_with("Name") || REFERENCE_KEYS.contains(&key.as_str());
                if holds_references && is_name || REFERENCE_ENTRIES.contains(&key.as_str()) {
                    remove_from_names(value, suffix);
                }
                remove(value, key, suffix);
            }
        }
        _ => {}
    }
}

fn remove_from_names(value: &mut Value, suffix: &str) {
    match value {
        Value::Array(names) => names.iter_mut().for_each(|name| remove_from_names(name, suffix)),
        Value::String(name) if name.ends_with(suffix) => name.truncate(name.len() - suffix.len()),
        _ => {}
    }
}
