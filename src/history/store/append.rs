//! Adds versions to a stream and moves its head, in one transaction.
//!
//! The transaction counts only if the head is still where the writer believes it to be. So replicas need no lease, and a
//! change that several have received is stored once.

use std::collections::{BTreeSet, HashMap};

use sqlx::{AnyConnection, AssertSqlSafe};

use super::columns::{encode_details, namespace_number};
use super::compression::{compress, compress_json, decompress};
use super::database::Writer;
use super::epochs::{end_epoch, is_full};
use super::error::StoreError;
use super::rows::{ROW_BYTES, insert_all, number_list};
use super::streams::TypeDescription;
use super::versions::Action;
use crate::api::changes::ChangeDetails;
use crate::history::clock::Micros;

/// Of a version that is no base. It bounds what a read of many versions takes.
const MAX_CONTENT_BYTES: usize = 4 << 10;
const LAST_SPAN: &str = "stream = $1 AND since = (SELECT max(since) FROM spans WHERE stream = $1)";

pub struct NewVersion {
    pub key: Vec<u8>,
    /// With none, or with one that is in use, it gets the next free time.
    pub time: Option<Micros>,
    pub action: Action,
    pub digest: i64,
    pub details: ChangeDetails,
    /// Versions of one family share a base.
    pub family: i64,
    /// Empty for a deletion.
    pub content: Vec<u8>,
}

pub struct Append {
    pub stream: i64,
    pub expected_head: Micros,
    pub versions: Vec<NewVersion>,
    /// The head moves at least to here.
    pub until: Micros,
    pub member_version: u64,
    /// About how many objects the member has.
    pub objects: usize,
    pub span: SpanUpdate,
}

pub enum SpanUpdate {
    /// The versions are inside a gap.
    None,
    /// The last span reaches the new head. With a cause it has ended there.
    Extend { cause: String },
    /// A span begins at the new head. The one before gets the cause, unless it has one.
    Begin { description: TypeDescription, cause: String },
}

struct VersionRow {
    time: Micros,
    action: Action,
    digest: i64,
    base: i64,
    namespace: i64,
    key: Vec<u8>,
    details: String,
    content: Vec<u8>,
}

#[derive(Clone)]
struct BaseRow {
    id: i64,
    family: i64,
    content: Vec<u8>,
}

#[derive(Default)]
struct Rows {
    versions: Vec<VersionRow>,
    bases: Vec<BaseRow>,
}

impl VersionRow {
    /// The key is in an index too.
    fn bytes(&self) -> i64 {
        (ROW_BYTES + 2 * self.key.len() + self.details.len() + self.content.len()) as i64
    }
}

impl Writer<'_> {
    /// Returns the new head, or `None` if another writer has moved it.
    pub async fn append(&self, append: Append) -> Result<Option<Micros>, StoreError> {
        let Append { stream, expected_head, mut versions, until, member_version, objects, span } = append;
        let mut head = expected_head;
        for version in &mut versions {
            head = version.time.unwrap_or_default().max(head + 1);
            version.time = Some(head);
        }
        let is_new_span = matches!(span, SpanUpdate::Begin { .. });
        let head = until.max(head + Micros::from(is_new_span));

        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            let advance = sqlx::query_as::<_, (i64, i64)>(
                "UPDATE streams SET head = $3, version = $4, epoch_versions = epoch_versions + $5 \
                 WHERE id = $1 AND head = $2 RETURNING epoch, epoch_versions",
            );
            let count = versions.len() as i64;
            let advance = advance.bind(stream).bind(expected_head).bind(head).bind(member_version as i64).bind(count);
            let Some((epoch, in_epoch)) = advance.fetch_all(&mut *transaction).await?.pop() else { return Ok(None) };

            let mut bytes = insert_versions(&mut transaction, stream, epoch, versions).await?;
            bytes += update_spans(&mut transaction, stream, head, span).await?;
            if count > 0 && is_full(in_epoch, objects) {
                bytes += end_epoch(&mut transaction, stream, epoch, head).await?;
            }
            if bytes > 0 {
                let count = sqlx::query("UPDATE streams SET bytes = bytes + $2 WHERE id = $1").bind(stream).bind(bytes);
                count.execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(Some(head))
        })
        .await
    }
}

/// Returns the bytes that it has added.
async fn update_spans(
    connection: &mut AnyConnection,
    stream: i64,
    head: Micros,
    update: SpanUpdate,
) -> Result<i64, StoreError> {
    match update {
        SpanUpdate::None => Ok(0),
        SpanUpdate::Extend { cause } => {
            let extend =
                sqlx::query(AssertSqlSafe(format!("UPDATE spans SET until = $2, cause = $3 WHERE {LAST_SPAN}")));
            extend.bind(stream).bind(head).bind(cause.into_bytes()).execute(connection).await?;
            Ok(0)
        }
        SpanUpdate::Begin { description, cause } => {
            let end = format!("UPDATE spans SET cause = $2 WHERE {LAST_SPAN} AND length(cause) = 0");
            sqlx::query(AssertSqlSafe(end)).bind(stream).bind(cause.into_bytes()).execute(&mut *connection).await?;

            let description = compress_json(&description)?;
            let bytes = ROW_BYTES + description.len();
            let begin =
                sqlx::query("INSERT INTO spans (stream, since, until, description, cause) VALUES ($1, $2, $2, $3, $4)");
            begin.bind(stream).bind(head).bind(description).bind(Vec::<u8>::new()).execute(connection).await?;
            Ok(bytes as i64)
        }
    }
}

/// Returns the bytes that it has added.
async fn insert_versions(
    connection: &mut AnyConnection,
    stream: i64,
    epoch: i64,
    versions: Vec<NewVersion>,
) -> Result<i64, StoreError> {
    if versions.is_empty() {
        return Ok(0);
    }
    let families = number_list(BTreeSet::from_iter(versions.iter().map(|version| version.family)));
    let latest = format!(
        "SELECT id, family, content FROM bases WHERE stream = $1 \
         AND id IN (SELECT max(id) FROM bases WHERE stream = $1 AND family IN ({families}) GROUP BY family)"
    );
    let latest =
        sqlx::query_as(AssertSqlSafe(latest)).persistent(false).bind(stream).fetch_all(&mut *connection).await?;
    let bases = latest.into_iter().map(|(id, family, content)| (family, BaseRow { id, family, content }));
    let bases = bases.collect();

    let Rows { versions, bases } = tokio::task::spawn_blocking(move || to_rows(versions, bases)).await??;
    let of_bases: usize = bases.iter().map(|base| ROW_BYTES + base.content.len()).sum();
    let bytes = versions.iter().map(VersionRow::bytes).sum::<i64>() + of_bases as i64;

    insert_all(connection, "bases", "stream, id, family, content", bases, |insert, row| {
        insert.bind(stream).bind(row.id).bind(row.family).bind(row.content)
    })
    .await?;
    let columns = "stream, time, epoch, action, digest, base, bytes, namespace, key, details, content";
    insert_all(connection, "versions", columns, versions, |insert, row| {
        let insert =
            insert.bind(stream).bind(row.time).bind(epoch).bind(row.action as i64).bind(row.digest).bind(row.base);
        insert.bind(row.bytes()).bind(row.namespace).bind(row.key).bind(row.details).bind(row.content)
    })
    .await?;
    Ok(bytes)
}

/// `bases` has the latest of each family.
fn to_rows(versions: Vec<NewVersion>, mut bases: HashMap<i64, BaseRow>) -> Result<Rows, StoreError> {
    let mut rows = Rows::default();
    for NewVersion { key, time, action, digest, details, family, content: plain } in versions {
        let time = time.unwrap_or_default();
        let (base, content) = match bases.get(&family).and_then(|base| Some((base.id, against(base, &plain)?))) {
            _ if action == Action::Deleted => (0, Vec::new()),
            Some(shared) => shared,
            None => {
                let base = BaseRow { id: time, family, content: compress(&plain, &[])? };
                bases.insert(family, base.clone());
                rows.bases.push(base);
                (time, Vec::new())
            }
        };

        let namespace = namespace_number(&key[..memchr::memchr(b'/', &key).unwrap_or(0)]);
        let details = encode_details(details);
        rows.versions.push(VersionRow { time, action, digest, base, namespace, key, details, content });
    }
    Ok(rows)
}

/// `None` if the version is so unlike the base that it had better be the next one.
fn against(base: &BaseRow, plain: &[u8]) -> Option<Vec<u8>> {
    let content = compress(plain, &decompress(&base.content, &[]).ok()?).ok()?;
    (content.len() < MAX_CONTENT_BYTES.min(base.content.len() / 2)).then_some(content)
}
