//! A certificate that someone else renews, such as cert-manager through a mounted Secret.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;

use super::serving::{LoadedCertificate, ServingCertificate};

/// Polled, since the kubelet swaps a symbolic link above the files, which a watch on them misses.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

impl ServingCertificate {
    /// Reloads the files when they change.
    pub fn from_files(certificate: &Path, key: &Path) -> anyhow::Result<Arc<Self>> {
        let serving = Self::new(read(certificate, key)?);
        let certificate = certificate.to_owned();
        let key = key.to_owned();
        let weak = Arc::downgrade(&serving);
        std::thread::Builder::new()
            .name("certificate-files".to_owned())
            .spawn(move || poll_files(certificate, key, weak))?;
        Ok(serving)
    }
}

fn read(certificate: &Path, key: &Path) -> anyhow::Result<LoadedCertificate> {
    let bytes = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    LoadedCertificate::new(&bytes(certificate)?, &bytes(key)?)
        .with_context(|| format!("cannot serve {} with {}", certificate.display(), key.display()))
}

fn poll_files(certificate: PathBuf, key: PathBuf, serving: Weak<ServingCertificate>) {
    let mut failing = false;
    loop {
        std::thread::sleep(POLL_INTERVAL);
        let Some(serving) = serving.upgrade() else { return };
        // The two files are not replaced in one step, so a pair that does not match is skipped.
        let outcome = read(&certificate, &key).map(|loaded| serving.replace(loaded));
        if let (Err(error), false) = (&outcome, failing) {
            tracing::warn!(error = format!("{error:#}"), "keeping the last good serving certificate");
        }
        failing = outcome.is_err();
    }
}
