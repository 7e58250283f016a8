//! Why an ID token was not accepted.

/// Never quotes the token.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OidcError {
    #[error("the OIDC token {0}")]
    Rejected(String),
    #[error("cannot fetch the keys of the OIDC issuer: {0}")]
    IssuerUnavailable(String),
}
