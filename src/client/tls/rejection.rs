//! Says in plain words why a handshake failed. rustls and webpki mostly print the names of their enum variants.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{AlertDescription, CertificateError, OtherError};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::objects::{oid_registry, oid2sn};

use super::algorithms::rsa_bits;
use super::rules::{check_chain, parse, subject_of_clause};

const MAX_NAMES_SHOWN: usize = 10;
/// webpki's limit: the server's certificate, six intermediates and a root.
const MAX_CHAIN: usize = 8;
const NOTHING_IN_COMMON: &str = "it shares no protocol version, cipher suite or signature algorithm with kubefan, \
                                 which needs TLS 1.2 or 1.3 with ECDHE and AES-GCM or ChaCha20";

/// A clause in which "it" is the server's certificate.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Rejection(pub String);

impl From<Rejection> for rustls::Error {
    fn from(rejection: Rejection) -> Self {
        CertificateError::Other(OtherError(Arc::new(rejection))).into()
    }
}

/// A clause in which "it" is the server's certificate.
pub fn describe_rejection(error: &CertificateError) -> String {
    match error {
        CertificateError::Other(OtherError(rejection)) if rejection.is::<Rejection>() => rejection.to_string(),
        _ => "it is malformed".to_owned(),
    }
}

/// A clause in which "it" is the server.
pub fn describe_failure(error: &rustls::Error) -> String {
    use AlertDescription as Alert;
    let clause = match error {
        rustls::Error::AlertReceived(alert) => match *alert {
            Alert::ProtocolVersion | Alert::InsufficientSecurity => NOTHING_IN_COMMON,
            Alert::HandshakeFailure => return format!("it requires a client certificate, or {NOTHING_IN_COMMON}"),
            Alert::CertificateRequired => "it requires a client certificate",
            Alert::CertificateExpired => "it says that the client certificate has expired",
            Alert::UnknownCA => "it does not know the authority of the client certificate",
            Alert::BadCertificate
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnsupportedCertificate => "it refuses the client certificate",
            Alert::UnrecognisedName => "it does not know the TLS server name",
            Alert::NoApplicationProtocol => "it speaks neither HTTP/1.1 nor HTTP/2",
            Alert::InternalError => "it reports an internal error",
            other => return format!("it ended the connection with alert {}", u8::from(other)),
        },
        rustls::Error::PeerIncompatible(_) => NOTHING_IN_COMMON,
        rustls::Error::PeerMisbehaved(_)
        | rustls::Error::InappropriateMessage { .. }
        | rustls::Error::InappropriateHandshakeMessage { .. } => "it does not follow the protocol",
        other => return other.to_string(),
    };
    clause.to_owned()
}

/// h2 keeps only the text of an I/O error, and in TLS 1.3 a client certificate is refused after the handshake.
pub fn parse_alert(text: &str) -> Option<rustls::Error> {
    (0..=u8::MAX).map(|code| rustls::Error::AlertReceived(code.into())).find(|alert| alert.to_string() == text)
}

pub(super) fn describe_wrong_name(leaf: &X509Certificate, name: &ServerName) -> String {
    let alternative_names = leaf.subject_alternative_name().ok().flatten();
    let names = alternative_names.iter().flat_map(|it| &it.value.general_names).filter_map(|name| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let address = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(address.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    });
    let mut names: Vec<_> = names.collect();
    let name = name.to_str();
    let wildcard = name.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    if let Some(wildcard) = wildcard.filter(|it| it.matches('.').count() == 1 && names.contains(it)) {
        return format!("its wildcard {wildcard} covers a whole top-level domain, which kubefan does not accept");
    }
    if names.len() > MAX_NAMES_SHOWN {
        names.splice(MAX_NAMES_SHOWN.., ["…".to_owned()]);
    }
    match names.as_slice() {
        [] => format!("it has no subject alternative name, and needs one for {name}"),
        names => format!("it is for {}, not for {name}", names.join(", ")),
    }
}

/// webpki's error does not say which certificate is at fault, and calls a signature by a small key a wrong one.
pub(super) fn describe_chain_error(
    error: &webpki::Error,
    leaf: &X509Certificate,
    intermediates: &[CertificateDer],
    roots: &[CertificateDer],
    now: UnixTime,
) -> String {
    use webpki::Error::*;
    let chain = chain_by_names(leaf, intermediates, roots);
    let particular = match error {
        UnknownIssuer | InvalidSignatureForPublicKey => describe_key_size(&chain),
        UnsupportedSignatureAlgorithmContext(_) | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            describe_algorithm(&chain)
        }
        _ => check_chain(&chain, now).err(),
    };
    let general = match error {
        UnknownIssuer | InvalidSignatureForPublicKey => "it is signed by an unknown authority",
        UnsupportedSignatureAlgorithmContext(_) => "its chain has a signature algorithm that kubefan does not support",
        UnsupportedSignatureAlgorithmForPublicKeyContext(_) => "its CA has a type of key that kubefan does not support",
        CaUsedAsEndEntity => {
            "it is marked as a CA, so the bundle must hold either it or an issuer of it that has no name constraints"
        }
        CertExpired { .. } | CertNotValidYet { .. } | InvalidCertValidity => "one of its CAs is not valid at this time",
        EndEntityUsedAsCa => "one of its issuers is not marked as a CA",
        NameConstraintViolation => "the name constraints of its CA do not allow it, or are on directory names",
        MalformedNameConstraint | InvalidNetworkMaskConstraint => "the name constraints of its CA are malformed",
        MalformedDnsIdentifier => "it has a malformed DNS name",
        PathLenConstraintViolated => "one of its CAs does not allow so many intermediate CAs",
        UnsupportedCertVersion => "one of its intermediate CAs is not an X.509 version 3 certificate",
        UnsupportedCriticalExtension => {
            "its chain has a critical extension that kubefan does not support, such as a policy"
        }
        MaximumNameConstraintComparisonsExceeded
        | MaximumPathBuildCallsExceeded
        | MaximumPathDepthExceeded
        | MaximumSignatureChecksExceeded => "its chain is too long or too complex",
        _ => "it or one of its CAs is malformed",
    };
    particular.unwrap_or_else(|| general.to_owned())
}

/// The chain that the issuers' names suggest. No signature is checked.
fn chain_by_names<'a>(
    leaf: &X509Certificate<'a>,
    intermediates: &'a [CertificateDer],
    roots: &'a [CertificateDer],
) -> Vec<X509Certificate<'a>> {
    let candidates: Vec<_> = roots.iter().chain(intermediates).filter_map(|der| parse(der).ok()).collect();
    let issuer_of = |child: &X509Certificate| {
        let issuer = candidates.iter().find(|it| it.subject().as_raw() == child.issuer().as_raw());
        issuer.filter(|issuer| issuer.as_raw() != child.as_raw()).cloned()
    };
    std::iter::successors(Some(leaf.clone()), issuer_of).take(MAX_CHAIN).collect()
}

fn describe_key_size(chain: &[X509Certificate]) -> Option<String> {
    chain.iter().zip(chain.iter().enumerate().skip(1)).find_map(|(child, (depth, issuer))| {
        let bits = rsa_bits(issuer)?;
        let issuer = subject_of_clause(issuer, depth);
        let algorithm = algorithm_name(child);
        match bits {
            ..1024 | 8193.. => Some(format!("{issuer} has an RSA key of {bits} bits; kubefan needs 1024 to 8192")),
            ..2048 if !["sha256WithRSAEncryption", "sha512WithRSAEncryption"].contains(&algorithm.as_str()) => {
                Some(format!("{issuer} has an RSA key of {bits} bits, and kubefan needs 2048 or more for {algorithm}"))
            }
            _ => None,
        }
    })
}

fn describe_algorithm(chain: &[X509Certificate]) -> Option<String> {
    // The signature of the last one, a root, is never checked.
    chain.iter().enumerate().take(chain.len() - 1).find_map(|(depth, certificate)| {
        let hash = match certificate.signature_algorithm.algorithm.to_id_string().as_str() {
            "1.2.840.113549.1.1.4" => "MD5",
            "1.2.840.113549.1.1.5" | "1.2.840.10045.4.1" | "1.3.14.3.2.29" => "SHA-1",
            _ => return None,
        };
        Some(format!("{} is signed with {hash}, which is insecure", subject_of_clause(certificate, depth)))
    })
}

fn algorithm_name(certificate: &X509Certificate) -> String {
    let oid = &certificate.signature_algorithm.algorithm;
    oid2sn(oid, oid_registry()).map_or_else(|_| oid.to_id_string(), str::to_owned)
}
