//! Where member records come from.

pub mod contexts;
pub mod fleets;
pub mod import;
pub mod informer;
pub mod joined;
mod reflector;
