//! What is served: by each member, by a fleet, and by kubefan itself.

pub mod catalog;
pub mod parse;
