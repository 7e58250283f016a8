//! What is recorded, where, and for how long.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::any::AnyConnectOptions;

#[derive(Clone, Serialize, Deserialize)]
pub struct HistoryConfig {
    /// As in `CacheConfig`, which must have them too.
    pub types: Vec<String>,
    pub store: StoreLocation,
    /// With `None`, the store keeps the one that it has.
    pub retention: Option<Duration>,
    pub max_bytes: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub retention: Duration,
    pub max_bytes: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self { retention: Duration::from_hours(7 * 24), max_bytes: 2 << 30 };
}

/// It has no `Debug`, since a URL from the environment may hold a password.
#[derive(Clone, Serialize, Deserialize)]
pub enum StoreLocation {
    /// SQLite. The path is absolute.
    File(PathBuf),
    Postgres(String),
}

impl StoreLocation {
    /// `None` unless it is the URL of a PostgreSQL.
    pub fn postgres(url: &str) -> Option<Self> {
        let options: AnyConnectOptions = url.parse().ok()?;
        matches!(options.database_url.scheme(), "postgres" | "postgresql").then(|| Self::Postgres(url.to_owned()))
    }

    pub fn has_password(&self) -> bool {
        let Self::Postgres(url) = self else { return false };
        url.parse().is_ok_and(|AnyConnectOptions { database_url: url, .. }| {
            url.password().is_some() || url.query_pairs().any(|(key, _)| key.ends_with("password"))
        })
    }
}
