//! Nobody sees or changes more than they were given.

mod escalation;
mod identity;
mod matrix;
mod revocation;
pub mod setup;
mod tunnels;

pub use self::tunnels::exchange_bytes;
