//! Finds out who is calling.

use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use percent_encoding::percent_decode_str;
use rustls::DistinguishedName;

use super::{Peer, Reviews, Trust};
use crate::api::status::Status;
use crate::client::Sensitive;
use crate::members::Caller;
use crate::server::oidc::{Oidc, OidcError};

pub enum Authenticator {
    Hub {
        trust: Arc<ArcSwap<Trust>>,
        oidc: Option<Box<Oidc>>,
        reviews: Arc<Reviews>,
    },
    /// Whoever has the token is the one user.
    Token(Sensitive),
}

impl Authenticator {
    /// `None` if no client certificate is of use.
    pub fn certificate_issuers(&self) -> Option<Vec<DistinguishedName>> {
        match self {
            Self::Hub { trust, .. } => Some(trust.load().subjects()),
            Self::Token(_) => None,
        }
    }

    /// Takes the credential out of the headers, so that nothing later can leak it.
    pub async fn authenticate(&self, peer: &Peer, headers: &mut HeaderMap) -> Result<Arc<Caller>, Status> {
        let authorization = headers.remove(header::AUTHORIZATION);
        let token = authorization.as_ref().and_then(bearer_token);
        let caller = match self {
            Self::Token(expected) => token
                .filter(|token| verify_slices_are_equal(token.as_bytes(), expected.expose().as_bytes()).is_ok())
                .map(|_| Arc::new(Caller::authenticated("local".to_owned(), Vec::new()))),
            Self::Hub { trust, oidc, reviews } => match (by_certificate(&trust.load_full(), peer, headers), token) {
                (None, Some(token)) => by_token(token, oidc.as_deref(), reviews).await?,
                (caller, _) => caller,
            },
        };
        caller.ok_or_else(|| Status::new(StatusCode::UNAUTHORIZED, "Unauthorized"))
    }
}

fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn by_certificate(trust: &Arc<Trust>, peer: &Peer, headers: &HeaderMap) -> Option<Arc<Caller>> {
    let verdict = peer.verdict(trust)?;
    let forwarded = verdict.is_front_proxy.then(|| forwarded_caller(trust, headers)).flatten();
    forwarded.map(Arc::new).or_else(|| verdict.user.clone())
}

fn forwarded_caller(trust: &Trust, headers: &HeaderMap) -> Option<Caller> {
    let text = |value: &HeaderValue| String::from_utf8(value.as_bytes().to_vec()).ok().filter(|text| !text.is_empty());
    let values = |names: &[String]| -> Vec<String> {
        names.iter().flat_map(|name| headers.get_all(name)).filter_map(text).collect()
    };
    let (name, groups) = (values(&trust.user_headers).into_iter().next()?, values(&trust.group_headers));
    let is_anonymous = name == "system:anonymous" || groups.iter().any(|group| group == "system:unauthenticated");
    let mut caller =
        if is_anonymous { Caller { name, groups, ..Caller::default() } } else { Caller::authenticated(name, groups) };
    caller.uid = values(&trust.uid_headers).into_iter().next().unwrap_or_default();
    for (name, value) in headers {
        if let Some(key) = trust.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix)) {
            caller
                .extra
                .entry(percent_decode_str(key).decode_utf8_lossy().into_owned())
                .or_default()
                .extend(text(value));
        }
    }
    Some(caller)
}

async fn by_token(token: &str, oidc: Option<&Oidc>, reviews: &Reviews) -> Result<Option<Arc<Caller>>, Status> {
    let refusal = match oidc {
        None => None,
        Some(oidc) => match oidc.authenticate(token).await {
            Ok(Some(user)) => return Ok(Some(Arc::new(Caller::authenticated(user.name, user.groups)))),
            outcome => outcome.err(),
        },
    };
    // The hub may trust the same issuer for another audience.
    match (reviews.token(token).await, refusal) {
        (Ok(None) | Err(_), Some(error @ OidcError::Rejected(_))) => {
            Err(Status::new(StatusCode::UNAUTHORIZED, error.to_string()))
        }
        (Ok(None), Some(error)) => {
            tracing::warn!(%error, "cannot check a token");
            Err(Status::unavailable("the keys of the OIDC issuer cannot be fetched"))
        }
        (outcome, _) => outcome,
    }
}
