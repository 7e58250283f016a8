//! The interface through which a `Transport` obtains credentials.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderValue;
use rustls::sign::CertifiedKey;

use crate::client::error::TransportError;

/// A credential in the form in which it is sent. With neither field, the request is anonymous.
pub struct ResolvedCredential {
    pub authorization: Option<HeaderValue>,
    pub client_certificate: Option<Arc<CertifiedKey>>,
}

#[async_trait]
pub trait CredentialSource: Send + Sync {
    /// Called for every request, so an implementation caches whatever is costly to obtain.
    async fn credential(&self) -> Result<Arc<ResolvedCredential>, TransportError>;

    /// Called when the server answers 401 to `rejected`. The request is not retried.
    fn invalidate(&self, rejected: &Arc<ResolvedCredential>);
}
