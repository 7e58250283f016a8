//! The few shapes of response that kubefan makes itself.

use axum::body::Body;
use bytes::Bytes;
use futures::Stream;
use http::{HeaderValue, Response, header};
use serde_json::Value;

use super::accept::JSON;
use super::status::Status;

pub type Reply = Result<Response<Body>, Status>;

/// Travels with a response, for the audit line and the metrics.
#[derive(Clone, Default)]
pub struct Consulted {
    pub answered: Vec<String>,
    pub missing: Vec<String>,
}

/// Marks a body that kubefan put together, and may therefore compress.
#[derive(Clone, Copy)]
pub struct Compressible;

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
pub fn json_stream(chunks: impl Stream<Item = Result<Bytes, Status>> + Send + 'static) -> Response<Body> {
    bytes(JSON, Body::from_stream(chunks))
}

pub fn error(status: Status) -> Response<Body> {
    let mut response = json(&status.to_json());
    *response.status_mut() = status.code;
    if let Some(seconds) = status.retry_after_seconds().or((status.code == 429).then_some(1)) {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    response.extensions_mut().insert(status);
    response
}

/// A watch that cannot go on says so in its stream, where every client looks for it.
pub fn error_event(status: &Status) -> String {
    format!("{{\"type\":\"ERROR\",\"object\":{}}}\n", status.to_json())
}

/// kubectl prints a warning only if it has the code 299 and quoted text.
pub fn warn(response: &mut Response<Body>, text: &str) {
    let printable = text.chars().take(400).map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' });
    let escaped = printable.collect::<String>().replace('\\', "\\\\").replace('"', "\\\"");
    if let Ok(value) = HeaderValue::try_from(format!("299 - \"{escaped}\"")) {
        response.headers_mut().append(header::WARNING, value);
    }
}
