//! Certificate authorities, made at run time.

use std::path::PathBuf;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use time::{Duration, OffsetDateTime};

use crate::cleanup::scratch_file;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new(name: &str) -> Authority {
        let mut params = subject(name, &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Authority(CertifiedIssuer::self_signed(params, new_key()).expect("a self-signed authority"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For `localhost`, 127.0.0.1 and these further names.
    pub fn server(&self, names: &[&str]) -> Identity {
        let names: Vec<_> = ["localhost", "127.0.0.1"].iter().chain(names).copied().collect();
        self.issue(subject("localhost", &names), ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// rcgen writes at most one organization, so a certificate carries at most one group.
    pub fn client(&self, user: &str, group: Option<&str>) -> Identity {
        let mut params = subject(user, &[]);
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose) -> Identity {
        params.extended_key_usages = vec![purpose];
        params.use_authority_key_identifier_extension = true;
        let key = new_key();
        let certificate = params.signed_by(&key, &self.0).expect("a signed certificate");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }
}

impl Identity {
    /// The certificate and the key as new scratch files.
    pub fn files(&self) -> (PathBuf, PathBuf) {
        (scratch_file("tls.crt", &self.certificate), scratch_file("tls.key", &self.key))
    }

    pub(crate) fn der(&self) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes()).flatten().collect();
        (chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes()).expect("a key as PEM"))
    }
}

pub(crate) fn new_key() -> KeyPair {
    KeyPair::generate().expect("a new key")
}

fn subject(common_name: &str, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(hosts).expect("valid host names");
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = OffsetDateTime::now_utc() - Duration::hours(1);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(365);
    params
}
