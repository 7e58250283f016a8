//! Keeps other web sites out: rejects cross-origin requests, and sets the browser's security headers.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{HOST, ORIGIN};
use http::{HeaderMap, HeaderValue};

use super::error::WebError;

/// With Trusted Types, the browser refuses to turn any string into markup. The one policy only gives the worker's URL.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker";

const SECURITY_HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// Any other Host means DNS rebinding. Any port is accepted, since port forwarding may change it.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let origin = format!("http://{host}");
    ["127.0.0.1", "localhost"].contains(&name) && headers.get_all(ORIGIN).iter().all(|given| *given == origin)
}

pub async fn enforce(request: Request, next: Next) -> Response {
    let mut response =
        if is_same_origin(request.headers()) { next.run(request).await } else { WebError::CrossOrigin.into_response() };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
