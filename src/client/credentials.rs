//! What each request shows to prove who sends it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::Instant;

use super::dial::Identity;
use super::endpoint::{Credential, Endpoint, Impersonation, Sensitive};
use super::error::{Reason, TransportError};
use super::plugin::Plugin;
use super::tls::certified_key;

const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(10);
pub const ESCAPED_IN_EXTRA_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) struct Proof {
    pub authorization: Option<HeaderValue>,
    pub identity: Identity,
}

pub(super) enum Credentials {
    Fixed(Arc<Proof>),
    TokenFile { path: PathBuf, identity: Identity, last_read: ArcSwapOption<(Arc<Proof>, Instant)> },
    Plugin(Arc<Plugin>),
}

impl Credentials {
    pub fn new(endpoint: &Endpoint) -> Result<Self, TransportError> {
        let identity = endpoint
            .client_certificate
            .as_ref()
            .map(|client| certified_key(&client.certificate_pem, client.key_pem.expose().as_bytes()))
            .transpose()
            .map_err(|problem| bad_credential(format!("the client certificate {problem}")))?;
        let authorization = match &endpoint.credential {
            Credential::None => None,
            Credential::Token(token) => Some(bearer_header(token.expose())?),
            Credential::Basic { username, password } => Some(basic_header(username, password)?),
            Credential::TokenFile(path) => {
                return Ok(Self::TokenFile { path: path.clone(), identity, last_read: ArcSwapOption::empty() });
            }
            Credential::Plugin(plugin) => return Ok(Self::Plugin(Plugin::shared(plugin))),
        };
        Ok(Self::Fixed(Arc::new(Proof { authorization, identity })))
    }

    pub async fn proof(&self) -> Result<Arc<Proof>, TransportError> {
        match self {
            Self::Fixed(proof) => Ok(proof.clone()),
            Self::Plugin(plugin) => plugin.proof().await,
            Self::TokenFile { path, identity, last_read } => {
                let last = last_read.load_full();
                if let Some((proof, _)) = last.as_deref().filter(|(_, read)| read.elapsed() < TOKEN_FILE_LIFETIME) {
                    return Ok(proof.clone());
                }
                let proof = match Box::pin(read_token(path)).await {
                    Ok(header) => Arc::new(Proof { authorization: Some(header), identity: identity.clone() }),
                    // The file may be in the middle of being replaced.
                    Err(error) => last.as_deref().map(|(proof, _)| proof.clone()).ok_or(error)?,
                };
                last_read.store(Some(Arc::new((proof.clone(), Instant::now()))));
                Ok(proof)
            }
        }
    }

    /// The server answered 401, so the next request should look for something newer.
    pub fn rejected(&self, proof: &Arc<Proof>) {
        match self {
            Self::Fixed(_) => {}
            Self::TokenFile { last_read, .. } => last_read.store(None),
            Self::Plugin(plugin) => plugin.forget(proof),
        }
    }
}

async fn read_token(path: &Path) -> Result<HeaderValue, TransportError> {
    match tokio::fs::read_to_string(path).await {
        Ok(token) if token.trim().is_empty() => Err(bad_credential(format!("{} is empty", path.display()))),
        Ok(token) => bearer_header(&token),
        Err(error) => Err(bad_credential(format!("cannot read the token in {}: {error}", path.display()))),
    }
}

fn bad_credential(message: impl AsRef<str>) -> TransportError {
    TransportError::new(Reason::BadCredential, message)
}

fn sensitive_header(text: String) -> Result<HeaderValue, TransportError> {
    let mut header = HeaderValue::try_from(text)
        .map_err(|_| bad_credential("the token has a line break or a control character inside it"))?;
    header.set_sensitive(true);
    Ok(header)
}

pub(super) fn bearer_header(token: &str) -> Result<HeaderValue, TransportError> {
    sensitive_header(format!("Bearer {}", token.trim()))
}

pub(super) fn basic_header(user: &str, password: &Sensitive) -> Result<HeaderValue, TransportError> {
    sensitive_header(format!("Basic {}", STANDARD.encode(format!("{user}:{}", password.expose()))))
}

pub(super) fn impersonation_headers(who: &Impersonation) -> Result<HeaderMap, TransportError> {
    let extra = who.extra.iter().flat_map(|(key, values)| {
        values.iter().map(|value| (format!("extra-{}", utf8_percent_encode(key, ESCAPED_IN_EXTRA_KEY)), value))
    });
    let fields = std::iter::once(("user".to_owned(), &who.user))
        .chain(who.uid.iter().map(|uid| ("uid".to_owned(), uid)))
        .chain(who.groups.iter().map(|group| ("group".to_owned(), group)))
        .chain(extra);
    let mut headers = HeaderMap::new();
    for (field, value) in fields {
        let added = HeaderName::try_from(format!("impersonate-{field}"))
            .ok()
            .zip(HeaderValue::try_from(value).ok())
            .and_then(|(name, value)| headers.try_append(name, value).ok());
        added.ok_or_else(|| bad_credential(format!("the {field} to impersonate does not fit in a header")))?;
    }
    Ok(headers)
}
