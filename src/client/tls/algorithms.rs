//! The algorithms that a server and its certificates may use.

use std::sync::{Arc, LazyLock};

use aws_lc_rs::signature::{
    RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY, RsaParameters,
    UnparsedPublicKey,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, alg_id,
};
use webpki::RawPublicKeyEntity;
use x509_parser::certificate::X509Certificate;
use x509_parser::public_key::PublicKey;

use super::p521::P521;

pub(super) static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let mut provider = rustls::crypto::aws_lc_rs::default_provider();
    provider.kx_groups.push(&P521);
    Arc::new(provider)
});

/// rustls' algorithms, and RSA from 1024 bits as in Go. Those come first, since webpki tries only the first that fits.
pub(super) static FOR_CERTIFICATES: LazyLock<Vec<&dyn SignatureVerificationAlgorithm>> = LazyLock::new(|| {
    let from_1024_bits: [&dyn SignatureVerificationAlgorithm; 2] = [
        &Rsa(alg_id::RSA_PKCS1_SHA256, &RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY),
        &Rsa(alg_id::RSA_PKCS1_SHA512, &RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY),
    ];
    [&from_1024_bits, PROVIDER.signature_verification_algorithms.all].concat()
});

#[derive(Debug)]
struct Rsa(AlgorithmIdentifier, &'static RsaParameters);

impl SignatureVerificationAlgorithm for Rsa {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        UnparsedPublicKey::new(self.1, key).verify(message, signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }
}

/// Whether the key of `signer` made the signature, by one of `algorithms`.
pub(super) fn has_signed(
    signer: &X509Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(&SubjectPublicKeyInfoDer::from(signer.public_key().raw)).is_ok_and(|key| {
        algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
    })
}

/// `None` for a key of another type.
pub(super) fn rsa_bits(certificate: &X509Certificate) -> Option<usize> {
    let Ok(PublicKey::RSA(key)) = certificate.public_key().parsed() else { return None };
    let start = key.modulus.iter().position(|byte| *byte != 0)?;
    Some((key.modulus.len() - start) * 8 - key.modulus[start].leading_zeros() as usize)
}
