//! Finds out who is calling.

use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::{HeaderMap, HeaderValue, header};
use percent_encoding::percent_decode_str;
use rustls::DistinguishedName;

use super::client_ca::{ClientCa, Peer};
use crate::api::user::UserInfo;
use crate::client::Sensitive;
use crate::server::error::ServerError;
use crate::server::hub_reviews::HubReviews;
use crate::server::oidc::{OidcAuthenticator, OidcError};

pub enum Authenticator {
    Hub {
        client_ca: Arc<ArcSwap<ClientCa>>,
        oidc: Option<Box<OidcAuthenticator>>,
        reviews: Arc<HubReviews>,
    },
    /// Whoever has the token is the one user.
    Token(Sensitive),
}

impl Authenticator {
    /// `None` if no client certificate is of use.
    pub fn certificate_issuers(&self) -> Option<Vec<DistinguishedName>> {
        match self {
            Self::Hub { client_ca, .. } => Some(client_ca.load().subjects()),
            Self::Token(_) => None,
        }
    }

    /// Takes the credential out of the headers, so that nothing later can leak it.
    pub async fn authenticate(&self, peer: &Peer, headers: &mut HeaderMap) -> Result<Arc<UserInfo>, ServerError> {
        let authorization = headers.remove(header::AUTHORIZATION);
        let token = authorization.as_ref().and_then(bearer_token);
        let user = match self {
            Self::Token(expected) => token
                .filter(|token| verify_slices_are_equal(token.as_bytes(), expected.expose().as_bytes()).is_ok())
                .map(|_| Arc::new(UserInfo::authenticated("local".to_owned(), Vec::new()))),
            Self::Hub { client_ca, oidc, reviews } => {
                match (by_certificate(&client_ca.load_full(), peer, headers), token) {
                    (None, Some(token)) => by_token(token, oidc.as_deref(), reviews).await?,
                    (user, _) => user,
                }
            }
        };
        user.ok_or_else(|| ServerError::Unauthenticated("Unauthorized".to_owned()))
    }
}

fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn by_certificate(client_ca: &Arc<ClientCa>, peer: &Peer, headers: &HeaderMap) -> Option<Arc<UserInfo>> {
    let verified = peer.verified(client_ca)?;
    let forwarded = verified.is_front_proxy.then(|| request_header_user(client_ca, headers)).flatten();
    forwarded.map(Arc::new).or_else(|| verified.user.clone())
}

fn request_header_user(client_ca: &ClientCa, headers: &HeaderMap) -> Option<UserInfo> {
    let text = |value: &HeaderValue| String::from_utf8(value.as_bytes().to_vec()).ok().filter(|text| !text.is_empty());
    let values = |names: &[String]| -> Vec<String> {
        names.iter().flat_map(|name| headers.get_all(name)).filter_map(text).collect()
    };
    let (name, groups) = (values(&client_ca.user_headers).into_iter().next()?, values(&client_ca.group_headers));
    let is_anonymous = name == "system:anonymous" || groups.iter().any(|group| group == "system:unauthenticated");
    let mut user = if is_anonymous {
        UserInfo { name, groups, ..UserInfo::default() }
    } else {
        UserInfo::authenticated(name, groups)
    };
    user.uid = values(&client_ca.uid_headers).into_iter().next().unwrap_or_default();
    for (name, value) in headers {
        if let Some(key) = client_ca.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix)) {
            user.extra.entry(percent_decode_str(key).decode_utf8_lossy().into_owned()).or_default().extend(text(value));
        }
    }
    Some(user)
}

async fn by_token(
    token: &str,
    oidc: Option<&OidcAuthenticator>,
    reviews: &HubReviews,
) -> Result<Option<Arc<UserInfo>>, ServerError> {
    let oidc_error = match oidc {
        None => None,
        Some(oidc) => match oidc.authenticate(token).await {
            Ok(Some(user)) => return Ok(Some(Arc::new(UserInfo::authenticated(user.name, user.groups)))),
            outcome => outcome.err(),
        },
    };
    // The hub may accept the same issuer for another audience.
    match (reviews.authenticate(token).await, oidc_error) {
        (Ok(None) | Err(_), Some(error @ OidcError::Rejected(_))) => {
            Err(ServerError::Unauthenticated(error.to_string()))
        }
        (Ok(None), Some(error)) => {
            tracing::warn!(%error, "cannot check a token");
            Err(ServerError::Unavailable("the keys of the OIDC issuer cannot be fetched"))
        }
        (outcome, _) => Ok(outcome?),
    }
}
