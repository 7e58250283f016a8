//! The vocabulary of the Kubernetes API. Nothing here opens a connection or a file.

pub mod accept;
pub mod body;
pub mod call;
pub mod field_selector;
pub mod json;
pub mod label_selector;
pub mod options;
pub mod path;
pub mod query;
pub mod reply;
pub mod review;
pub mod status;
pub mod table;
