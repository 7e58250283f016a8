//! Issues certificates, and reads their validity periods.

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use time::OffsetDateTime;

use crate::api::names::SERVICE;

pub(super) const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const AUTHORITY_LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 3650);
const SERVING_LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 365);
/// So that a client whose clock is behind ours accepts a new certificate.
pub(super) const BACKDATING: SignedDuration = SignedDuration::from_hours(1);

/// A certificate and its key, as PEM.
pub(super) struct PemPair {
    pub certificate: String,
    pub key: String,
}

pub(super) fn service_names(namespace: &str) -> Vec<String> {
    let service = format!("{SERVICE}.{namespace}.svc");
    [format!("{service}.cluster.local"), service].into_iter().chain(LOOPBACK_NAMES.map(str::to_owned)).collect()
}

pub(super) fn new_authority(now: Timestamp) -> anyhow::Result<PemPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, format!("kubefan-ca@{}", now.as_millisecond()));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    (params.not_before, params.not_after) = validity(now, AUTHORITY_LIFETIME)?;
    let key = KeyPair::generate()?;
    Ok(PemPair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
}

pub(super) fn new_serving(authority: &PemPair, names: &[String], now: Timestamp) -> anyhow::Result<PemPair> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, SERVICE);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    (params.not_before, params.not_after) = validity(now, SERVING_LIFETIME)?;
    let issuer = Issuer::from_ca_cert_pem(&authority.certificate, KeyPair::from_pem(&authority.key)?)?;
    let key = KeyPair::generate()?;
    Ok(PemPair { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
}

fn validity(now: Timestamp, lifetime: SignedDuration) -> anyhow::Result<(OffsetDateTime, OffsetDateTime)> {
    let convert = |moment: Timestamp| OffsetDateTime::from_unix_timestamp(moment.as_second());
    Ok((convert(now.checked_sub(BACKDATING)?)?, convert(now.checked_add(lifetime)?)?))
}

#[derive(Clone, Copy)]
pub(super) struct Validity {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Validity {
    /// The validity period of the first certificate in `pem`.
    pub fn of(pem: &[u8]) -> Option<Self> {
        let der = CertificateDer::from_pem_slice(pem).ok()?;
        let (_, certificate) = x509_parser::parse_x509_certificate(&der).ok()?;
        let validity = certificate.validity();
        Some(Self {
            start: Timestamp::from_second(validity.not_before.timestamp()).ok()?,
            end: Timestamp::from_second(validity.not_after.timestamp()).ok()?,
        })
    }

    pub fn in_last_third(self, now: Timestamp) -> bool {
        self.end.duration_since(now) < self.end.duration_since(self.start) / 3
    }
}
