//! Parses and writes YAML, with errors that never quote the file.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options, SerializerOptions};

use super::error::KubeconfigError;

const UNDECODABLE: &str = "the text is not valid UTF-8 or UTF-16; save the file as UTF-8";

/// Reads the first YAML or JSON document, if there is one. `origin` names the file in errors.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], origin: &str) -> Result<Option<T>, KubeconfigError> {
    // serde-saphyr's reader decodes with this library too, but replaces bad bytes silently, which could alter a token.
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    if has_bad_bytes {
        let line = text.split('\n').take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(KubeconfigError::at(origin, line as u64, UNDECODABLE));
    }

    let mut options = Options::default();
    options.with_snippet = false;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.bom_inside_document_as_content = true;
    let mut reader = text.as_bytes();
    let first = serde_saphyr::read_with_options::<_, T>(&mut reader, options).next();
    first.transpose().map_err(|error| {
        let cause = describe(error.without_snippet());
        KubeconfigError::Invalid(match error.location() {
            Some(at) => format!("{origin}, line {}, column {}: {cause}", at.line(), at.column()),
            None => format!("{origin}: {cause}"),
        })
    })
}

pub(super) fn to_yaml(document: &Value) -> Result<String, KubeconfigError> {
    let mut options = SerializerOptions::default();
    options.compact_list_indent = true;
    options.prefer_block_scalars = false;
    serde_saphyr::to_string_with_options(document, options)
        .map_err(|_| KubeconfigError::Invalid("the kubeconfig cannot be written as YAML".to_owned()))
}

/// Uses only the parts of an error that cannot come from the file.
fn describe(error: &Error) -> String {
    match error {
        Error::ExternalMessage { msg, .. } => format!("invalid YAML: {msg}"),
        Error::Unexpected { expected, .. } => format!("expected {}", describe_event(expected)),
        Error::InvalidScalar { ty, .. } => format!("expected a {ty}"),
        Error::SerdeInvalidType { expected, .. } | Error::SerdeInvalidValue { expected, .. } => {
            format!("expected {expected}")
        }
        Error::SerdeMissingField { field, .. } => format!("the key {field} is missing"),
        Error::SerdeUnknownField { expected, .. } => format!("this key is none of {}", expected.join(", ")),
        Error::AliasError { error, .. } => describe(error.without_snippet()),
        Error::UnknownAnchor { .. } => "an alias names no anchor".to_owned(),
        Error::Eof { .. } => "the file ends too soon".to_owned(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => "the document is too large or deep".to_owned(),
        _ => "this value is not of the type that belongs here".to_owned(),
    }
}

fn describe_event(event: &str) -> &str {
    match event {
        "mapping start" => "a mapping of keys to values",
        "sequence start" => "a list",
        "string scalar" => "a string",
        other => other,
    }
}
