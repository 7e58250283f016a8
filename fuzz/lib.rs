//! The parsers and their invariants, taken by path because kubefan's library does not export them.

#![allow(dead_code)]

#[path = "../tests/properties/invariants.rs"]
pub mod invariants;
#[path = "../src/api/names.rs"]
mod names;
#[path = "../tests/properties/oracle.rs"]
mod oracle;

#[path = "../src/fleet"]
mod fleet {
    pub mod cursor;
    pub mod splice;
}

#[path = "../src/protocol"]
mod protocol {
    pub mod field_selector;
    pub mod json;
    pub mod label_selector;
    pub mod path;
    pub mod query;
    pub mod review;
    pub mod status;
    pub mod table;
}
