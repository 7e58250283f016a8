//! Typed access to the fields of unvalidated objects. A missing field reads as empty; a wrong type is an error.

use jiff::Timestamp;
use serde_json::Value;

use crate::api::names;

/// An object that cannot be parsed is replaced by its metadata, with the parse error under this key.
pub const UNREADABLE: &str = "kubefan.io/unreadable";

#[derive(Debug, thiserror::Error)]
#[error("{field} is not {expected}")]
pub struct FieldError {
    field: String,
    expected: &'static str,
}

impl FieldError {
    pub fn new(pointer: &str, expected: &'static str) -> Self {
        Self { field: pointer.trim_start_matches('/').replace('/', "."), expected }
    }
}

pub trait Fields {
    fn count(&self, pointer: &str) -> Result<Option<u64>, FieldError>;
    fn boolean(&self, pointer: &str) -> Result<bool, FieldError>;
    fn string(&self, pointer: &str) -> Result<&str, FieldError>;
    fn list(&self, pointer: &str) -> Result<&[Value], FieldError>;
    /// Like `string`, but a wrong type also reads as empty.
    fn text(&self, pointer: &str) -> &str {
        self.string(pointer).unwrap_or_default()
    }
    fn time(&self, pointer: &str) -> Result<Option<Timestamp>, FieldError> {
        match self.string(pointer)? {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(|_| FieldError::new(pointer, "a time")),
        }
    }
    /// The entry of `status.conditions` with this type, or null.
    fn condition(&self, name: &str) -> Result<&Value, FieldError> {
        let conditions = self.list("/status/conditions")?;
        Ok(conditions.iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null))
    }
    /// The member that an object of the fleet view comes from.
    fn cluster(&self) -> &str;
    /// The object's name on that member.
    fn real_name(&self) -> &str;
    /// A copy with that name, which is the one that queries see.
    fn with_real_name(&self) -> Value;
}

impl Fields for Value {
    fn count(&self, pointer: &str) -> Result<Option<u64>, FieldError> {
        read(self, pointer, "a count", Value::as_u64)
    }

    fn boolean(&self, pointer: &str) -> Result<bool, FieldError> {
        read(self, pointer, "true or false", Value::as_bool).map(Option::unwrap_or_default)
    }

    fn string(&self, pointer: &str) -> Result<&str, FieldError> {
        read(self, pointer, "a string", Value::as_str).map(Option::unwrap_or_default)
    }

    fn list(&self, pointer: &str) -> Result<&[Value], FieldError> {
        Ok(read(self, pointer, "a list", Value::as_array)?.map_or(&[], Vec::as_slice))
    }

    fn cluster(&self) -> &str {
        self["metadata"]["labels"][names::CLUSTER_LABEL].as_str().unwrap_or_default()
    }

    fn real_name(&self) -> &str {
        self["metadata"]["annotations"][names::NAME_ANNOTATION].as_str().unwrap_or_else(|| self.text("/metadata/name"))
    }

    fn with_real_name(&self) -> Value {
        let mut copy = self.clone();
        if let Some(name) = copy.pointer_mut("/metadata/name") {
            *name = self.real_name().into();
        }
        copy
    }
}

fn read<'a, T>(
    object: &'a Value,
    pointer: &str,
    expected: &'static str,
    convert: fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, FieldError> {
    let mut value = object;
    let mut walked = 0;
    for key in pointer.split('/').skip(1) {
        match value {
            Value::Object(_) | Value::Null => value = &value[key],
            _ => return Err(FieldError::new(&pointer[..walked], "an object")),
        }
        walked += 1 + key.len();
    }

    match value {
        Value::Null => Ok(None),
        value => convert(value).map(Some).ok_or_else(|| FieldError::new(pointer, expected)),
    }
}
