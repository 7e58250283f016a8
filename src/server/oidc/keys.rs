//! The issuer's public keys: found by discovery, kept, and fetched again when they may have changed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use arc_swap::ArcSwapOption;
use axum::body::Body;
use http::{Request, Uri, header};
use jsonwebtoken::DecodingKey;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::OidcError;
use crate::client::{Endpoint, RequestClass, Transport, TransportError, split_url};

/// How long a key that the issuer has withdrawn is still accepted.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Anyone can send a token with an unknown key, and must not flood the issuer that way.
const MIN_FETCH_GAP: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;

pub(super) struct Key {
    pub id: Option<String>,
    pub material: DecodingKey,
}

/// The outcome of one fetch. After a failure it still has the keys from before.
pub(super) struct Fetched {
    pub keys: Arc<[Key]>,
    pub failure: Option<OidcError>,
    pub started: Instant,
}

pub struct KeySet {
    issuer: String,
    authority_pem: Option<Vec<u8>>,
    latest: ArcSwapOption<Fetched>,
    /// Held during a fetch; the earliest time for the next.
    turn: Mutex<Instant>,
}

impl KeySet {
    pub fn new(issuer: &str, authority_pem: Option<Vec<u8>>) -> anyhow::Result<Self> {
        let turn = Mutex::new(Instant::now());
        let keys = Self { issuer: issuer.to_owned(), authority_pem, latest: ArcSwapOption::empty(), turn };
        keys.transport(&issuer.parse()?)?;
        Ok(keys)
    }

    pub async fn current(&self) -> Arc<Fetched> {
        match self.latest.load_full() {
            // While one request renews the keys, the others do not queue behind it.
            Some(latest) if latest.started.elapsed() < MAX_AGE || self.turn.try_lock().is_err() => latest,
            _ => self.fetched_after(Instant::now()).await,
        }
    }

    /// Requests that wait together share one fetch.
    pub async fn fetched_after(&self, moment: Instant) -> Arc<Fetched> {
        let mut earliest = self.turn.lock().await;
        let latest = self.latest.load_full();
        if let Some(latest) = latest.as_ref().filter(|latest| latest.started >= moment) {
            return latest.clone();
        }
        tokio::time::sleep_until(*earliest).await;
        let started = Instant::now();
        *earliest = started + MIN_FETCH_GAP;
        let outcome = tokio::time::timeout(FETCH_TIMEOUT, self.fetch()).await.context("it did not answer in time");
        let fetched = Arc::new(match outcome.flatten() {
            Ok(keys) => Fetched { keys, failure: None, started },
            Err(error) => {
                let failure = OidcError::IssuerUnavailable(format!("{error:#}"));
                tracing::warn!(issuer = self.issuer, "{failure}");
                Fetched {
                    keys: latest.map(|old| old.keys.clone()).unwrap_or_default(),
                    failure: Some(failure),
                    started,
                }
            }
        });
        self.latest.store(Some(fetched.clone()));
        fetched
    }

    async fn fetch(&self) -> anyhow::Result<Arc<[Key]>> {
        let discovery = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let discovery = self.document(&discovery).await?;
        ensure!(discovery["issuer"] == self.issuer, "it calls itself {}, not {:?}", discovery["issuer"], self.issuer);
        let set = self.document(discovery["jwks_uri"].as_str().context("its discovery has no jwks_uri")?).await?;
        Ok(set["keys"].as_array().context("its key set has no keys")?.iter().filter_map(signing_key).collect())
    }

    async fn document(&self, location: &str) -> anyhow::Result<Value> {
        let mut location = location.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let url = https_url(&location).with_context(|| format!("{location:?} is not an https URL"))?;
            let path = url.path_and_query().map_or("/", |path| path.as_str());
            let request = Request::get(path).header(header::ACCEPT, "application/json").body(Body::empty())?;
            let response = self.transport(&url)?.send(request, RequestClass::Regular).await?;
            let status = response.status();
            match response.headers().get(header::LOCATION).and_then(|target| target.to_str().ok()) {
                Some(path) if status.is_redirection() && path.starts_with('/') => location = origin(&url) + path,
                Some(target) if status.is_redirection() => location = target.to_owned(),
                _ => {
                    ensure!(status.is_success(), "{url} answered {status}");
                    let body = axum::body::to_bytes(response.into_body(), MAX_DOCUMENT_BYTES).await;
                    let body = body.with_context(|| format!("cannot read {url}"))?;
                    return serde_json::from_slice(&body).with_context(|| format!("{url} is not JSON"));
                }
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    fn transport(&self, url: &Uri) -> Result<Transport, TransportError> {
        let server = origin(url).parse().unwrap_or_default();
        Transport::new(&Endpoint { authority_pem: self.authority_pem.clone(), ..Endpoint::new(server) })
    }
}

pub fn https_url(text: &str) -> Option<Uri> {
    split_url(text).filter(|(url, login)| url.scheme_str() == Some("https") && login.is_none()).map(|(url, _)| url)
}

fn origin(url: &Uri) -> String {
    format!("https://{}", url.authority().map_or("", |authority| authority.as_str()))
}

/// Read one by one, so that a key of a kind that we do not know costs only itself.
fn signing_key(jwk: &Value) -> Option<Key> {
    let part = |name| jwk[name].as_str().map(|encoded| encoded.trim_end_matches('='));
    let material = match (jwk["kty"].as_str()?, jwk["use"].as_str().unwrap_or("sig")) {
        ("RSA", "sig") => DecodingKey::from_rsa_components(part("n")?, part("e")?),
        ("EC", "sig") => DecodingKey::from_ec_components(part("x")?, part("y")?),
        _ => return None,
    };
    Some(Key { id: jwk["kid"].as_str().map(str::to_owned), material: material.ok()? })
}
