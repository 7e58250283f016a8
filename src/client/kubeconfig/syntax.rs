//! Between a file's bytes and a document, with errors that never quote it.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options, SerializerOptions};

use super::KubeconfigError;

/// Reads the first YAML or JSON document, if there is one. `origin` names the file in errors.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], origin: &str) -> Result<Option<T>, KubeconfigError> {
    let text = decode(bytes).map_err(|(line, cause)| KubeconfigError::at(origin, line, cause))?;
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

/// UTF-8, or UTF-16 behind a byte order mark, which is what PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> Result<String, (u64, &'static str)> {
    let (body, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, body @ ..] => (body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => (body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] | body => return decode_utf8(body),
    };
    let (units, odd_byte) = body.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(units.iter().copied().map(unit)) {
        text.push(character.map_err(|_| (last_line(text.as_bytes()), "the text is not valid UTF-16"))?);
    }
    match odd_byte {
        [] => Ok(text),
        _ => Err((last_line(text.as_bytes()), "the UTF-16 text ends in the middle of a character")),
    }
}

fn decode_utf8(bytes: &[u8]) -> Result<String, (u64, &'static str)> {
    if let Some(at) = memchr::memchr(0, bytes) {
        return Err((last_line(&bytes[..at]), "the text has a NUL byte; save the file as UTF-8"));
    }
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.to_owned()),
        Err(error) => Err((last_line(&bytes[..error.valid_up_to()]), "the text is not UTF-8; save the file as UTF-8")),
    }
}

fn last_line(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64 + 1
}

/// Only the parts of an error that cannot come from the file.
fn describe(error: &Error) -> String {
    match error {
        Error::ExternalMessage { msg, .. } => format!("invalid YAML: {msg}"),
        Error::Unexpected { expected, .. } => format!("expected {}", plain_words(expected)),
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

fn plain_words(event: &str) -> &str {
    match event {
        "mapping start" => "a mapping of keys to values",
        "sequence start" => "a list",
        "string scalar" => "a string",
        other => other,
    }
}
