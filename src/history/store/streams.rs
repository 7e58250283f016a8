//! Streams and their spans.

use serde::{Deserialize, Serialize};

use super::compression::decompress_json;
use super::database::{Database, Writer};
use super::error::StoreError;
use crate::api::table::Columns;
use crate::cache::TypeInfo;
use crate::history::clock::Micros;

const STREAMS: &str = "SELECT id, member, resource, horizon, head, version, bytes, \
                       coalesce((SELECT min(since) FROM spans WHERE stream = streams.id), 0) FROM streams";

#[derive(Clone, Debug)]
pub struct Stream {
    pub id: i64,
    pub member: String,
    /// As in `deployments.apps`.
    pub resource: String,
    pub horizon: Micros,
    pub head: Micros,
    pub version: u64,
    pub bytes: u64,
    /// The earliest moment that can be read. `None` until the first span has begun.
    pub start: Option<Micros>,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub since: Micros,
    pub until: Micros,
    /// Empty if it has not ended, or if nobody knows why it has.
    pub cause: String,
}

/// How the member served the type during a span.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TypeDescription {
    pub version: String,
    pub list_kind: Option<String>,
    pub is_namespaced: bool,
    pub columns: Columns,
}

impl TypeDescription {
    pub fn of(info: &TypeInfo) -> Self {
        Self {
            version: info.served.path.version.clone(),
            list_kind: info.list_kind.clone(),
            is_namespaced: info.served.is_namespaced,
            columns: info.columns.clone(),
        }
    }
}

type StreamRow = (i64, String, String, i64, i64, i64, i64, i64);

fn stream((id, member, resource, horizon, head, version, bytes, first_span): StreamRow) -> Stream {
    let start = (first_span != 0).then_some(first_span.max(horizon));
    Stream { id, member, resource, horizon, head, version: version as u64, bytes: bytes.max(0) as u64, start }
}

fn span(since: Micros, until: Micros, cause: &[u8]) -> Span {
    Span { since, until, cause: String::from_utf8_lossy(cause).into_owned() }
}

impl Database {
    pub async fn streams(&self) -> Result<Vec<Stream>, StoreError> {
        let rows = self.read(async |pool| Ok(sqlx::query_as(STREAMS).fetch_all(&pool).await?)).await?;
        Ok(rows.into_iter().map(stream).collect())
    }

    pub async fn streams_of_type(&self, resource: &str) -> Result<Vec<Stream>, StoreError> {
        let query = sqlx::query_as(sqlx::AssertSqlSafe(format!("{STREAMS} WHERE resource = $1"))).bind(resource);
        let rows = self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await?;
        Ok(rows.into_iter().map(stream).collect())
    }

    pub async fn stream(&self, member: &str, resource: &str) -> Result<Option<Stream>, StoreError> {
        let query = sqlx::query_as(sqlx::AssertSqlSafe(format!("{STREAMS} WHERE resource = $1 AND member = $2")));
        let query = query.bind(resource).bind(member);
        Ok(self.read(async |pool| Ok(query.fetch_optional(&pool).await?)).await?.map(stream))
    }

    /// The last span that begins at `time` or before.
    pub async fn span_at(&self, stream: i64, time: Micros) -> Result<Option<(Span, TypeDescription)>, StoreError> {
        let query = sqlx::query_as::<_, (i64, i64, Vec<u8>, Vec<u8>)>(
            "SELECT since, until, cause, description FROM spans WHERE stream = $1 AND since <= $2 ORDER BY since DESC LIMIT 1",
        );
        let row = self.read(async |pool| Ok(query.bind(stream).bind(time).fetch_optional(&pool).await?)).await?;
        let Some((since, until, cause, description)) = row else { return Ok(None) };
        Ok(Some((span(since, until, &cause), decompress_json(&description)?)))
    }

    /// The span of `span_at`, and all later ones, in order.
    pub async fn spans_from(&self, stream: i64, time: Micros) -> Result<Vec<Span>, StoreError> {
        let query = sqlx::query_as::<_, (i64, i64, Vec<u8>)>(
            "SELECT since, until, cause FROM spans WHERE stream = $1 \
             AND since >= coalesce((SELECT max(since) FROM spans WHERE stream = $1 AND since <= $2), 0) ORDER BY since",
        );
        let rows = self.read(async |pool| Ok(query.bind(stream).bind(time).fetch_all(&pool).await?)).await?;
        Ok(rows.into_iter().map(|(since, until, cause)| span(since, until, &cause)).collect())
    }
}

impl Writer<'_> {
    /// Does nothing if the stream exists, or if another writer takes the id first.
    pub async fn create_stream(&self, member: &str, resource: &str, head: Micros) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO streams (id, member, resource, horizon, head, version, epoch, epoch_versions, bytes) \
             VALUES ((SELECT coalesce(max(id), 0) + 1 FROM streams), $1, $2, $3, $3, 0, 0, 0, 0) ON CONFLICT DO NOTHING",
        );
        let insert = insert.bind(member).bind(resource).bind(head);
        self.write(async |pool| Ok(insert.execute(&pool).await.map(drop)?)).await
    }
}
