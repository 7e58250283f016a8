//! Keeps out other sites and other users of this machine: the server answers with its owner's rights.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, StatusCode};

use crate::client::Sensitive;
use crate::dashboard::questions::Failure;

/// With Trusted Types and no policy, the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const ON_EVERY_ANSWER: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    port: u16,
    token: Sensitive,
    /// Buys the token, once.
    ticket: Sensitive,
    ticket_is_spent: AtomicBool,
}

impl Guard {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let secret = || Sensitive::random(24);
        Ok(Self { port, token: secret()?, ticket: secret()?, ticket_is_spent: AtomicBool::new(false) })
    }

    /// A browser sends no fragment, so it appears in no request line.
    pub fn address_with_token(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token.expose())
    }

    pub fn address_with_ticket(&self) -> String {
        format!("http://127.0.0.1:{}/#ticket={}", self.port, self.ticket.expose())
    }
}

/// Any other Host is a foreign name that was pointed at loopback. The port is free, so that a tunnel may change it.
fn is_our_own(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let origin = format!("http://{host}");
    ["127.0.0.1", "localhost"].contains(&name) && headers.get_all(ORIGIN).iter().all(|given| *given == origin)
}

pub async fn confine(request: Request, next: Next) -> Response {
    let mut response = if is_our_own(request.headers()) {
        next.run(request).await
    } else {
        Failure::new(StatusCode::FORBIDDEN, "only the page itself may call this server").into_response()
    };
    for (name, value) in ON_EVERY_ANSWER {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_bearer(headers: &HeaderMap, secret: &Sensitive) -> Result<(), Failure> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    verify_slices_are_equal(given.unwrap_or_default(), secret.expose().as_bytes()).map_err(|_| not_signed_in())
}

fn not_signed_in() -> Failure {
    Failure::new(StatusCode::UNAUTHORIZED, "Open the address that kubefan ui printed. It holds this run's token.")
}

pub async fn require_token(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Result<Response, Failure> {
    check_bearer(request.headers(), &guard.token)?;
    Ok(next.run(request).await)
}

pub async fn redeem_ticket(State(guard): State<Arc<Guard>>, headers: HeaderMap) -> Result<String, Failure> {
    check_bearer(&headers, &guard.ticket)?;
    let was_spent = guard.ticket_is_spent.swap(true, Ordering::Relaxed);
    if was_spent { Err(not_signed_in()) } else { Ok(guard.token.expose().to_owned()) }
}
