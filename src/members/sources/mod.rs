//! Where member records come from.

pub mod contexts;
pub mod import;
pub mod informer;
pub mod joined;
mod reflector;
