//! How two versions of an object differ: as a patch for the hub, and as lines for a person.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// A Secret's `data` is here so that it is never printed. The hub and its controllers write the others.
const NOT_SHOWN: [&str; 5] =
    ["data", "status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation"];

/// The JSON merge patch that makes `new` of `old`. A null stands for an absent field.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    if !(old.is_object() && new.is_object()) {
        return new.clone();
    }
    let changed = keys(old, new).into_iter().filter(|key| old[key] != new[key]);
    let patch: Map<_, _> = changed.map(|key| (key.clone(), merge_patch(&old[key], &new[key]))).collect();
    patch.into()
}

/// One line for each field that differs, as in `spec.replicas: 2 -> 3`.
pub fn describe(old: &Value, new: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    describe_at("", old, new, &mut lines);
    lines
}

fn describe_at(path: &str, old: &Value, new: &Value, lines: &mut Vec<String>) {
    if old == new || NOT_SHOWN.contains(&path) {
        return;
    }
    let shown_path = path.trim_start_matches("spec.template.spec.");
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => {
            for key in keys(old, new) {
                describe_at(format!("{path}.{key}").trim_start_matches('.'), &old[key], &new[key], lines);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let is_namesake = |one: &Value, other: &Value| one["name"].is_string() && one["name"] == other["name"];
            for element in old.iter().filter(|element| !new.contains(element)) {
                match new.iter().find(|other| is_namesake(element, other)) {
                    Some(other) => describe_at(&format!("{path}[{}]", show(&element["name"])), element, other, lines),
                    None => lines.push(format!("{shown_path}: removed {}", show(element))),
                }
            }
            let is_added = |element: &&Value| !old.iter().any(|other| other == *element || is_namesake(element, other));
            lines.extend(new.iter().filter(is_added).map(|element| format!("{shown_path}: added {}", show(element))));
        }
        _ => lines.push(format!("{shown_path}: {} -> {}", show(old), show(new))),
    }
}

fn keys<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a String> {
    [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect()
}

fn show(value: &Value) -> String {
    match value {
        Value::Null => "(none)".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_holds_only_what_differs_and_a_null_for_what_is_gone() {
        let old = json!({"spec": {"kept": 1, "gone": 2, "list": [1, 2]}, "status": {}});
        let new = json!({"spec": {"kept": 1, "list": [1], "new": {"a": 1}, "unset": null}, "status": {}});
        assert_eq!(merge_patch(&old, &new), json!({"spec": {"gone": null, "list": [1], "new": {"a": 1}}}));
    }

    #[test]
    fn a_description_has_only_the_changed_fields_and_never_a_secrets_data() {
        let pod = |image: &str, flag: &str| {
            let container = json!({"name": "a", "image": image, "args": ["serve", flag], "env": ["private"]});
            json!({"spec": {"containers": [container]}, "data": {"tls.key": image}})
        };
        assert_eq!(
            describe(&pod("one", "--x"), &pod("two", "--y")),
            [
                "spec.containers[a].args: removed --x",
                "spec.containers[a].args: added --y",
                "spec.containers[a].image: one -> two"
            ]
        );
    }
}
