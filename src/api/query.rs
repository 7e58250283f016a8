//! A query string, in its order and with its repeated keys.

use std::fmt;

use super::error::RequestError;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(raw: &str) -> Self {
        Self(form_urlencoded::parse(raw.as_bytes()).into_owned().collect())
    }

    /// As in Go, the first value counts and an empty one is none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.first(key).filter(|value| !value.is_empty())
    }

    /// As in kube-apiserver, any value but `false` and `0` is true, the empty one included.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.first(key).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>, RequestError> {
        let parse = |text: &str| {
            text.parse()
                .map_err(|_| RequestError::malformed(format!("{key} must be a whole number from 0 up, not {text:?}")))
        };
        self.get(key).map(parse).transpose()
    }

    /// An empty value only removes the key.
    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.0.retain(|(existing, _)| existing != key);
        let value = value.to_string();
        if !value.is_empty() {
            self.0.push((key.to_owned(), value));
        }
        self
    }

    pub fn without(self, key: &str) -> Self {
        self.with(key, "")
    }

    fn first(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(existing, _)| existing == key).map(|(_, value)| value.as_str())
    }
}

/// Writes the leading question mark too, unless the query is empty.
impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        write!(out, "?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }
}
