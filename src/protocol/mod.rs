//! The vocabulary of the Kubernetes API, with no I/O.

pub mod accept;
pub mod field_selector;
pub mod json;
pub mod label_selector;
pub mod options;
pub mod path;
pub mod query;
pub mod review;
pub mod status;
pub mod table;
