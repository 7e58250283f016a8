//! A bearer token in a file that may be rotated, such as a pod's service account token.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use async_trait::async_trait;
use http::HeaderValue;
use rustls::sign::CertifiedKey;
use tokio::time::Instant;

use super::source::{CredentialSource, ResolvedCredential};
use crate::client::error::TransportError;
use crate::client::headers::bearer_header;

const CACHE_TTL: Duration = Duration::from_secs(10);

pub(super) struct TokenFile {
    path: PathBuf,
    client_certificate: Option<Arc<CertifiedKey>>,
    cached: ArcSwapOption<Cached>,
}

struct Cached {
    credential: Arc<ResolvedCredential>,
    read_at: Instant,
}

impl TokenFile {
    pub fn new(path: PathBuf, client_certificate: Option<Arc<CertifiedKey>>) -> Self {
        Self { path, client_certificate, cached: ArcSwapOption::empty() }
    }
}

#[async_trait]
impl CredentialSource for TokenFile {
    async fn credential(&self) -> Result<Arc<ResolvedCredential>, TransportError> {
        let cached = self.cached.load_full();
        if let Some(cached) = cached.as_deref().filter(|cached| cached.read_at.elapsed() < CACHE_TTL) {
            return Ok(cached.credential.clone());
        }

        let credential = match read_token(&self.path).await {
            Ok(header) => Arc::new(ResolvedCredential {
                authorization: Some(header),
                client_certificate: self.client_certificate.clone(),
            }),
            // The file may be unreadable for a moment while it is replaced.
            Err(error) => cached.as_deref().map(|cached| cached.credential.clone()).ok_or(error)?,
        };
        self.cached.store(Some(Arc::new(Cached { credential: credential.clone(), read_at: Instant::now() })));
        Ok(credential)
    }

    fn invalidate(&self, _: &Arc<ResolvedCredential>) {
        self.cached.store(None);
    }
}

async fn read_token(path: &Path) -> Result<HeaderValue, TransportError> {
    Err(TransportError::bad_credential(match tokio::fs::read_to_string(path).await {
        Ok(token) if token.trim().is_empty() => format!("{} is empty", path.display()),
        Ok(token) => return bearer_header(&token),
        Err(error) => format!("cannot read the token in {}: {error}", path.display()),
    }))
}
