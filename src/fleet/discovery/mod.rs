//! What a fleet serves: its united catalog, its version and its OpenAPI.

mod memo;
mod openapi;
mod preference;
mod union;
mod version;

pub use self::memo::Memo;
pub use self::openapi::{openapi_v2, openapi_v3, openapi_v3_paths};
pub(super) use self::preference::{common_version, newest_first};
pub use self::union::{catalog, count_resources};
pub use self::version::version;
