//! Reads certificates and keys from PEM, as Go does.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::algorithms::PROVIDER;

/// Skips broken blocks. Each is parsed alone, since rustls would let one with no end spoil the next.
pub(super) fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    let starts = memchr::memmem::find_iter(pem, b"\n-----BEGIN ");
    let bounds: Vec<usize> = std::iter::once(0).chain(starts).chain([pem.len()]).collect();
    bounds.windows(2).filter_map(|block| CertificateDer::from_pem_slice(&pem[block[0]..block[1]]).ok()).collect()
}

/// Pairs a PEM certificate chain with its key. The error is a phrase to follow "the certificate".
pub fn certified_key(certificate_pem: &[u8], key_pem: &[u8]) -> Result<Arc<CertifiedKey>, &'static str> {
    let chain = certificates(certificate_pem);
    let leaf = chain.first().ok_or("is not PEM")?;
    // x509-parser, unlike webpki, reads the version 1 certificates that `openssl x509 -req` makes.
    let (_, parsed) = x509_parser::parse_x509_certificate(leaf).map_err(|_| "is malformed")?;
    let labelled = PrivateKeyDer::pem_slice_iter(key_pem).find_map(Result::ok);
    let labelled = labelled.ok_or("has a key that is not unencrypted PEM")?;
    // Go tells PKCS #1, PKCS #8 and SEC 1 apart by their content, whatever the label says.
    let key = PrivateKeyDer::try_from(labelled.secret_der()).map_err(|_| "has a malformed key")?;
    let key = PROVIDER.key_provider.load_private_key(key.clone_key());
    let key = key.map_err(|_| "has a key that is not RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519")?;
    if key.public_key().is_some_and(|public| public.as_ref() != parsed.public_key().raw) {
        return Err("does not match its key");
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}
