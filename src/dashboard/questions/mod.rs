//! Reads what `where`, `capacity` and the page show, through kubefan's public API. `docs/dashboards.md` describes the
//! requests.

pub mod application;
pub mod capacity;
mod client;
pub mod cluster_list;
pub mod discovery;
pub mod distribution;
mod error;
mod list_watch;
pub mod manifest;
pub mod matrix;
mod omissions;
mod resource_type;
mod scope;
mod single_member;

pub use self::client::{Client, FLEET};
pub use self::error::ReadError;
pub use self::scope::Scope;

/// Fails, with advice, unless kubefan is installed and the user may use the client's scope.
pub async fn check_access(client: &Client) -> Result<(), ReadError> {
    cluster_list::ClusterList::read(client).await.map(drop)
}
