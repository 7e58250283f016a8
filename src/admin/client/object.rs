//! Reads the fields of objects that the commands fetch or apply.

use serde_json::Value;

use crate::workloads::fields::Fields;

/// The array at a JSON pointer, or an empty one.
pub fn elements<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    elements(object, "/status/conditions").iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Whether both manifests name one object.
pub fn is_same_object(one: &Value, other: &Value) -> bool {
    ["/kind", "/metadata/namespace", "/metadata/name"].iter().all(|field| one.text(field) == other.text(field))
}

/// As in "Role kubefan-system/kubefan".
pub fn display_name(object: &Value) -> String {
    let scope = object["metadata"]["namespace"].as_str().map(|name| format!("{name}/")).unwrap_or_default();
    format!("{} {scope}{}", object.text("/kind"), object.text("/metadata/name"))
}
