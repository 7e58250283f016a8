//! Verifies a server's certificate chain with webpki, and holds each path that it finds to Go's rules.

use std::cell::RefCell;

use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use webpki::{EndEntityCert, ExtendedKeyUsageValidator, KeyPurposeIdIter, VerifiedPath};
use x509_parser::certificate::X509Certificate;

use super::algorithms::{FOR_CERTIFICATES, has_signed};
use super::rejection::{describe_chain_error, describe_wrong_name};
use super::rules::{check_chain, parse};

/// The trusted certificates.
#[derive(Debug)]
pub struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    /// One for each certificate, in the same order.
    anchors: Vec<TrustAnchor<'static>>,
}

impl Roots {
    /// Skips those that cannot be parsed.
    pub(super) fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let with_anchor = |certificate| {
            let anchor = webpki::anchor_from_trusted_cert(&certificate).ok()?.to_owned();
            Some((certificate, anchor))
        };
        let (certificates, anchors) = certificates.into_iter().filter_map(with_anchor).unzip();
        Self { certificates, anchors }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.anchors.is_empty()
    }

    /// The error is a clause in which "it" is the server's certificate.
    pub(super) fn verify(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), String> {
        let leaf = parse(der)?;
        check_chain(std::slice::from_ref(&leaf), now)?;
        if matches!(leaf.subject_alternative_name(), Ok(None)) {
            return Err(describe_wrong_name(&leaf, name));
        }
        let describe = |error| describe_chain_error(&error, &leaf, intermediates, &self.certificates, now);
        let end_entity = EndEntityCert::try_from(der).map_err(describe)?;
        // Go accepts a server certificate that is itself trusted; webpki would look for its issuer.
        if !self.certificates.contains(der) && !self.has_issued_ca(&leaf, now) {
            let broken_rule = RefCell::new(None);
            let check = |path: &VerifiedPath| {
                self.check_path(path, now).map_err(|problem| {
                    broken_rule.replace(Some(problem));
                    webpki::Error::UnknownIssuer
                })
            };
            end_entity
                .verify_for_usage(&FOR_CERTIFICATES, &self.anchors, intermediates, now, AnyUsage, None, Some(&check))
                .map_err(|error| broken_rule.take().unwrap_or_else(|| describe(error)))?;
        }
        end_entity.verify_is_valid_for_subject_name(name).map_err(|_| describe_wrong_name(&leaf, name))
    }

    fn check_path(&self, path: &VerifiedPath, now: UnixTime) -> Result<(), String> {
        let root = self.anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()));
        let root = root.ok_or("it is signed by an unknown authority")?;
        let mut chain = vec![path.end_entity().der()];
        chain.extend(path.intermediate_certificates().map(webpki::Cert::der));
        chain.push(self.certificates[root].clone());
        check_chain(&chain.iter().map(|der| parse(der)).collect::<Result<Vec<_>, _>>()?, now)
    }

    /// `openssl req -x509` marks a server's certificate as a CA, which Go accepts and webpki refuses. Without webpki
    /// there is no search for intermediates and no check of name constraints, so only a root with none may sign it.
    fn has_issued_ca(&self, leaf: &X509Certificate, now: UnixTime) -> bool {
        let is_issuer = |root: X509Certificate| {
            root.subject().as_raw() == leaf.issuer().as_raw()
                && has_signed(&root, &FOR_CERTIFICATES, leaf.tbs_certificate.as_ref(), &leaf.signature_value.data)
                && check_chain(&[leaf.clone(), root], now).is_ok()
        };
        let unconstrained = self.certificates.iter().zip(&self.anchors).filter(|(_, it)| it.name_constraints.is_none());
        leaf.is_ca() && unconstrained.filter_map(|(root, _)| parse(root).ok()).any(is_issuer)
    }
}

/// Leaves extended key usages to `check_chain`, which unlike webpki knows anyExtendedKeyUsage.
struct AnyUsage;

impl ExtendedKeyUsageValidator for AnyUsage {
    fn validate(&self, _: KeyPurposeIdIter) -> Result<(), webpki::Error> {
        Ok(())
    }
}
