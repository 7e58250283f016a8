//! What a fleet serves: its united catalog, its version and its OpenAPI.

mod openapi;
mod preference;
mod union;
mod version;

pub use self::openapi::{openapi_v2, openapi_v3, openapi_v3_paths};
pub(super) use self::preference::{common_version, newest_first};
pub use self::union::catalog;
pub use self::version::version;
