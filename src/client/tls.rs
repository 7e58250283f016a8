//! Server verification and client certificates. Where Go and rustls differ, this follows Go, as kubectl does.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::error::{Reason, TransportError};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

#[derive(Debug)]
pub(super) enum ServerVerifier {
    SystemRoots,
    CaBundle { roots: RootCertStore, certificates: Vec<CertificateDer<'static>> },
    Insecure,
}

impl ServerVerifier {
    pub fn from_ca_bundle(pem: &[u8]) -> Result<Self, TransportError> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        if roots.is_empty() {
            return Err(TransportError::new(Reason::BadEndpoint, "the certificate authority holds no PEM certificate"));
        }
        Ok(Self::CaBundle { roots, certificates })
    }

    pub fn client_config(
        self: &Arc<Self>,
        client_certificate: Option<Arc<CertifiedKey>>,
        protocols: &[&[u8]],
    ) -> Result<ClientConfig, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(self.clone());
        let mut config = match client_certificate {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        config.resumption = Resumption::disabled();
        Ok(config)
    }
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (roots, pinned) = match self {
            Self::Insecure => return Ok(ServerCertVerified::assertion()),
            Self::SystemRoots => (&*SYSTEM_ROOTS, false),
            Self::CaBundle { roots, certificates } => (roots, certificates.iter().any(|known| known == leaf)),
        };
        let parsed = ParsedCertificate::try_from(leaf)?;
        // Go accepts a server certificate that is itself in the bundle; webpki would look for its issuer.
        if pinned {
            check_validity(leaf, now)?;
        } else {
            let algorithms = PROVIDER.signature_verification_algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms)?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

fn check_validity(certificate: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    match i64::try_from(now.as_secs()).unwrap_or(i64::MAX) {
        now if now < parsed.validity().not_before.timestamp() => Err(CertificateError::NotValidYet),
        now if now > parsed.validity().not_after.timestamp() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// Pairs a PEM certificate chain with its key. The error is a phrase to follow "the certificate".
pub fn certified_key(certificate_pem: &[u8], key_pem: &[u8]) -> Result<Arc<CertifiedKey>, &'static str> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(certificate_pem).map_while(Result::ok).collect();
    let leaf = chain.first().ok_or("is not PEM")?;
    // x509-parser, unlike webpki, reads the version 1 certificates that `openssl x509 -req` makes.
    let (_, parsed) = x509_parser::parse_x509_certificate(leaf).map_err(|_| "is malformed")?;
    let key = PrivateKeyDer::from_pem_slice(key_pem).map_err(|_| "has a key that is not unencrypted PEM")?;
    let key = PROVIDER.key_provider.load_private_key(key).map_err(|_| "has a key of an unsupported type or size")?;
    if key.public_key().is_some_and(|public| public.as_ref() != parsed.public_key().raw) {
        return Err("does not match its key");
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}
