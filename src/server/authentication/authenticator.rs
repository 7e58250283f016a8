//! Finds out who is calling.

use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{HeaderMap, HeaderValue, header};
use percent_encoding::percent_decode_str;
use rustls::DistinguishedName;

use super::client_ca::{ClientCa, Peer};
use crate::api::user::UserInfo;
use crate::client::Sensitive;
use crate::server::error::ServerError;
use crate::server::hub_reviews::HubReviews;
use crate::server::oidc::{OidcAuthenticator, OidcError};

const TOKEN_PROTOCOL: &[u8] = b"base64url.bearer.authorization.k8s.io.";

/// How a user was authenticated.
#[derive(Clone, Copy, PartialEq)]
pub enum AuthenticationMethod {
    /// By the hub, which passed the identity on.
    FrontProxy,
    Certificate,
    Token,
}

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
    pub async fn authenticate(
        &self,
        peer: &Peer,
        headers: &mut HeaderMap,
    ) -> Result<(Arc<UserInfo>, AuthenticationMethod), ServerError> {
        let authorization = headers.remove(header::AUTHORIZATION);
        let protocol_token = take_protocol_token(headers)?;
        let token = authorization.as_ref().and_then(bearer_token).or(protocol_token.as_deref());
        let by_token = |user| (user, AuthenticationMethod::Token);
        let authenticated = match self {
            Self::Token(expected) => token
                .filter(|token| verify_slices_are_equal(token.as_bytes(), expected.expose().as_bytes()).is_ok())
                .map(|_| by_token(Arc::new(UserInfo::authenticated("local".to_owned(), Vec::new())))),
            Self::Hub { client_ca, oidc, reviews } => {
                match (certificate_user(&client_ca.load_full(), peer, headers), token) {
                    (None, Some(token)) => token_user(token, oidc.as_deref(), reviews).await?.map(by_token),
                    (authenticated, _) => authenticated,
                }
            }
        };

        let authenticated = authenticated.ok_or_else(|| ServerError::Unauthenticated("Unauthorized".to_owned()))?;
        // Ignoring these would answer for the real caller. The hub handles them itself, and never passes them on.
        if headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
            return Err(ServerError::Impersonation);
        }
        Ok(authenticated)
    }
}

/// A browser cannot set Authorization on a WebSocket, and offers its token as a subprotocol instead.
fn take_protocol_token(headers: &mut HeaderMap) -> Result<Option<String>, ServerError> {
    let offered = headers
        .get_all(header::SEC_WEBSOCKET_PROTOCOL)
        .iter()
        .flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    let (tokens, others): (Vec<_>, Vec<_>) =
        offered.map(<[u8]>::trim_ascii).partition(|it| it.starts_with(TOKEN_PROTOCOL));
    let refuse = |problem: &str| Err(ServerError::Unauthenticated(format!("the WebSocket subprotocols {problem}")));
    let token = match (tokens.as_slice(), others.is_empty()) {
        ([], _) => return Ok(None),
        ([_], true) => return refuse("need one besides the token's, such as base64.binary.k8s.io"),
        ([token], false) => URL_SAFE_NO_PAD.decode(&token[TOKEN_PROTOCOL.len()..]),
        _ => return refuse("hold more than one token"),
    };

    let (Some(token), Ok(others)) =
        (token.ok().and_then(|token| String::from_utf8(token).ok()), HeaderValue::from_bytes(&others.join(&b',')))
    else {
        return refuse("hold a token that is not text in base64url with no padding");
    };
    headers.insert(header::SEC_WEBSOCKET_PROTOCOL, others);
    Ok(Some(token))
}

fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn certificate_user(
    client_ca: &Arc<ClientCa>,
    peer: &Peer,
    headers: &HeaderMap,
) -> Option<(Arc<UserInfo>, AuthenticationMethod)> {
    let verified = peer.verified(client_ca)?;
    let forwarded = verified.is_front_proxy.then(|| request_header_user(client_ca, headers)).flatten();
    forwarded
        .map(|user| (Arc::new(user), AuthenticationMethod::FrontProxy))
        .or_else(|| Some((verified.user.clone()?, AuthenticationMethod::Certificate)))
}

fn request_header_user(client_ca: &ClientCa, headers: &HeaderMap) -> Option<UserInfo> {
    let text = |value: &HeaderValue| String::from_utf8(value.as_bytes().to_vec()).ok().filter(|text| !text.is_empty());
    let values = |names: &[String]| -> Vec<String> {
        names.iter().flat_map(|name| headers.get_all(name)).filter_map(text).collect()
    };

    let name = values(&client_ca.user_headers).into_iter().next()?;
    let groups = values(&client_ca.group_headers);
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

async fn token_user(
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_among_the_subprotocols_is_taken_out_of_them() {
        let offered = "base64url.bearer.authorization.k8s.io.c2VjcmV0, v5.channel.k8s.io";
        let mut headers = HeaderMap::from_iter([(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(offered))]);
        assert_eq!(take_protocol_token(&mut headers).unwrap().as_deref(), Some("secret"));
        assert_eq!(headers.values().collect::<Vec<_>>(), ["v5.channel.k8s.io"]);
    }
}
