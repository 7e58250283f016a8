//! The server's own certificate, renewed with no restart.

mod files;
mod issue;
mod renewal;
mod secret;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwap;
use jiff::Timestamp;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use self::issue::{Dates, new_authority, new_serving};
use crate::api::names::SERVICE;
use crate::client::certified_key;

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Debug)]
pub struct ServingCertificate {
    current: ArcSwap<Served>,
}

#[derive(Debug)]
struct Served {
    key: Arc<CertifiedKey>,
    expiry: Timestamp,
}

impl Served {
    fn new(certificate_pem: &[u8], key_pem: &[u8]) -> anyhow::Result<Self> {
        let key = certified_key(certificate_pem, key_pem).map_err(|problem| anyhow!("the certificate {problem}"))?;
        Ok(Self { key, expiry: Dates::of(certificate_pem).context("the certificate's dates are out of range")?.end })
    }
}

impl ServingCertificate {
    /// Shares a CA and a certificate with the other replicas, and keeps the APIServices' caBundle right.
    pub async fn from_secret(hub: kube::Client, namespace: &str) -> anyhow::Result<Arc<Self>> {
        secret::start(hub, namespace).await
    }

    /// Follows changes to the files.
    pub fn from_files(certificate: &Path, key: &Path) -> anyhow::Result<Arc<Self>> {
        files::start(certificate, key)
    }

    /// A certificate for loopback that is stored nowhere, and its CA as PEM.
    pub fn ephemeral() -> anyhow::Result<(Arc<Self>, String)> {
        let now = Timestamp::now();
        let authority = new_authority(now)?;
        let pair = new_serving(&authority, &LOOPBACK_NAMES.map(str::to_owned), now)?;
        Ok((Self::new(Served::new(pair.certificate.as_bytes(), pair.key.as_bytes())?), authority.certificate))
    }

    pub fn expiry(&self) -> Timestamp {
        self.current.load().expiry
    }

    fn new(served: Served) -> Arc<Self> {
        Arc::new(Self { current: ArcSwap::from_pointee(served) })
    }

    fn serve(&self, served: Served) {
        if self.current.load().key.cert != served.key.cert {
            tracing::info!(expiry = %served.expiry, "serving a new certificate");
            self.current.store(Arc::new(served));
        }
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.load().key.clone())
    }
}

fn service_names(namespace: &str) -> Vec<String> {
    let service = format!("{SERVICE}.{namespace}.svc");
    [format!("{service}.cluster.local"), service].into_iter().chain(LOOPBACK_NAMES.map(str::to_owned)).collect()
}
