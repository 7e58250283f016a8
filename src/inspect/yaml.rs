//! YAML that kubectl reads back as the same object. kubectl's parser is of YAML 1.1, and refuses some blocks that the
//! library would write, so every string that is not plainly safe is quoted.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, LitStr};

use super::error::ReadError;

/// The library folds longer ones.
const MAX_PLAIN_BYTES: usize = 80;

pub(super) fn of(object: &Value) -> Result<String, ReadError> {
    serde_saphyr::to_string(&Node(object)).map_err(|error| ReadError::Yaml(error.to_string()))
}

struct Node<'a>(&'a Value);

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => output.collect_map(fields.iter().map(|(key, value)| (key, Node(value)))),
            Value::Array(elements) => output.collect_seq(elements.iter().map(Node)),
            Value::String(text) if is_safe_block(text) => LitStr(text).serialize(output),
            Value::String(text) if !is_safe_unquoted(text) => DoubleQuoted(text).serialize(output),
            other => other.serialize(output),
        }
    }
}

/// The library quotes those of them that would read as another value, such as `yes` and `a: b`.
fn is_safe_unquoted(text: &str) -> bool {
    text.len() <= MAX_PLAIN_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
}

fn is_safe_block(text: &str) -> bool {
    let is_visible = |it: char| it == ' ' || it.is_ascii_graphic() || it.is_alphanumeric();
    text.trim_end().contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
        && text.chars().all(|it| it == '\n' || it == '\t' || is_visible(it))
}
