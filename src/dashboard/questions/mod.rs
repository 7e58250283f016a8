//! Reads what `where`, `capacity` and the page show, through kubefan's public API. `docs/dashboards.md` describes the
//! requests.

pub mod application;
pub mod capacity;
mod client;
mod cluster_list;
pub mod discovery;
pub mod distribution;
mod error;
mod list_watch;
pub mod manifest;
pub mod matrix;
mod omissions;
mod resource_type;

pub use self::client::{Client, FLEET};
pub use self::error::ReadError;

/// Fails, with advice, unless kubefan is installed and the user may list its clusters.
pub async fn check_access(client: &Client) -> Result<(), ReadError> {
    cluster_list::ClusterList::read(client).await.map(drop)
}
