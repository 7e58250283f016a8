//! The vocabulary of the Kubernetes API. Nothing here opens a connection or a file.

pub mod accept;
pub mod digest;
pub mod discovery;
pub mod elapsed;
pub mod error;
pub mod field_query;
pub mod field_selector;
pub mod item_form;
pub mod json;
pub mod json_parts;
pub mod json_path;
pub mod json_stream;
pub mod label_selector;
pub mod list_options;
pub mod names;
pub mod path;
pub mod query;
pub mod request_info;
pub mod review;
pub mod schema;
pub mod status;
pub mod table;
pub mod text;
pub mod user;
pub mod verbs;
pub mod watch;
