//! The parsers and their invariants, taken by path because kubefan's library does not export them.

#![allow(dead_code)]

#[path = "../tests/properties/invariants.rs"]
pub mod invariants;
#[path = "../tests/properties/oracle.rs"]
mod oracle;

#[path = "../src/fleet"]
mod fleet {
    pub mod cursor;
    pub mod splice;
}

#[path = "../src/api"]
mod api {
    pub mod error;
    pub mod field_selector;
    pub mod json;
    pub mod label_selector;
    pub mod names;
    pub mod path;
    pub mod query;
    pub mod review;
    pub mod table;
}
