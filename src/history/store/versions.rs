//! Reads versions: those that were current at a moment, and those that were made between two.

use std::sync::Arc;

use futures::TryStreamExt;
use sqlx::AssertSqlSafe;

use super::compression::Compressed;
use super::database::Database;
use super::error::StoreError;
use crate::api::changes::ChangeDetails;
use crate::history::clock::Micros;

/// The first `$5` objects from the key `$2` up to `$3` that existed at the time `$4`, each with the time of its version then.
/// The `+ 0` keeps the planner on the index by key.
const EXISTING: &str = "SELECT key, max(time) AS time FROM versions \
                        WHERE stream = $1 AND key >= $2 AND key < $3 AND time + 0 <= $4 GROUP BY key \
                        HAVING max(time) = max(CASE WHEN action <> 1 THEN time END) ORDER BY key LIMIT $5";
/// Of the compressed versions that one call returns.
const MAX_BYTES: usize = 4 << 20;

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Deleted = 1,
    Created = 2,
    Changed = 3,
    StatusChanged = 4,
}

#[derive(Clone)]
pub struct KeyRange {
    pub start: Vec<u8>,
    /// The first key that is not in the range.
    pub end: Vec<u8>,
}

pub struct StoredKey {
    pub key: Vec<u8>,
    pub digest: i64,
}

pub struct StoredObjects {
    /// Each with its key, in order.
    pub objects: Vec<(Vec<u8>, Compressed)>,
    pub may_have_more: bool,
}

pub struct ChangeFilter {
    /// The changes after this time, and up to `until`.
    pub after: Micros,
    pub until: Micros,
    pub namespace: Option<String>,
    pub key: Option<String>,
    pub with_status: bool,
    pub limit: usize,
}

pub struct StoredChange {
    pub time: Micros,
    pub key: Vec<u8>,
    pub action: Action,
    pub details: ChangeDetails,
}

impl KeyRange {
    /// No key is outside it, since keys are UTF-8.
    pub fn all() -> Self {
        Self { start: Vec::new(), end: vec![0xff] }
    }

    pub fn of_namespace(namespace: &str) -> Self {
        // `0` is the byte after `/`.
        Self { start: format!("{namespace}/").into(), end: format!("{namespace}0").into() }
    }

    pub fn of_key(key: &str) -> Self {
        Self { start: key.into(), end: format!("{key}\0").into() }
    }

    pub fn advance_past(&mut self, key: &[u8]) {
        self.start = [key, b"\0"].concat().max(std::mem::take(&mut self.start));
    }
}

impl Database {
    pub async fn objects_at(
        &self,
        stream: i64,
        range: &KeyRange,
        time: Micros,
        limit: usize,
    ) -> Result<StoredObjects, StoreError> {
        // SQLite keeps the order of the tables around a CROSS JOIN.
        let sql = format!(
            "SELECT e.key, b.content, v.content FROM ({EXISTING}) AS e CROSS JOIN versions AS v \
             LEFT JOIN bases AS b ON b.stream = $1 AND b.id = v.base WHERE v.stream = $1 AND v.time = e.time ORDER BY e.key"
        );
        let query = sqlx::query_as::<_, (Vec<u8>, Option<Vec<u8>>, Vec<u8>)>(AssertSqlSafe(sql));
        let query = query.bind(stream).bind(range.start.clone()).bind(range.end.clone()).bind(time).bind(limit as i64);

        self.read(async |pool| {
            let mut objects: Vec<(Vec<u8>, Compressed)> = Vec::new();
            let mut bytes = 0;
            let mut rows = query.fetch(&pool);
            while let Some((key, base, content)) = rows.try_next().await? {
                let base = base.ok_or(StoreError::DamagedVersion)?;
                let shared = objects.last().map(|(_, last)| &last.base).filter(|last| ***last == *base).cloned();
                bytes += content.len() + if shared.is_some() { 0 } else { base.len() };
                objects.push((key, Compressed { base: shared.unwrap_or_else(|| base.into()), content }));
                if bytes > MAX_BYTES {
                    break;
                }
            }
            Ok(StoredObjects { may_have_more: bytes > MAX_BYTES || objects.len() == limit, objects })
        })
        .await
    }

    pub async fn keys_at(
        &self,
        stream: i64,
        range: &KeyRange,
        time: Micros,
        limit: usize,
    ) -> Result<Vec<StoredKey>, StoreError> {
        let sql = format!(
            "SELECT e.key, v.digest FROM ({EXISTING}) AS e CROSS JOIN versions AS v \
             WHERE v.stream = $1 AND v.time = e.time ORDER BY e.key"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql));
        let query = query.bind(stream).bind(range.start.clone()).bind(range.end.clone()).bind(time).bind(limit as i64);
        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        Ok(rows.into_iter().map(|(key, digest)| StoredKey { key, digest }).collect())
    }

    /// `None` if the object did not exist then.
    pub async fn object_at(&self, stream: i64, key: &[u8], time: Micros) -> Result<Option<Compressed>, StoreError> {
        let query = sqlx::query_as::<_, (i64, Option<Vec<u8>>, Vec<u8>)>(
            "SELECT v.action, b.content, v.content FROM versions AS v LEFT JOIN bases AS b ON b.stream = $1 AND b.id = v.base \
             WHERE v.stream = $1 AND v.time = (SELECT max(time) FROM versions WHERE stream = $1 AND key = $2 AND time <= $3)",
        );
        let query = query.bind(stream).bind(key.to_vec()).bind(time);
        let row = self.read(async |pool| Ok(query.fetch_optional(&pool).await?)).await?;
        let Some((_, base, content)) = row.filter(|(action, ..)| *action != Action::Deleted as i64) else {
            return Ok(None);
        };
        Ok(Some(Compressed { base: Arc::from(base.ok_or(StoreError::DamagedVersion)?), content }))
    }

    /// The newest first.
    pub async fn changes(&self, stream: i64, filter: &ChangeFilter) -> Result<Vec<StoredChange>, StoreError> {
        let (scope, value) = match (&filter.key, &filter.namespace) {
            (Some(key), _) => ("AND key = $6", Some(key)),
            (None, Some(namespace)) => ("AND namespace = $6", Some(namespace)),
            (None, None) => ("", None),
        };
        let sql = format!(
            "SELECT time, key, action, details FROM versions \
             WHERE stream = $1 AND time > $2 AND time <= $3 AND action <= $4 {scope} ORDER BY time DESC LIMIT $5"
        );
        let last_action = if filter.with_status { Action::StatusChanged } else { Action::Changed };
        let query = sqlx::query_as::<_, (i64, Vec<u8>, i64, String)>(AssertSqlSafe(sql));
        let query = query.bind(stream).bind(filter.after).bind(filter.until).bind(last_action as i64);
        let query = value.iter().fold(query.bind(filter.limit as i64), |query, it| query.bind(it.as_bytes().to_vec()));

        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        let change = |(time, key, action, details): (i64, Vec<u8>, i64, String)| {
            let actions = [Action::Deleted, Action::Created, Action::Changed, Action::StatusChanged];
            let action = actions.into_iter().find(|known| *known as i64 == action)?;
            let details =
                if details.is_empty() { ChangeDetails::default() } else { serde_json::from_str(&details).ok()? };
            Some(StoredChange { time, key, action, details })
        };
        rows.into_iter().map(change).collect::<Option<_>>().ok_or(StoreError::DamagedVersion)
    }
}
