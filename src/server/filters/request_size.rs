//! How large a request's URL and headers may be.

use http::request::Parts;

use crate::server::error::LimitError;

/// Twice the longest continue token, and within the 64 KiB that hyper reads.
const MAX_URL_BYTES: usize = 60 << 10;
const MAX_HEADER_BYTES: usize = 256 << 10;
/// What a connection reads of a request's head. Past this the refusal is the protocol's own, with no `Status`.
pub const MAX_HEAD_BYTES: usize = 512 << 10;
/// The hub sends a header for each of a caller's groups.
pub const MAX_HEADERS: usize = 2000;

/// Returns the size of the URL and the headers together.
pub fn check(head: &Parts) -> Result<usize, LimitError> {
    let url_bytes = head.uri.path_and_query().map_or(0, |url| url.as_str().len());
    if url_bytes > MAX_URL_BYTES {
        return Err(LimitError::UrlTooLong(MAX_URL_BYTES));
    }
    let header_bytes: usize = head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if header_bytes > MAX_HEADER_BYTES {
        return Err(LimitError::HeadersTooLarge(MAX_HEADER_BYTES));
    }
    Ok(url_bytes + header_bytes)
}
