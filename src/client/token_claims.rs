//! What a bearer token says of itself, if it is a JWT. Its signature is not checked.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT;
use jiff::Timestamp;
use serde_json::Value;

pub struct TokenClaims(Value);

pub struct ServiceAccountName<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl TokenClaims {
    pub fn of(token: &str) -> Option<Self> {
        let payload = URL_SAFE_NO_PAD_INDIFFERENT.decode(token.split('.').nth(1)?).ok()?;
        serde_json::from_slice(&payload).ok().map(Self)
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.0["exp"].as_f64()? as i64).ok()
    }

    /// For a ServiceAccount's token, this is its user name.
    pub fn subject(&self) -> Option<&str> {
        self.0["sub"].as_str()
    }

    pub fn service_account(&self) -> Option<ServiceAccountName<'_>> {
        let (namespace, name) = self.subject()?.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(ServiceAccountName { namespace, name })
    }

    /// A token has none if it is from before Kubernetes 1.30, or if a controller wrote it into a Secret.
    pub fn id(&self) -> Option<&str> {
        self.0["jti"].as_str()
    }
}
