//! Reads versions: those that were current at a moment, and those that were made between two.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::columns::{decode_details, namespace_number};
use super::compression::Compressed;
use super::database::Database;
use super::epochs::{UNCHANGED_IN_EPOCH, WRITTEN_IN_EPOCH, epoch_at};
use super::error::StoreError;
use super::rows::number_list;
use crate::api::changes::ChangeDetails;
use crate::history::clock::Micros;

/// Of the bases that one call returns.
const MAX_BASE_BYTES: i64 = 4 << 20;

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

/// Some of the objects in a range of keys.
pub struct Existing<T> {
    /// Each with its key, in order. There may be none although more follow.
    pub objects: Vec<(Vec<u8>, T)>,
    /// The part of the range that has not been read.
    pub rest: Option<KeyRange>,
}

pub struct ChangeFilter {
    /// The changes after this time, and up to `until`.
    pub after: Micros,
    pub until: Micros,
    pub keys: KeyRange,
    /// The one that all those keys have.
    pub namespace: Option<String>,
    /// The one name to read, in any namespace.
    pub name: Option<String>,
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

    pub fn of_key(key: &[u8]) -> Self {
        Self { start: key.into(), end: [key, b"\0"].concat() }
    }

    pub fn advance_past(&mut self, key: &[u8]) {
        self.start = [key, b"\0"].concat().max(std::mem::take(&mut self.start));
    }
}

impl Database {
    pub async fn objects_at(
        &self,
        stream: i64,
        range: KeyRange,
        time: Micros,
        limit: usize,
    ) -> Result<Existing<Compressed>, StoreError> {
        let columns = "v.content, v.base, (SELECT length(content) FROM bases WHERE stream = $1 AND id = v.base)";
        let read_row =
            |row: &AnyRow| Ok((row.try_get::<Vec<u8>, _>(1)?, row.try_get(2)?, row.try_get::<Option<i64>, _>(3)?));
        let Existing { mut objects, mut rest } =
            self.existing(stream, range.clone(), time, limit, columns, read_row).await?;

        // A base may be large, so only the objects whose bases fit are returned.
        let mut ids = BTreeSet::new();
        let mut bytes = 0;
        let fitting = objects.iter().take_while(|(_, (_, base, length))| {
            let fits = bytes <= MAX_BASE_BYTES;
            bytes += if fits && ids.insert(*base) { length.unwrap_or(0) } else { 0 };
            fits
        });
        let count = fitting.count();
        if let Some((start, _)) = objects.split_off(count).into_iter().next() {
            rest = Some(KeyRange { start, end: range.end });
        }

        let bases = self.bases(stream, ids).await?;
        let with_base =
            |(key, (content, base, _))| Some((key, Compressed { base: bases.get(&base)?.clone(), content }));
        let objects = objects.into_iter().map(with_base).collect::<Option<_>>().ok_or(StoreError::DamagedVersion)?;
        Ok(Existing { objects, rest })
    }

    async fn bases(&self, stream: i64, ids: BTreeSet<i64>) -> Result<HashMap<i64, Arc<[u8]>>, StoreError> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = format!("SELECT id, content FROM bases WHERE stream = $1 AND id IN ({})", number_list(ids));
        let query = sqlx::query_as::<_, (i64, Vec<u8>)>(AssertSqlSafe(sql)).persistent(false).bind(stream);
        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        Ok(rows.into_iter().map(|(id, content)| (id, content.into())).collect())
    }

    pub async fn digests_at(
        &self,
        stream: i64,
        range: KeyRange,
        time: Micros,
        limit: usize,
    ) -> Result<Existing<i64>, StoreError> {
        self.existing(stream, range, time, limit, "v.digest", |row| row.try_get(1)).await
    }

    /// `None` if the object did not exist then.
    pub async fn object_at(&self, stream: i64, key: &[u8], time: Micros) -> Result<Option<Compressed>, StoreError> {
        Ok(self.objects_at(stream, KeyRange::of_key(key), time, 1).await?.objects.pop().map(|(_, object)| object))
    }

    /// `columns` follow the key, and may read the version `v`.
    async fn existing<T: Send + Unpin>(
        &self,
        stream: i64,
        range: KeyRange,
        time: Micros,
        limit: usize,
        columns: &str,
        read_row: impl Fn(&AnyRow) -> sqlx::Result<T> + Sync,
    ) -> Result<Existing<T>, StoreError> {
        // SQLite keeps the order of the tables around a CROSS JOIN.
        let sql = format!(
            "SELECT e.key, {columns} FROM ( \
             SELECT * FROM ({UNCHANGED_IN_EPOCH} ORDER BY key LIMIT $6) AS unchanged UNION ALL \
             SELECT * FROM ({WRITTEN_IN_EPOCH} ORDER BY key LIMIT $6) AS written ORDER BY key LIMIT $6 \
             ) AS e CROSS JOIN versions AS v WHERE v.stream = $1 AND v.time = e.time"
        );

        self.read(async |pool| {
            let mut connection = pool.acquire().await?;
            let epoch = epoch_at(&mut connection, stream, time).await?;
            // One of the two parts may have few objects to give, and would otherwise read to the end for each page.
            let end = sqlx::query_scalar::<_, Vec<u8>>(
                "SELECT key FROM carried WHERE stream = $1 AND epoch = $2 AND key >= $3 AND key < $4 ORDER BY key LIMIT 1 OFFSET $5",
            );
            let end = end.bind(stream).bind(epoch).bind(&range.start).bind(&range.end).bind(2 * limit as i64);
            let end = if limit > 1 { end.fetch_optional(&mut *connection).await? } else { None };

            let query = sqlx::query(AssertSqlSafe(sql)).bind(stream).bind(epoch).bind(&range.start);
            let query = query.bind(end.as_ref().unwrap_or(&range.end)).bind(time).bind(limit as i64);
            let rows = query.try_map(|row: AnyRow| Ok((row.try_get(0)?, read_row(&row)?)));
            let mut objects: Vec<(Vec<u8>, T)> = rows.fetch_all(&mut *connection).await?;
            objects.sort_by(|a, b| a.0.cmp(&b.0));

            let last = objects.last().filter(|_| objects.len() == limit);
            let next = last.map(|(key, _)| [key, &b"\0"[..]].concat()).or(end);
            Ok(Existing { objects, rest: next.map(|start| KeyRange { start, end: range.end.clone() }) })
        })
        .await
    }

    /// The newest first.
    pub async fn changes(&self, stream: i64, filter: &ChangeFilter) -> Result<Vec<StoredChange>, StoreError> {
        let of_namespace = if filter.namespace.is_some() { "AND namespace = $9" } else { "" };
        let sql = format!(
            "SELECT time, key, action, details FROM versions WHERE stream = $1 AND time > $2 AND time <= $3 \
             AND action <= $4 AND key >= $5 AND key < $6 {of_namespace} \
             AND (length($8) = 1 OR key = substr($8, 2) OR substr(key, length(key) - length($8) + 1) = $8) \
             ORDER BY time DESC LIMIT $7"
        );
        let last_action = if filter.with_status { Action::StatusChanged } else { Action::Changed };
        let query = sqlx::query_as::<_, (i64, Vec<u8>, i64, String)>(AssertSqlSafe(sql));
        let query = query.bind(stream).bind(filter.after).bind(filter.until).bind(last_action as i64);
        let query = query.bind(&filter.keys.start).bind(&filter.keys.end).bind(filter.limit as i64);
        let query = query.bind(format!("/{}", filter.name.as_deref().unwrap_or_default()).into_bytes());
        let query = filter.namespace.iter().fold(query, |query, it| query.bind(namespace_number(it.as_bytes())));

        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        let change = |(time, key, action, details): (i64, Vec<u8>, i64, String)| {
            let actions = [Action::Deleted, Action::Created, Action::Changed, Action::StatusChanged];
            let action = actions.into_iter().find(|known| *known as i64 == action)?;
            Some(StoredChange { time, key, action, details: decode_details(&details)? })
        };
        rows.into_iter().map(change).collect::<Option<_>>().ok_or(StoreError::DamagedVersion)
    }
}
