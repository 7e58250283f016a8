//! Discovery: which types a server serves.

pub mod catalog;
pub mod parse;
pub mod self_reviews;
pub mod unite;
