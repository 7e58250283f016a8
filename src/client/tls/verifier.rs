//! rustls' hooks for verifying a server.

use std::sync::{Arc, LazyLock};

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use x509_parser::certificate::X509Certificate;

use super::algorithms::{PROVIDER, has_signed, rsa_bits};
use super::chain::Roots;
use super::pem;
use super::rejection::Rejection;
use super::rules::parse;

static SYSTEM_ROOTS: LazyLock<Roots> = LazyLock::new(|| Roots::new(rustls_native_certs::load_native_certs().certs));

#[derive(Debug)]
pub enum ServerVerifier {
    SystemRoots,
    CaBundle(Roots),
    Insecure,
}

impl ServerVerifier {
    /// `None` if `pem` holds no certificate.
    pub fn from_ca_bundle(pem: &[u8]) -> Option<Self> {
        let roots = Roots::new(pem::certificates(pem));
        (!roots.is_empty()).then_some(Self::CaBundle(roots))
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
        let roots = match self {
            Self::Insecure => return Ok(ServerCertVerified::assertion()),
            Self::SystemRoots => &SYSTEM_ROOTS,
            Self::CaBundle(roots) => roots,
        };
        roots.verify(leaf, intermediates, name, now).map_err(Rejection)?;
        Ok(ServerCertVerified::assertion())
    }

    // Both signature checks take the bare key, since rustls' usual ones refuse any certificate that webpki cannot
    // parse, even when it is not verified.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = parse(certificate).map_err(Rejection)?;
        let schemes = PROVIDER.signature_verification_algorithms.mapping;
        let algorithms = schemes.iter().find(|(scheme, _)| *scheme == signed.scheme).map_or(&[][..], |(_, all)| all);
        if has_signed(&certificate, algorithms, message, signed.signature()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(bad_handshake_signature(&certificate))
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate = parse(certificate).map_err(Rejection)?;
        let key = certificate.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &PROVIDER.signature_verification_algorithms)
            .map_err(|_| bad_handshake_signature(&certificate))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

fn bad_handshake_signature(certificate: &X509Certificate) -> rustls::Error {
    let problem = match rsa_bits(certificate) {
        Some(bits @ (..2048 | 8193..)) => format!("it has an RSA key of {bits} bits; kubefan needs 2048 to 8192"),
        _ => "the server did not prove that it has the key".to_owned(),
    };
    Rejection(problem).into()
}
