//! Decides what the Secret should hold next. Does no I/O, so replicas that read the same Secret decide alike.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustls::RootCertStore;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;

use super::issue::{BACKDATING, PemPair, Validity, new_authority, new_serving};
use crate::client::certified_key;

/// How long a new CA is published before it is used, for clients that copy `ca.crt`.
const CA_PROPAGATION_DELAY: SignedDuration = SignedDuration::from_hours(24);

/// The Secret's four keys, as PEM. An absent key is empty.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SecretData {
    /// Every CA that clients should trust.
    pub bundle: String,
    /// The key of the newest of them. An older CA's key is gone, so it can stay in the bundle until it expires.
    pub authority_key: String,
    pub certificate: String,
    pub key: String,
}

impl SecretData {
    /// The next contents, or `None` if there is nothing to do. `published`: the hub already trusts this bundle.
    pub fn renewed(&self, names: &[String], published: bool, now: Timestamp) -> anyhow::Result<Option<Self>> {
        let mut authorities = unexpired(&self.bundle, now);
        let mut next = self.clone();
        let signer = authorities.iter().find(|(pem, validity)| {
            !validity.in_last_third(now)
                && certified_key(pem.as_bytes(), self.authority_key.as_bytes()).is_ok()
                && rcgen::KeyPair::from_pem(&self.authority_key).is_ok()
        });

        let (signer, published_at) = match signer {
            Some((pem, validity)) => {
                let signer = PemPair { certificate: pem.clone(), key: self.authority_key.clone() };
                (signer, published.then_some(validity.start.checked_add(BACKDATING)?))
            }
            None => {
                let signer = new_authority(now)?;
                authorities.extend(unexpired(&signer.certificate, now));
                next.authority_key.clone_from(&signer.key);
                (signer, None)
            }
        };
        next.bundle = authorities.iter().map(|(pem, _)| pem.as_str()).collect();

        let issuer = authorities.iter().rev().find(|(pem, _)| self.is_valid_under(pem, names, now));
        let replace = match issuer.zip(Validity::of(self.certificate.as_bytes())) {
            None => true,
            Some(((issuer, _), validity)) if *issuer == signer.certificate => validity.in_last_third(now),
            Some(((_, issuer), validity)) => published_at.is_some_and(|published_at| {
                let time_left = validity.end.min(issuer.end).duration_since(published_at);
                now.duration_since(published_at) >= CA_PROPAGATION_DELAY.min(time_left / 2)
            }),
        };

        if replace {
            PemPair { certificate: next.certificate, key: next.key } = new_serving(&signer, names, now)?;
        }
        Ok((next != *self).then_some(next))
    }

    fn is_valid_under(&self, authority: &str, names: &[String], now: Timestamp) -> bool {
        let verify = || {
            let served = certified_key(self.certificate.as_bytes(), self.key.as_bytes()).ok()?;
            let leaf = ParsedCertificate::try_from(served.cert.first()?).ok()?;
            let mut roots = RootCertStore::empty();
            roots.add(CertificateDer::from_pem_slice(authority.as_bytes()).ok()?).ok()?;
            let now = UnixTime::since_unix_epoch(Duration::try_from(now.as_duration()).ok()?);
            let algorithms = rustls::crypto::aws_lc_rs::default_provider().signature_verification_algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&leaf, &roots, &[], now, algorithms).ok()?;
            names.iter().try_for_each(|name| verify_server_name(&leaf, &ServerName::try_from(name.as_str()).ok()?).ok())
        };
        verify().is_some()
    }
}

fn unexpired(bundle: &str, now: Timestamp) -> Vec<(String, Validity)> {
    let certificates = bundle.split_inclusive("-----END CERTIFICATE-----").map(|pem| format!("{}\n", pem.trim()));
    certificates
        .filter_map(|pem| {
            Validity::of(pem.as_bytes()).filter(|validity| validity.end > now).map(|validity| (pem, validity))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::certificate::issue::service_names;

    fn day(number: i64) -> Timestamp {
        "2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * number)
    }

    fn step(data: &SecretData, published: bool, now: Timestamp) -> Option<SecretData> {
        data.renewed(&service_names("shop"), published, now).unwrap()
    }

    fn first() -> SecretData {
        step(&SecretData::default(), false, day(0)).unwrap()
    }

    fn is_trusted(served: &SecretData, bundle: &str, now: Timestamp) -> bool {
        unexpired(bundle, now).iter().any(|(pem, _)| served.is_valid_under(pem, &service_names("shop"), now))
    }

    #[test]
    fn an_empty_secret_is_filled_in_one_step_and_then_left_alone() {
        let data = first();
        assert!(is_trusted(&data, &data.bundle, day(0)));
        assert!(step(&data, true, day(0)).is_none());
        assert!(step(&data, true, day(240)).is_none());
    }

    #[test]
    fn an_ageing_certificate_is_replaced_under_the_same_authority() {
        let old = first();
        let new = step(&old, false, day(250)).unwrap();
        assert_eq!(new.bundle, old.bundle);
        assert!(new.key != old.key);
        assert!(is_trusted(&new, &old.bundle, day(600)));
    }

    #[test]
    fn a_new_authority_is_published_for_a_day_before_it_is_used() {
        let old = step(&first(), true, day(2400)).unwrap();
        let both = step(&old, true, day(2440)).unwrap();
        assert_eq!(both.certificate, old.certificate);
        assert_eq!(unexpired(&both.bundle, day(2440)).len(), 2);

        assert!(step(&both, true, day(2441) - SignedDuration::from_mins(1)).is_none());
        assert!(step(&both, false, day(2500)).is_none(), "the hub does not trust the new CA yet");
        let switched = step(&both, true, day(2441)).unwrap();
        assert!(is_trusted(&switched, &both.bundle, day(2441)));
        assert!(!is_trusted(&switched, &old.bundle, day(2441)));
    }

    #[test]
    fn over_twenty_years_a_replica_and_a_hub_one_step_apart_always_agree() {
        let mut data = first();
        for now in (1..365).map(|step| day(step * 20)) {
            let next = step(&data, true, now).unwrap_or(data.clone());
            assert!(is_trusted(&next, &data.bundle, now) && is_trusted(&data, &next.bundle, now), "{now}");
            assert!(next.bundle.matches("BEGIN").count() <= 2);
            data = next;
        }
    }

    #[test]
    fn whatever_cannot_be_served_is_replaced_at_once() {
        let good = first();
        let other = first();
        let elsewhere = SecretData::default().renewed(&service_names("bank"), false, day(0)).unwrap().unwrap();
        for (broken, now) in [
            (good.clone(), day(400)),
            (good.clone(), day(4000)),
            (elsewhere, day(1)),
            (SecretData { key: other.key, ..good.clone() }, day(1)),
            (SecretData { bundle: other.bundle, ..good.clone() }, day(1)),
            (SecretData { certificate: "junk".into(), ..good.clone() }, day(1)),
            (SecretData { bundle: "junk".into(), ..good.clone() }, day(1)),
        ] {
            let repaired = step(&broken, false, now).unwrap();
            assert!(is_trusted(&repaired, &repaired.bundle, now));
            assert!(step(&repaired, true, now).is_none());
        }
    }

    #[test]
    fn removing_the_authoritys_key_begins_a_rotation_without_a_break() {
        let old = SecretData { authority_key: String::new(), ..first() };
        let both = step(&old, true, day(5)).unwrap();
        assert_eq!(both.certificate, old.certificate);
        assert!(both.bundle.starts_with(&old.bundle) && both.bundle != old.bundle);
    }
}
