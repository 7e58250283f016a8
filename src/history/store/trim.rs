//! Deletes the oldest part of a stream.

use std::collections::BTreeSet;

use sqlx::{AnyConnection, AssertSqlSafe};

use super::database::Writer;
use super::epochs::{CARRIED_BYTES, epoch_at};
use super::error::StoreError;
use super::rows::{ROW_BYTES, number_list};
use super::streams::Stream;
use crate::history::clock::Micros;

const VERSIONS_PER_TRANSACTION: i64 = 2000;

impl Writer<'_> {
    /// Moves the horizon towards `horizon`, as far as one transaction should. Returns where it is then, or `None` if another
    /// writer has moved it.
    pub async fn trim(&self, stream: i64, former: Micros, horizon: Micros) -> Result<Option<Micros>, StoreError> {
        self.write(async |pool| {
            let last = sqlx::query_scalar(
                "SELECT time FROM versions WHERE stream = $1 AND time > $2 ORDER BY time LIMIT 1 OFFSET $3",
            );
            let last = last.bind(stream).bind(former).bind(VERSIONS_PER_TRANSACTION).fetch_optional(&pool).await?;
            let horizon = horizon.min(last.unwrap_or(Micros::MAX));

            // This also locks the stream, so no version is added against a base that is about to go.
            let mut transaction = pool.begin().await?;
            let advance = sqlx::query("UPDATE streams SET horizon = $3 WHERE id = $1 AND horizon = $2 AND head >= $3");
            if advance.bind(stream).bind(former).bind(horizon).execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(None);
            }

            let bytes = delete_before(&mut transaction, stream, former, horizon).await?;
            let count = sqlx::query("UPDATE streams SET bytes = bytes - $2 WHERE id = $1").bind(stream).bind(bytes);
            count.execute(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(Some(horizon))
        })
        .await
    }

    /// Does nothing if its head has moved.
    pub async fn delete_stream(&self, stream: &Stream) -> Result<(), StoreError> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            let delete =
                sqlx::query("DELETE FROM streams WHERE id = $1 AND head = $2").bind(stream.id).bind(stream.head);
            if delete.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(());
            }
            for table in ["spans", "versions", "epochs", "carried", "bases"] {
                let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} WHERE stream = $1")));
                delete.bind(stream.id).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }
}

/// Deletes what no moment from `horizon` on needs, and returns its bytes. That was done up to `former` before.
async fn delete_before(
    connection: &mut AnyConnection,
    stream: i64,
    former: Micros,
    horizon: Micros,
) -> Result<i64, StoreError> {
    let replaced = "DELETE FROM versions WHERE stream = $1 AND time IN (SELECT coalesce( \
        (SELECT max(time) FROM versions WHERE stream = $1 AND epoch = v.epoch AND key = v.key AND time + 0 < v.time), \
        (SELECT time FROM carried WHERE stream = $1 AND epoch = v.epoch AND key = v.key)) \
        FROM versions AS v WHERE v.stream = $1 AND v.time > $2 AND v.time <= $3) RETURNING base, bytes";
    let deletions =
        "DELETE FROM versions WHERE stream = $1 AND time > $2 AND time <= $3 AND action = 1 RETURNING base, bytes";
    let [replaced, deletions] =
        [replaced, deletions].map(|sql| sqlx::query_as::<_, (i64, i64)>(sql).bind(stream).bind(former).bind(horizon));

    let mut versions = replaced.fetch_all(&mut *connection).await?;
    let of_epochs = delete_carried(connection, stream, former, horizon).await?;
    versions.extend(deletions.fetch_all(&mut *connection).await?);

    let bases = number_list(BTreeSet::from_iter(versions.iter().map(|(base, _)| *base).chain([0])));
    let unused = format!(
        "DELETE FROM bases WHERE stream = $1 AND id IN ({bases}) \
         AND NOT EXISTS (SELECT 1 FROM versions WHERE stream = $1 AND base = bases.id) RETURNING length(content)"
    );
    let unused = sqlx::query_scalar(AssertSqlSafe(unused)).persistent(false).bind(stream);
    let mut lengths: Vec<i64> = unused.fetch_all(&mut *connection).await?;

    // The span before the horizon stays, since it has the cause of a gap that the horizon may be in.
    let spans = sqlx::query_scalar::<_, i64>(
        "DELETE FROM spans WHERE stream = $1 AND since < (SELECT max(since) FROM spans WHERE stream = $1 AND since <= $2) \
         RETURNING length(description)",
    );
    lengths.extend(spans.bind(stream).bind(horizon).fetch_all(connection).await?);

    let of_versions: i64 = versions.iter().map(|(_, bytes)| bytes).sum();
    Ok(of_versions + of_epochs + lengths.iter().map(|length| ROW_BYTES as i64 + length).sum::<i64>())
}

/// Of the epochs that have ended, and of the objects that have changed since they were carried. Returns their bytes.
async fn delete_carried(
    connection: &mut AnyConnection,
    stream: i64,
    former: Micros,
    horizon: Micros,
) -> Result<i64, StoreError> {
    let epoch = epoch_at(connection, stream, horizon).await?;
    let changed = sqlx::query(
        "DELETE FROM carried WHERE stream = $1 AND epoch = $2 \
         AND key IN (SELECT key FROM versions WHERE stream = $1 AND time > $3 AND time <= $4 AND epoch + 0 = $2)",
    );
    let mut rows =
        changed.bind(stream).bind(epoch).bind(former).bind(horizon).execute(&mut *connection).await?.rows_affected();
    for ended in
        ["DELETE FROM carried WHERE stream = $1 AND epoch < $2", "DELETE FROM epochs WHERE stream = $1 AND number < $2"]
    {
        rows += sqlx::query(ended).bind(stream).bind(epoch).execute(&mut *connection).await?.rows_affected();
    }
    Ok(rows as i64 * CARRIED_BYTES)
}
