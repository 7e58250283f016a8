//! Where member records come from.

mod access;
pub mod contexts;
pub mod fleets;
pub mod import;
pub mod informer;
pub mod joined;
mod list_status;
mod reflector;
