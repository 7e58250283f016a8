//! OpenID Connect ID tokens as bearer tokens.

mod authenticator;
mod claims;
mod error;
mod keys;

pub use self::authenticator::OidcAuthenticator;
pub use self::claims::ClaimRules;
pub use self::error::OidcError;
pub use self::keys::{KeySet, https_url};
