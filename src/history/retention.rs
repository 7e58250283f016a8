//! Keeps the store within its age and its size. The oldest goes first, for all streams alike.

use std::time::Duration;

use super::clock::{Micros, SECOND, micros};
use super::store::{Database, StoreError, Stream};

/// This much stays whatever the size, so that a stream that is being written is never deleted.
pub const MIN_RETENTION: Duration = Duration::from_secs(60);
/// A stream is trimmed once it is too old by this part of the retention, and a store that is too large by this part of its age.
const STEPS: Micros = 50;

/// Returns the bytes that are left.
pub async fn enforce(database: &Database, now: Micros, retention: Duration, max_bytes: u64) -> Result<u64, StoreError> {
    let retention = micros(retention);
    let latest_horizon = now - micros(MIN_RETENTION);
    let mut horizon = now - retention;
    let mut slack = retention / STEPS;
    let mut streams = database.streams().await?;
    loop {
        let too_old = Vec::from_iter(streams.iter().filter(|stream| stream.horizon < horizon - slack));
        for stream in &too_old {
            trim(database, stream, horizon).await?;
        }
        if !too_old.is_empty() {
            streams = database.streams().await?;
        }

        let bytes = streams.iter().map(|stream| stream.bytes).sum();
        let oldest = streams.iter().map(|stream| stream.horizon).min().unwrap_or(now).max(horizon);
        if bytes <= max_bytes || oldest >= latest_horizon && slack == 0 {
            return Ok(bytes);
        }
        horizon = latest_horizon.min(oldest + ((now - oldest) / STEPS).max(SECOND));
        slack = 0;
    }
}

async fn trim(database: &Database, stream: &Stream, horizon: Micros) -> Result<(), StoreError> {
    if stream.head < horizon {
        return database.writer().await.delete_stream(stream).await;
    }
    let mut reached = Some(stream.horizon);
    while let Some(former) = reached.filter(|reached| *reached < horizon) {
        reached = database.writer().await.trim(stream.id, former, horizon).await?;
    }
    Ok(())
}
