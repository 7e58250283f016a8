//! Authenticates the page. The server uses its owner's credentials, so other users of this machine must be kept out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::State;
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

    pub fn is_token(&self, given: &[u8]) -> bool {
        is_secret(given, &self.token)
    }
}

fn is_secret(given: &[u8], secret: &Sensitive) -> bool {
    verify_slices_are_equal(given, secret.expose().as_bytes()).is_ok()
}

pub async fn redeem_ticket(
    State(authenticator): State<Arc<Authenticator>>,
    headers: HeaderMap,
) -> Result<String, WebError> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    let is_ticket = is_secret(given.unwrap_or_default(), &authenticator.ticket);
    if !is_ticket || authenticator.ticket_is_used.swap(true, Ordering::Relaxed) {
        return Err(WebError::Unauthenticated);
    }
    Ok(authenticator.token.expose().to_owned())
}
