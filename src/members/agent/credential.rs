//! Whether an agent has dialed with the credential of the present record.
//!
//! The hub's word is not enough: it and each replica go on accepting a token for some seconds after it is revoked, and
//! a tunnel lasts for much longer. Through the hub a replica never sees the token, so it compares the agent's identity.

use crate::api::digest::sha256_hex;
use crate::api::user::UserInfo;
use crate::client::TokenClaims;

/// The extra in which kube-apiserver tells a token's id, as `JTI=ID`.
const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

/// The ServiceAccount token that a record holds for its agent.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentCredential {
    /// Shows when the token is replaced.
    digest: String,
    user: String,
    id: Option<String>,
    /// The ServiceAccount was made for this one token.
    has_own_account: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CredentialMatch {
    Same,
    Other,
    Unknown,
}

impl AgentCredential {
    /// `own_account` names the ServiceAccount that `join` made for the record's token. `None` for another kind of token.
    pub fn of(token: &str, own_account: Option<&str>) -> Option<Self> {
        let claims = TokenClaims::of(token)?;
        let account = claims.service_account()?;
        Some(Self {
            digest: sha256_hex(token, 16),
            user: claims.subject()?.to_owned(),
            id: claims.id().map(|id| format!("JTI={id}")),
            has_own_account: own_account == Some(account.name),
        })
    }

    pub(super) fn compare(&self, agent: &UserInfo) -> CredentialMatch {
        if agent.name != self.user {
            return CredentialMatch::Other;
        }
        match agent.extra.get(CREDENTIAL_ID).and_then(|ids| ids.first()) {
            Some(id) if Some(id) == self.id.as_ref() => CredentialMatch::Same,
            Some(id) if id.starts_with("JTI=") => CredentialMatch::Other,
            _ if self.has_own_account => CredentialMatch::Same,
            _ => CredentialMatch::Unknown,
        }
    }
}
