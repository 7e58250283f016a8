//! Holds the certificate that is presented in each TLS handshake.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwap;
use jiff::Timestamp;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::issue::{LOOPBACK_NAMES, Validity, new_authority, new_serving};
use crate::client::certified_key;

#[derive(Debug)]
pub struct ServingCertificate {
    current: ArcSwap<LoadedCertificate>,
}

#[derive(Debug)]
pub(super) struct LoadedCertificate {
    key: Arc<CertifiedKey>,
    pub expiry: Timestamp,
}

impl LoadedCertificate {
    pub fn new(certificate_pem: &[u8], key_pem: &[u8]) -> anyhow::Result<Self> {
        let key = certified_key(certificate_pem, key_pem).map_err(|problem| anyhow!("the certificate {problem}"))?;
        Ok(Self { key, expiry: Validity::of(certificate_pem).context("the certificate's dates are out of range")?.end })
    }
}

impl ServingCertificate {
    /// A certificate for loopback that is stored nowhere, and its CA as PEM.
    pub fn ephemeral() -> anyhow::Result<(Arc<Self>, String)> {
        let now = Timestamp::now();
        let authority = new_authority(now)?;
        let pair = new_serving(&authority, &LOOPBACK_NAMES.map(str::to_owned), now)?;
        Ok((
            Self::new(LoadedCertificate::new(pair.certificate.as_bytes(), pair.key.as_bytes())?),
            authority.certificate,
        ))
    }

    pub fn expiry(&self) -> Timestamp {
        self.current.load().expiry
    }

    pub(super) fn new(loaded: LoadedCertificate) -> Arc<Self> {
        Arc::new(Self { current: ArcSwap::from_pointee(loaded) })
    }

    pub(super) fn replace(&self, loaded: LoadedCertificate) {
        if self.current.load().key.cert != loaded.key.cert {
            tracing::info!(expiry = %loaded.expiry, "serving a new certificate");
            self.current.store(Arc::new(loaded));
        }
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.load().key.clone())
    }
}
