//! What the commands print.

pub mod json;
pub mod table;
pub mod terminal;
