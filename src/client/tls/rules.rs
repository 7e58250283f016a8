//! Go's rules for each certificate of a chain. webpki applies none of them to a root, and never reads a key usage.
//!
//! Each error is a clause in which "it" is the server's certificate.

use jiff::Timestamp;
use rustls::pki_types::UnixTime;
use x509_parser::certificate::X509Certificate;
use x509_parser::time::ASN1Time;
use x509_parser::x509::X509Version;

/// The extensions that Go allows to be critical: key usage, alternative names, basic and name constraints, CRL
/// distribution points, extended key usage, and the four about policies.
const KNOWN_EXTENSIONS: [&str; 10] = [
    "2.5.29.15",
    "2.5.29.17",
    "2.5.29.19",
    "2.5.29.30",
    "2.5.29.31",
    "2.5.29.37",
    "2.5.29.32",
    "2.5.29.33",
    "2.5.29.36",
    "2.5.29.54",
];

pub(super) fn parse(der: &[u8]) -> Result<X509Certificate<'_>, String> {
    x509_parser::parse_x509_certificate(der).map(|(_, parsed)| parsed).map_err(|_| "it is malformed".to_owned())
}

/// How a message refers to the certificate at `depth` in a chain.
pub(super) fn subject_of_clause(certificate: &X509Certificate, depth: usize) -> String {
    if depth == 0 { "it".to_owned() } else { format!("its CA \"{}\"", certificate.subject()) }
}

/// `chain` begins with the server's certificate.
pub(super) fn check_chain(chain: &[X509Certificate], now: UnixTime) -> Result<(), String> {
    chain.iter().enumerate().try_for_each(|(depth, certificate)| {
        check_any(certificate, now)
            .and_then(|()| depth.checked_sub(1).map_or(Ok(()), |below| check_issuer(certificate, below)))
            .map_err(|problem| format!("{} {problem}", subject_of_clause(certificate, depth)))
    })
}

fn check_any(certificate: &X509Certificate, now: UnixTime) -> Result<(), String> {
    let validity = certificate.validity();
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now < validity.not_before.timestamp() {
        return Err(format!("is not valid until {}", rfc_3339(validity.not_before)));
    }
    if now > validity.not_after.timestamp() {
        return Err(format!("expired at {}", rfc_3339(validity.not_after)));
    }
    let mut critical = certificate.extensions().iter().filter(|it| it.critical).map(|it| it.oid.to_id_string());
    if let Some(unknown) = critical.find(|oid| !KNOWN_EXTENSIONS.contains(&oid.as_str())) {
        return Err(format!("has the unknown critical extension {unknown}"));
    }
    let usage = certificate.extended_key_usage().map_err(|_| "has a malformed extended key usage")?;
    if usage.is_some_and(|usage| !usage.value.server_auth && !usage.value.any) {
        return Err("has an extended key usage without serverAuth".to_owned());
    }
    Ok(())
}

fn check_issuer(issuer: &X509Certificate, intermediates_below: usize) -> Result<(), String> {
    let constraints = issuer.basic_constraints().map_err(|_| "has malformed basic constraints")?.map(|it| it.value);
    // Before version 3 a certificate could not say that it is a CA.
    if !constraints.map_or(issuer.version() != X509Version::V3, |constraints| constraints.ca) {
        return Err("is not marked as a CA".to_owned());
    }
    if constraints.and_then(|it| it.path_len_constraint).is_some_and(|most| intermediates_below > most as usize) {
        return Err("does not allow so many intermediate CAs".to_owned());
    }
    let usage = issuer.key_usage().map_err(|_| "has a malformed key usage")?;
    if usage.is_some_and(|usage| usage.value.flags != 0 && !usage.value.key_cert_sign()) {
        return Err("has a key usage without keyCertSign".to_owned());
    }
    Ok(())
}

fn rfc_3339(time: ASN1Time) -> String {
    Timestamp::from_second(time.timestamp()).map_or_else(|_| time.to_string(), |time| time.to_string())
}
