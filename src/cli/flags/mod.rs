//! Flags and value parsers that commands share.

pub mod cache;
pub mod duration;
pub mod filter;
pub mod fleet;
pub mod hub;
pub mod import;
pub mod local;
pub mod values;
