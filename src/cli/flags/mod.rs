//! Flags and value parsers that commands share.

pub mod cache;
pub mod duration;
pub mod filter;
pub mod fleet;
pub mod history;
pub mod hub;
pub mod import;
pub mod local;
pub mod scope;
pub mod values;
