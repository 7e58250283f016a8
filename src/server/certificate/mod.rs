//! The server's own certificate, renewed with no restart.

mod files;
mod issue;
mod renewal;
mod secret;
mod serving;

pub use self::serving::ServingCertificate;
