//! The page's questions, and their answers, which stay current for as long as they are wanted.
//!
//! An answer has a summary and rows by key. After its first update, only what has changed is sent. These forms are private,
//! and change with the page: `typescript.rs` generates the page's types from them.

mod application;
mod capacity;
mod changes;
mod clusters;
mod coverage;
mod found;
mod log;
mod matrix;
mod object;
mod problems;
mod publisher;
mod question;
mod search;
mod state;
mod table;
#[cfg(test)]
mod typescript;

pub use self::question::{Inquiry, answer};
