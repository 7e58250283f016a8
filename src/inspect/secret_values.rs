//! Keeps the values of Secrets from a client that must never show one.
//!
//! Annotations count as values, since tools such as `kubectl apply` copy the whole Secret into one.

use serde_json::Value;

use super::client::Client;
use super::error::ReadError;
use super::resource_type::ResourceType;
use crate::query::json_path::{self, Step};
use crate::query::{self, Key};

const HIDDEN: &str = "(hidden)";
const MAPS_WITH_VALUES: [&str; 3] = ["/data", "/stringData", "/metadata/annotations"];
const OPEN_FIELDS: [&str; 2] = ["type", "immutable"];
const OPEN_METADATA: [&str; 9] = [
    "creationTimestamp",
    "deletionTimestamp",
    "finalizers",
    "labels",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "uid",
];

fn must_hide(client: &Client, resource: &ResourceType) -> bool {
    client.hides_secret_values && resource.name() == "secrets"
}

pub(super) fn hide(client: &Client, resource: &ResourceType, object: &mut Value) {
    for pointer in MAPS_WITH_VALUES.into_iter().filter(|_| must_hide(client, resource)) {
        match object.pointer_mut(pointer) {
            Some(Value::Object(entries)) => entries.values_mut().for_each(|value| *value = HIDDEN.into()),
            Some(other) => *other = HIDDEN.into(),
            None => {}
        }
    }
}

/// Refuses a key that could read a value. Even a filter tells it, one character at a time.
pub(super) fn check_selector(client: &Client, resource: &ResourceType, fields: &str) -> Result<(), ReadError> {
    if !must_hide(client, resource) {
        return Ok(());
    }
    let parsed = query::parse(fields, &resource.resource_path(), false);
    let parsed = parsed.map_err(|error| ReadError::InvalidSelector(error.to_string()))?;

    let is_refused = |key: &&Key| !key.paths().all(is_open);
    let of_keys = parsed.query.keys().map(|(key, _)| key).filter(is_refused).map(|key| &key.text);
    let plain_fields = parsed.fields.0.iter().map(|term| &term.field);
    let of_plain_terms = plain_fields.filter(|field| !json_path::parse(field).is_ok_and(|path| is_open(&path)));
    match of_keys.chain(of_plain_terms).next() {
        None => Ok(()),
        Some(key) => Err(ReadError::InvalidSelector(format!(
            "`{key}` could read a Secret's values, which are never shown: ask for its name, type, labels, owners or age"
        ))),
    }
}

fn is_open(path: &[Step]) -> bool {
    let is_one_of = |step: &Step, names: &[&str]| step.field_name().is_some_and(|name| names.contains(&name));
    match path {
        [Step::OrZero { fields, .. }] => is_open(fields),
        [first, second, ..] if is_one_of(first, &["metadata"]) => is_one_of(second, &OPEN_METADATA),
        [first, ..] => is_one_of(first, &OPEN_FIELDS),
        [] => false,
    }
}
