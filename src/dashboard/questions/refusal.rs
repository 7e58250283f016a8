//! Tells apart the ways in which a server refuses a query. They have the same codes, so only the message can.

use super::error::ReadError;

/// How kube-apiserver, and a kubefan with no queries, refuse a term.
const OF_FIELD: [&str; 4] = ["field label", "not a known field selector", "invalid selector", "invalid field selector"];
/// How a kubefan with queries does. The term follows.
const OF_TERM: &str = "invalid field selector term `";
const OF_STRICT_FLEET: &str = "a strict request needs every cluster";

/// For the error of a request with a field selector. `is_fleet` is false for a per-cluster URL.
pub(super) fn explain(error: ReadError, is_fleet: bool) -> ReadError {
    // The code is not looked at: it is 503 if one member is down while the others refuse.
    let message = error.to_string();
    if is_of_term(&error) || !OF_FIELD.iter().any(|refusal| message.contains(refusal)) {
        error
    } else if is_fleet {
        ReadError::NoQueries(message)
    } else {
        ReadError::InvalidSelector(format!("{message} (a member's context has no queries: use a fleet's)"))
    }
}

pub(super) fn is_of_term(error: &ReadError) -> bool {
    error.to_string().contains(OF_TERM)
}

/// Whether the type has no pod template, so that none of its objects can have an image.
pub(super) fn is_of_image(error: &ReadError) -> bool {
    error.to_string().contains(&format!("{OF_TERM}image=~"))
}

/// Whether the answers about other types must not be shown either.
pub(super) fn is_of_whole_request(error: &ReadError) -> bool {
    matches!(error, ReadError::NoQueries(_)) || error.to_string().contains(OF_STRICT_FLEET)
}
