//! The commands' access to one cluster's Kubernetes API.

mod changes;
mod client;
mod object;
pub mod rights;

pub use self::changes::Changes;
pub use self::client::{ApiClient, ApiError, FIELD_MANAGER};
pub use self::object::{condition, display_name, elements, path_of, text};
