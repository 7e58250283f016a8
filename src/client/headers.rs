//! The Authorization and Impersonate-* headers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::endpoint::{Impersonation, Sensitive};
use super::error::TransportError;

/// The bytes that are percent-encoded in the name of an `Impersonate-Extra-` header.
pub const ESCAPED_IN_EXTRA_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

fn sensitive_header(text: String) -> Result<HeaderValue, TransportError> {
    let mut header = HeaderValue::try_from(text)
        .map_err(|_| TransportError::bad_credential("the token has a line break or a control character inside it"))?;
    header.set_sensitive(true);
    Ok(header)
}

pub(super) fn bearer_header(token: &str) -> Result<HeaderValue, TransportError> {
    sensitive_header(format!("Bearer {}", token.trim()))
}

pub(super) fn basic_header(user: &str, password: &Sensitive) -> Result<HeaderValue, TransportError> {
    sensitive_header(format!("Basic {}", STANDARD.encode(format!("{user}:{}", password.expose()))))
}

pub(super) fn impersonation_headers(impersonation: &Impersonation) -> Result<HeaderMap, TransportError> {
    let extra = impersonation.extra.iter().flat_map(|(key, values)| {
        values.iter().map(|value| (format!("extra-{}", utf8_percent_encode(key, ESCAPED_IN_EXTRA_KEY)), value))
    });
    let fields = std::iter::once(("user".to_owned(), &impersonation.user))
        .chain(impersonation.uid.iter().map(|uid| ("uid".to_owned(), uid)))
        .chain(impersonation.groups.iter().map(|group| ("group".to_owned(), group)))
        .chain(extra);
    let mut headers = HeaderMap::new();

    for (field, value) in fields {
        let added = HeaderName::try_from(format!("impersonate-{field}"))
            .ok()
            .zip(HeaderValue::try_from(value).ok())
            .and_then(|(name, value)| headers.try_append(name, value).ok());
        added.ok_or_else(|| {
            TransportError::bad_credential(format!("the {field} to impersonate does not fit in a header"))
        })?;
    }
    Ok(headers)
}
