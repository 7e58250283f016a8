//! Derives a member's name from the name of a context or an imported record.
//!
//! RBAC rules and scripts hold these names, so the rule must never change, and must not depend on other members.

use crate::api::digest::sha256_hex;
use crate::api::names::is_dns_label;

const MAX_LENGTH: usize = 63;
const HASH_BYTES: usize = 4;

pub fn derive_name(original: &str) -> String {
    if is_dns_label(original) {
        return original.to_owned();
    }
    let name = slug(original);
    if original.is_ascii() && is_dns_label(&name) { name } else { hashed_name(original) }
}

/// Appends a hash of `original`, for names that would otherwise be invalid or could collide.
pub fn hashed_name(original: &str) -> String {
    let hash = sha256_hex(original, HASH_BYTES);
    let name = slug(original);
    // Cloud providers put the cluster's own name last.
    let tail = &name[name.len().saturating_sub(MAX_LENGTH - 1 - hash.len())..];
    format!("{tail}-{hash}").trim_start_matches('-').to_owned()
}

fn slug(original: &str) -> String {
    let lower = original.strip_prefix("https://").unwrap_or(original).to_ascii_lowercase();
    lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_rule_gives_the_names_that_users_already_rely_on() {
        for (original, name) in [
            ("kind--east", "kind--east"),
            ("Prod_EU", "prod-eu"),
            ("arn:aws:eks:eu-west-1:111122223333:cluster/shop", "arn-aws-eks-eu-west-1-111122223333-cluster-shop"),
            ("gke_acme_europe-west1-b_shop", "gke-acme-europe-west1-b-shop"),
            ("default/api-ocp-example-com:6443/kube:admin", "default-api-ocp-example-com-6443-kube-admin"),
            ("https://east.example:6443/", "east-example-6443"),
            (
                "arn:aws:eks:ap-southeast-2:111122223333:cluster/payments-production-blue",
                "theast-2-111122223333-cluster-payments-production-blue-7cf8634f",
            ),
            ("生产-1", "1-656cbd4f"),
            ("", "e3b0c442"),
        ] {
            assert_eq!(derive_name(original), name);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_a_dns_label(original in "[-_:/a-cA-C0é]{0,90}|.{0,90}") {
            prop_assert!(is_dns_label(&derive_name(&original)));
        }
    }
}
