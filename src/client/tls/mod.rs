//! Server verification and client certificates. Where Go and rustls differ, this follows Go, as kubectl does.

mod algorithms;
mod chain;
mod p521;
mod pem;
mod rejection;
mod rules;
mod verifier;

pub use self::pem::certified_key;
pub(super) use self::rejection::{describe_failure, describe_rejection, parse_alert};
pub(super) use self::verifier::ServerVerifier;
