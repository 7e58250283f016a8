//! Parses and writes YAML, with errors that never quote the file.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options, SerializerOptions};

use super::error::KubeconfigError;
use super::replacement::FirstReplacement;

const UNDECODABLE: &str = "the text is not valid UTF-8 or UTF-16; save the file as UTF-8";

/// Reads the first YAML or JSON document, if there is one. `origin` names the file in errors.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], origin: &str) -> Result<Option<T>, KubeconfigError> {
    // serde-saphyr's reader turns undecodable bytes into U+FFFD, which would silently alter a name or a credential.
    if str::from_utf8(bytes).is_err()
        && let Some(FirstReplacement(Some(line))) = first_document(bytes, origin)?
    {
        return Err(KubeconfigError::at(origin, line, UNDECODABLE));
    }
    first_document(bytes, origin)
}

fn first_document<T: DeserializeOwned>(bytes: &[u8], origin: &str) -> Result<Option<T>, KubeconfigError> {
    let mut options = Options::default();
    options.with_snippet = false;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.bom_inside_document_as_content = true;
    let mut reader = bytes;
    let first = serde_saphyr::read_with_options::<_, T>(&mut reader, options).next();
    first.transpose().map_err(|error| {
        // The reader's error for invalid UTF-8 has no location.
        if let (Error::IOError { .. }, Err(invalid)) = (error.without_snippet(), str::from_utf8(bytes)) {
            let line = memchr::memchr_iter(b'\n', &bytes[..invalid.valid_up_to()]).count() + 1;
            return KubeconfigError::at(origin, line as u64, UNDECODABLE);
        }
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
        Error::AliasError { error, .. } => describe(error.without_snippet()),
        Error::UnknownAnchor { .. } => "an alias names no anchor".to_owned(),
        Error::Eof { .. } => "the file ends too soon".to_owned(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => "the document is too large or deep".to_owned(),
        _ => "this value is not of the type that a kubeconfig has here".to_owned(),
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
