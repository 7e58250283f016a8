//! Reading objects that nobody has validated. A missing field is nothing; one of the wrong type is an error.

use serde_json::Value;

use crate::api::names;

/// The key under which the stand-in for an object that could not be parsed holds the cause.
pub const UNREADABLE: &str = "kubefan.io/unreadable";

#[derive(Debug, thiserror::Error)]
#[error("{field} is not {expected}")]
pub struct Malformed {
    field: String,
    expected: &'static str,
}

impl Malformed {
    pub fn new(pointer: &str, expected: &'static str) -> Self {
        Self { field: pointer.trim_start_matches('/').replace('/', "."), expected }
    }
}

pub trait Fields {
    fn count(&self, pointer: &str) -> Result<Option<u64>, Malformed>;
    fn flag(&self, pointer: &str) -> Result<bool, Malformed>;
    fn word(&self, pointer: &str) -> Result<&str, Malformed>;
    fn list(&self, pointer: &str) -> Result<&[Value], Malformed>;
    /// For text that decides nothing, where a wrong type may pass for a missing field.
    fn text(&self, pointer: &str) -> &str {
        self.word(pointer).unwrap_or_default()
    }
    /// The entry of `status.conditions` with this type, or null.
    fn condition(&self, name: &str) -> Result<&Value, Malformed> {
        let conditions = self.list("/status/conditions")?;
        Ok(conditions.iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null))
    }
    /// The member that an object of the fleet view comes from.
    fn cluster(&self) -> &str;
    /// The object's name on that member.
    fn real_name(&self) -> &str;
}

impl Fields for Value {
    fn count(&self, pointer: &str) -> Result<Option<u64>, Malformed> {
        read(self, pointer, "a count", Value::as_u64)
    }

    fn flag(&self, pointer: &str) -> Result<bool, Malformed> {
        read(self, pointer, "true or false", Value::as_bool).map(Option::unwrap_or_default)
    }

    fn word(&self, pointer: &str) -> Result<&str, Malformed> {
        read(self, pointer, "a string", Value::as_str).map(Option::unwrap_or_default)
    }

    fn list(&self, pointer: &str) -> Result<&[Value], Malformed> {
        Ok(read(self, pointer, "a list", Value::as_array)?.map_or(&[], Vec::as_slice))
    }

    fn cluster(&self) -> &str {
        self["metadata"]["labels"][names::CLUSTER_LABEL].as_str().unwrap_or_default()
    }

    fn real_name(&self) -> &str {
        self["metadata"]["annotations"][names::NAME_ANNOTATION].as_str().unwrap_or_else(|| self.text("/metadata/name"))
    }
}

fn read<'a, T>(
    object: &'a Value,
    pointer: &str,
    expected: &'static str,
    convert: fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, Malformed> {
    let (mut value, mut walked) = (object, 0);
    for key in pointer.split('/').skip(1) {
        match value {
            Value::Object(_) | Value::Null => value = &value[key],
            _ => return Err(Malformed::new(&pointer[..walked], "an object")),
        }
        walked += 1 + key.len();
    }
    match value {
        Value::Null => Ok(None),
        value => convert(value).map(Some).ok_or_else(|| Malformed::new(pointer, expected)),
    }
}
