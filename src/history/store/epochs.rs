//! Epochs, which bound what a list must read. The schema describes them.

use sqlx::{AnyConnection, AssertSqlSafe};

use super::error::StoreError;
use crate::history::clock::Micros;

/// An epoch ends once it has this many versions for each object. More would make lists slower, and fewer the store larger.
const VERSIONS_PER_OBJECT: i64 = 6;
const MIN_VERSIONS: i64 = 32;
/// About what a row of `carried` or `epochs` takes.
pub const CARRIED_BYTES: i64 = 150;

/// The parameters of these two are the stream, the epoch, the first key, the key after the last, and the time. Each gives
/// the key of objects that existed then, and the time of their version. No object is in both.
pub const UNCHANGED_IN_EPOCH: &str = "SELECT key, time FROM carried AS c \
    WHERE stream = $1 AND epoch = $2 AND key >= $3 AND key < $4 \
    AND coalesce((SELECT min(time) FROM versions WHERE stream = $1 AND epoch = $2 AND key = c.key) > $5, true)";
/// The `+ 0` keeps the planner on the index by key.
pub const WRITTEN_IN_EPOCH: &str = "SELECT key, max(time) AS time FROM versions \
    WHERE stream = $1 AND epoch = $2 AND key >= $3 AND key < $4 AND time + 0 <= $5 \
    GROUP BY key HAVING max(time) = max(CASE WHEN action <> 1 THEN time END)";

pub fn is_full(versions: i64, objects: usize) -> bool {
    versions >= (objects as i64 * VERSIONS_PER_OBJECT).max(MIN_VERSIONS)
}

pub async fn epoch_at(connection: &mut AnyConnection, stream: i64, time: Micros) -> Result<i64, StoreError> {
    let query =
        sqlx::query_scalar("SELECT number FROM epochs WHERE stream = $1 AND since <= $2 ORDER BY since DESC LIMIT 1");
    Ok(query.bind(stream).bind(time).fetch_optional(connection).await?.unwrap_or(0))
}

/// Begins the next epoch at the stream's head. Returns the bytes that it has added.
pub async fn end_epoch(
    connection: &mut AnyConnection,
    stream: i64,
    epoch: i64,
    head: Micros,
) -> Result<i64, StoreError> {
    let carry = format!(
        "INSERT INTO carried (stream, epoch, time, key) SELECT $1, $2 + 1, time, key \
         FROM ({UNCHANGED_IN_EPOCH} UNION ALL {WRITTEN_IN_EPOCH}) AS existing ORDER BY key"
    );
    let carry = sqlx::query(AssertSqlSafe(carry))
        .bind(stream)
        .bind(epoch)
        .bind(Vec::<u8>::new())
        .bind(vec![0xff_u8])
        .bind(head);
    let carried = carry.execute(&mut *connection).await?.rows_affected();

    let begin = sqlx::query("INSERT INTO epochs (stream, since, number) VALUES ($1, $2, $3)");
    begin.bind(stream).bind(head).bind(epoch + 1).execute(&mut *connection).await?;
    let count = sqlx::query("UPDATE streams SET epoch = $2, epoch_versions = 0 WHERE id = $1");
    count.bind(stream).bind(epoch + 1).execute(connection).await?;
    Ok((carried as i64 + 1) * CARRIED_BYTES)
}
