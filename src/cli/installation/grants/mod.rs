//! The roles and bindings on the hub that give a user or a group a fleet.

pub mod migration;
mod objects;
mod stored;

pub use self::objects::{SELECTOR, Subject, Target};
pub use self::stored::{HubRbac, rules_of, subjects_of};
