//! How much the store keeps. It remembers that, so that a command that names no limits deletes nothing early.

use std::time::Duration;

use super::database::{Database, Writer};
use super::error::StoreError;
use crate::history::config::{HistoryConfig, Limits};

const RETENTION: &str = "retention";
const SIZE: &str = "size";

impl Database {
    pub async fn limits(&self) -> Result<Limits, StoreError> {
        let query = sqlx::query_as::<_, (String, i64)>("SELECT name, amount FROM limits");
        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        let amount = |wanted: &str| rows.iter().find(|(name, _)| name == wanted).map(|(_, amount)| *amount as u64);
        Ok(Limits {
            retention: amount(RETENTION).map_or(Limits::DEFAULT.retention, Duration::from_secs),
            max_bytes: amount(SIZE).unwrap_or(Limits::DEFAULT.max_bytes),
        })
    }
}

impl Writer<'_> {
    /// Those that the configuration has.
    pub async fn save_limits(&self, config: &HistoryConfig) -> Result<(), StoreError> {
        for (name, amount) in [(RETENTION, config.retention.map(|it| it.as_secs())), (SIZE, config.max_bytes)] {
            let Some(amount) = amount else { continue };
            let save = sqlx::query(
                "INSERT INTO limits (name, amount) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET amount = excluded.amount",
            );
            let save = save.bind(name).bind(i64::try_from(amount).unwrap_or(i64::MAX));
            self.write(async |pool| Ok(save.execute(&pool).await.map(drop)?)).await?;
        }
        Ok(())
    }
}
