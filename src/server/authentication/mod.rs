//! Who the caller is.

mod authenticator;
mod client_ca;

pub use self::authenticator::{AuthenticationMethod, Authenticator};
pub use self::client_ca::{ClientCa, Peer};
