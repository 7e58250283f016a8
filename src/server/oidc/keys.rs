//! Fetches and caches the issuer's public keys, which jsonwebtoken does not do.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use arc_swap::ArcSwapOption;
use axum::body::Body;
use http::{Request, Uri, header};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk, PublicKeyUse};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::error::OidcError;
use crate::client::{Endpoint, RequestClass, Transport, TransportError, split_url};

/// How long a key that the issuer has withdrawn is still accepted.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Anyone can trigger a fetch by sending a token with an unknown key, so fetches are rate-limited.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;

pub(super) struct SigningKey {
    pub id: Option<String>,
    pub decoding_key: DecodingKey,
}

/// The result of one fetch. After a failure it still has the keys from before.
pub(super) struct FetchResult {
    pub keys: Arc<[SigningKey]>,
    pub error: Option<OidcError>,
    pub started: Instant,
}

pub struct KeySet {
    issuer: String,
    ca_pem: Option<Vec<u8>>,
    latest: ArcSwapOption<FetchResult>,
    /// The earliest time for the next fetch. Locked during a fetch.
    next_fetch: Mutex<Instant>,
}

impl KeySet {
    pub fn new(issuer: &str, ca_pem: Option<Vec<u8>>) -> anyhow::Result<Self> {
        let next_fetch = Mutex::new(Instant::now());
        let keys = Self { issuer: issuer.to_owned(), ca_pem, latest: ArcSwapOption::empty(), next_fetch };
        keys.transport(&issuer.parse()?)?;
        Ok(keys)
    }

    pub(super) async fn current(&self) -> Arc<FetchResult> {
        match self.latest.load_full() {
            // While one request refreshes the keys, the others use the cached ones.
            Some(latest) if latest.started.elapsed() < MAX_AGE || self.next_fetch.try_lock().is_err() => latest,
            _ => self.fetched_after(Instant::now()).await,
        }
    }

    /// The result of a fetch that started no earlier than `moment`. Concurrent callers share one fetch.
    pub(super) async fn fetched_after(&self, moment: Instant) -> Arc<FetchResult> {
        let mut earliest = self.next_fetch.lock().await;
        let latest = self.latest.load_full();
        if let Some(latest) = latest.as_ref().filter(|latest| latest.started >= moment) {
            return latest.clone();
        }

        tokio::time::sleep_until(*earliest).await;
        let started = Instant::now();
        *earliest = started + MIN_FETCH_INTERVAL;
        let result = tokio::time::timeout(FETCH_TIMEOUT, self.fetch()).await.context("it did not answer in time");
        let fetched = Arc::new(match result.flatten() {
            Ok(keys) => FetchResult { keys, error: None, started },
            Err(error) => {
                let failure = OidcError::IssuerUnavailable(format!("{error:#}"));
                tracing::warn!(issuer = self.issuer, "{failure}");
                FetchResult {
                    keys: latest.map(|old| old.keys.clone()).unwrap_or_default(),
                    error: Some(failure),
                    started,
                }
            }
        });
        self.latest.store(Some(fetched.clone()));
        fetched
    }

    async fn fetch(&self) -> anyhow::Result<Arc<[SigningKey]>> {
        let discovery = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let discovery = self.get_json(&discovery).await?;
        ensure!(discovery["issuer"] == self.issuer, "it calls itself {}, not {:?}", discovery["issuer"], self.issuer);
        let set = self.get_json(discovery["jwks_uri"].as_str().context("its discovery has no jwks_uri")?).await?;
        Ok(set["keys"].as_array().context("its key set has no keys")?.iter().filter_map(signing_key).collect())
    }

    async fn get_json(&self, location: &str) -> anyhow::Result<Value> {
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
        Transport::new(&Endpoint { ca_pem: self.ca_pem.clone(), ..Endpoint::new(server) })
    }
}

pub fn https_url(text: &str) -> Option<Uri> {
    split_url(text).filter(|(url, login)| url.scheme_str() == Some("https") && login.is_none()).map(|(url, _)| url)
}

fn origin(url: &Uri) -> String {
    format!("https://{}", url.authority().map_or("", |authority| authority.as_str()))
}

/// Keys are parsed one by one, not as a `JwkSet`, so that a malformed key does not invalidate the others.
fn signing_key(jwk: &Value) -> Option<SigningKey> {
    let mut jwk = Jwk::deserialize(jwk)
        .ok()
        .filter(|jwk| matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)))?;
    let components = match &mut jwk.algorithm {
        AlgorithmParameters::RSA(key) => [&mut key.n, &mut key.e],
        AlgorithmParameters::EllipticCurve(key) => [&mut key.x, &mut key.y],
        _ => return None,
    };

    // Some issuers pad their base64, which jsonwebtoken rejects.
    for encoded in components {
        encoded.truncate(encoded.trim_end_matches('=').len());
    }
    Some(SigningKey { decoding_key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_asymmetric_signing_keys_are_used() {
        let keys = [
            json!({"kid": "symmetric", "kty": "oct", "k": "AQAB"}),
            json!({"kid": "encryption", "kty": "RSA", "use": "enc", "n": "AQAB", "e": "AQAB"}),
            json!({"kid": "malformed", "kty": "RSA", "n": "!", "e": "AQAB"}),
            json!({"kid": "unknown", "kty": "AKP"}),
            json!("not an object"),
            json!({"kid": "padded", "kty": "RSA", "use": "sig", "alg": "RS999", "n": "AQ==", "e": "AQAB"}),
            json!({"kid": "elliptic", "kty": "EC", "crv": "P-256", "x": "AQAB", "y": "AQAB"}),
        ];
        let ids: Vec<_> = keys.iter().filter_map(signing_key).filter_map(|key| key.id).collect();
        assert_eq!(ids, ["padded", "elliptic"]);
    }
}
