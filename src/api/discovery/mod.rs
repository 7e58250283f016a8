//! What is served: by each member, by a fleet, and by kubefan itself.

pub mod announce;
pub mod catalog;
pub mod documents;
pub mod openapi;
pub mod own;
pub mod parse;
pub mod union;
