//! Discovery: which types a server serves.

pub mod catalog;
pub mod parse;
