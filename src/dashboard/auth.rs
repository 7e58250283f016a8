//! Authenticates the page. The server uses its owner's credentials, so other users of this machine must be kept out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::HeaderMap;
use http::header::AUTHORIZATION;

use super::error::WebError;
use crate::client::Sensitive;

pub struct Authenticator {
    port: u16,
    token: Sensitive,
    /// Can be exchanged for the token, once.
    ticket: Sensitive,
    ticket_is_used: AtomicBool,
}

impl Authenticator {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let secret = || Sensitive::random(24);
        Ok(Self { port, token: secret()?, ticket: secret()?, ticket_is_used: AtomicBool::new(false) })
    }

    /// The token is in the fragment, which a browser never sends in a request.
    pub fn address_with_token(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token.expose())
    }

    pub fn address_with_ticket(&self) -> String {
        format!("http://127.0.0.1:{}/#ticket={}", self.port, self.ticket.expose())
    }
}

fn check_bearer(headers: &HeaderMap, secret: &Sensitive) -> Result<(), WebError> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    verify_slices_are_equal(given.unwrap_or_default(), secret.expose().as_bytes())
        .map_err(|_| WebError::Unauthenticated)
}

pub async fn require_token(
    State(authenticator): State<Arc<Authenticator>>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    check_bearer(request.headers(), &authenticator.token)?;
    Ok(next.run(request).await)
}

pub async fn redeem_ticket(
    State(authenticator): State<Arc<Authenticator>>,
    headers: HeaderMap,
) -> Result<String, WebError> {
    check_bearer(&headers, &authenticator.ticket)?;
    let was_used = authenticator.ticket_is_used.swap(true, Ordering::Relaxed);
    if was_used { Err(WebError::Unauthenticated) } else { Ok(authenticator.token.expose().to_owned()) }
}
