//! The parsers and their invariants, taken by path because kubefan's library does not export them.

#![allow(dead_code, unused_imports)]

#[path = "../tests/properties/invariants.rs"]
pub mod invariants;
#[path = "../tests/properties/nested.rs"]
mod nested;
#[path = "../tests/properties/oracle.rs"]
mod oracle;
#[path = "../tests/properties/query_limits.rs"]
pub mod query_limits;

#[path = "../src/fleet"]
mod fleet {
    pub mod cursor;
    pub mod splice;
}

#[path = "../src/api"]
mod api {
    pub mod accept;
    pub mod discovery {
        pub mod catalog;
    }
    pub mod error;
    pub mod field_query;
    pub mod field_selector;
    pub mod item_form;
    pub mod json;
    pub mod json_parts;
    pub mod json_path;
    pub mod label_selector;
    pub mod names;
    pub mod path;
    pub mod protobuf;
    pub mod query;
    pub mod request_info;
    pub mod review;
    pub mod schema;
    pub mod table;
    pub mod text;
    pub mod user;
}

#[path = "../src/workloads"]
mod workloads {
    pub mod fields;
    pub mod group_kind;
    pub mod health;
    pub mod query;
}
