//! A field of a status may describe one part of the object, or a list of them.

use serde_json::Value;

pub fn parts_of(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
