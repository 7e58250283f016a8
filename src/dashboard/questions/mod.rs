//! Asks kubefan's public API, as any client may, for what `insight` needs. `docs/dashboards.md` describes the calls.

pub mod application;
pub mod capacity;
mod client;
mod gaps;
mod listing;
pub mod manifest;
pub mod matrix;
mod roster;
pub mod spread;
pub mod types;

pub use self::client::{Client, FLEET, Failure};
pub use self::gaps::Gaps;

/// Fails, with advice, unless kubefan is there and lets the caller in.
pub async fn check_access(client: &Client) -> Result<(), Failure> {
    roster::Roster::read(client).await.map(drop)
}
