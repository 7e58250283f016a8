//! Verifies an ID token's signature and standard claims.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Header, Validation};
use serde_json::Value;
use tokio::time::Instant;

use super::claims::{ClaimRules, OidcUser};
use super::error::OidcError;
use super::keys::{KeySet, SigningKey};

/// kube-apiserver allows for an issuer whose clock is ahead, but gives an expired token no leeway.
const NOT_BEFORE_LEEWAY_SECONDS: u64 = 60;

pub struct OidcAuthenticator {
    pub issuer: String,
    pub client_id: String,
    pub algorithms: Vec<Algorithm>,
    pub keys: KeySet,
    pub rules: ClaimRules,
}

impl OidcAuthenticator {
    /// `None` if the token does not claim to come from this issuer.
    pub async fn authenticate(&self, token: &str) -> Result<Option<OidcUser>, OidcError> {
        let unverified = jsonwebtoken::dangerous::insecure_decode_claims::<Value>(token);
        if !unverified.is_ok_and(|claims| claims["iss"] == self.issuer) {
            return Ok(None);
        }
        let header = jsonwebtoken::decode_header(token).ok().filter(|header| self.algorithms.contains(&header.alg));
        let header = header.ok_or_else(|| rejected("is not signed with one of --oidc-signing-algs"))?;

        let arrived = Instant::now();
        if let Some(claims) = self.verify(token, &header, &self.keys.current().await.keys)? {
            return self.rules.user(&claims).map(Some);
        }
        // The issuer may have rotated its keys.
        let fresh = self.keys.fetched_after(arrived).await;
        match self.verify(token, &header, &fresh.keys)? {
            Some(claims) => self.rules.user(&claims).map(Some),
            None => Err(fresh.error.clone().unwrap_or_else(|| rejected("is not signed by a key of the issuer"))),
        }
    }

    /// The token's claims, or `None` if none of these keys signed it.
    fn verify(&self, token: &str, header: &Header, keys: &[SigningKey]) -> Result<Option<Value>, OidcError> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.client_id]);
        validation.validate_nbf = true;
        validation.leeway = NOT_BEFORE_LEEWAY_SECONDS;
        validation.reject_tokens_expiring_in_less_than = NOT_BEFORE_LEEWAY_SECONDS;

        let is_candidate = |key: &&SigningKey| {
            key.decoding_key.family() == header.alg.family() && (header.kid.is_none() || key.id == header.kid)
        };
        for key in keys.iter().filter(is_candidate) {
            return Err(
                match jsonwebtoken::decode(token, &key.decoding_key, &validation).map_err(|error| error.into_kind()) {
                    Ok(verified) => return Ok(Some(verified.claims)),
                    Err(ErrorKind::InvalidSignature) => continue,
                    Err(ErrorKind::ExpiredSignature) => rejected("has expired"),
                    Err(ErrorKind::ImmatureSignature) => rejected("is not valid yet"),
                    Err(ErrorKind::InvalidAudience) => rejected("is meant for another audience"),
                    Err(ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim)) => {
                        rejected(&format!("has no valid {claim:?}"))
                    }
                    Err(_) => rejected("is malformed"),
                },
            );
        }
        Ok(None)
    }
}

fn rejected(reason: &str) -> OidcError {
    OidcError::Rejected(reason.to_owned())
}
