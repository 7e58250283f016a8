//! The responses that kubefan makes itself.

use axum::body::Body;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::{HeaderValue, Response, header};
use serde_json::Value;

use super::error::ServerError;
use crate::api::accept::JSON;
use crate::fleet::FleetError;

pub type ServerResult = Result<Response<Body>, ServerError>;

/// An extension of a response, for the audit line and the metrics.
#[derive(Clone, Default)]
pub struct ConsultedMembers {
    pub answered: Vec<String>,
    pub missing: Vec<String>,
}

impl ConsultedMembers {
    /// For a request that was passed on to this member alone.
    pub fn of_one(name: &str, outcome: &ServerResult) -> Self {
        let mut consulted = Self::default();
        match outcome {
            Ok(_) | Err(ServerError::Fleet(_)) => consulted.answered.push(name.to_owned()),
            Err(ServerError::Member(error)) if error.is_member_fault() => consulted.missing.push(name.to_owned()),
            Err(_) => {}
        }
        consulted
    }
}

/// Marks a body that kubefan put together, and may therefore compress.
#[derive(Clone, Copy)]
pub struct Compressible;

/// Marks a watch that ends when the server stops, after a last bookmark.
#[derive(Clone, Copy)]
pub struct EndsByItself;

pub fn bytes(content_type: &str, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    if let Ok(content_type) = HeaderValue::try_from(content_type) {
        response.headers_mut().insert(header::CONTENT_TYPE, content_type);
    }
    response
}

pub fn json(document: &Value) -> Response<Body> {
    bytes(JSON, format!("{document}\n"))
}

/// An error in the stream aborts the response.
pub fn json_stream(chunks: impl Stream<Item = Result<Bytes, FleetError>> + Send + 'static) -> Response<Body> {
    bytes(JSON, Body::from_stream(chunks))
}

/// An error in the stream becomes an ERROR event, which is where every client looks for it.
pub fn watch(events: impl Stream<Item = Result<Bytes, FleetError>> + Send + 'static) -> Response<Body> {
    let error_event =
        |error| format!("{{\"type\":\"ERROR\",\"object\":{}}}\n", ServerError::Fleet(error).to_status().to_json());
    json_stream(events.map(move |chunk| Ok(chunk.unwrap_or_else(|error| error_event(error).into()))))
}

pub fn compressible(mut response: Response<Body>) -> Response<Body> {
    response.extensions_mut().insert(Compressible);
    response
}

pub fn ending_by_itself(mut response: Response<Body>) -> Response<Body> {
    response.extensions_mut().insert(EndsByItself);
    response
}

pub fn error(error: ServerError) -> Response<Body> {
    let status = error.to_status();
    let mut response = json(&status.to_json());
    *response.status_mut() = status.code;
    if let Some(seconds) = status.retry_after_seconds().or((status.code == 429).then_some(1)) {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }

    // kubectl does not show the message of an error in discovery, where this one usually comes first.
    if matches!(error, ServerError::Impersonation) {
        warn(&mut response, &status.message);
    }
    response.extensions_mut().insert(status);
    response
}

/// kubectl prints a warning only if it has the code 299 and quoted text.
pub fn warn(response: &mut Response<Body>, text: &str) {
    let printable = text.chars().take(400).map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' });
    let escaped = printable.collect::<String>().replace('\\', "\\\\").replace('"', "\\\"");
    if let Ok(value) = HeaderValue::try_from(format!("299 - \"{escaped}\"")) {
        response.headers_mut().append(header::WARNING, value);
    }
}
