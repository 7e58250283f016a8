//! Any type's rows, with the members' own columns.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::coverage::{Coverage, Reading};
use super::publisher::{Freshness, Poll, Publisher};
use crate::api::table::Columns;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::discovery::Discovery;
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, ObjectKey, Store, Summary, Wakeup};
use crate::inspect::list_watch::{Item, ListWatch};
use crate::inspect::resource_type::ResourceType;
use crate::workloads::fields::Fields;

/// Discovery asks no member.
const TYPES_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TableQuestion {
    #[serde(rename = "type")]
    resource: String,
    namespace: String,
    labels: String,
    /// A field selector.
    query: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TableSummary {
    #[serde(rename = "type")]
    resource: ResourceType,
    /// In the order in which they are shown.
    columns: Vec<Heading>,
    coverage: Coverage,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Heading {
    /// Its name, made unique: a CRD may name a column as one of ours is named.
    id: String,
    name: String,
    description: String,
    is_date: bool,
    is_wide: bool,
    /// Of its cell in each row.
    index: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TableRow {
    /// These three are empty in the rows of a count.
    cluster: String,
    namespace: String,
    name: String,
    created: String,
    /// Cells that tell elapsed time do so as of this.
    received: Timestamp,
    /// Grows in the order in which the server sent the rows.
    position: u64,
    cells: Vec<String>,
}

struct StoredRow {
    columns: Arc<Columns>,
    cells: Vec<String>,
    has_object: bool,
    created: String,
    received: Timestamp,
    position: u64,
}

impl Summary for StoredRow {}

/// Every column so far, by id. A column keeps its index when a member brings another.
#[derive(Default)]
struct Headings(IndexMap<String, Heading>);

pub async fn follow_types(
    client: &Client,
    (): &(),
    publisher: &mut Publisher<Vec<ResourceType>>,
) -> Result<(), ReadError> {
    let mut poll = Poll::every(TYPES_INTERVAL);
    loop {
        let discovery = Discovery::read(client).await?;
        publisher.send(discovery.preferred().into_iter().cloned().collect(), Freshness::default()).await;
        poll.wait().await;
    }
}

pub async fn follow(
    client: &Client,
    question: &TableQuestion,
    publisher: &mut Publisher<TableSummary, TableRow>,
) -> Result<(), ReadError> {
    let resource = Discovery::read(client).await?.resolve(&question.resource)?.clone();
    let collection = ListWatch::new(resource.path(FLEET, &question.namespace, "")?).into_table();
    let collection = collection.with("labelSelector", &question.labels).with_fields(&question.query);
    let mut wakeup = Wakeup::default();
    let mut position = 0;
    let informer = Informer::start(client, collection, &wakeup, move |item, columns| {
        position += 1;
        Some(StoredRow::of(item, columns, position))
    });

    let mut headings = Headings::default();
    loop {
        wakeup.changed().await;
        let (reading, columns) = set_changed_rows(&mut informer.store(), &mut headings, publisher);
        let summary = || TableSummary { resource: resource.clone(), columns, coverage: reading.coverage() };
        reading.publish(publisher, reading.has_answer().then(summary)).await;
    }
}

fn set_changed_rows(
    store: &mut Store<StoredRow>,
    headings: &mut Headings,
    publisher: &mut Publisher<TableSummary, TableRow>,
) -> (Reading, Vec<Heading>) {
    let shown = headings.of(&store.columns);
    for (cluster, keys) in store.take_changed() {
        for key in keys {
            let row = store.get(&cluster, &key).map(|stored| match Arc::ptr_eq(&stored.columns, &store.columns) {
                true => stored.to_row(&cluster, &key, &shown),
                false => stored.to_row(&cluster, &key, &headings.of(&stored.columns)),
            });
            publisher.set_row(format!("{} {}@{cluster}", key.namespace, key.name), row);
        }
    }
    (Reading::of("", store), shown)
}

impl StoredRow {
    fn of(item: &Item, columns: &Arc<Columns>, position: u64) -> Self {
        let text = |cell: &Value| match cell {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        Self {
            columns: columns.clone(),
            cells: item.cells.iter().map(text).collect(),
            has_object: !item.object.real_name().is_empty(),
            created: item.object.text("/metadata/creationTimestamp").to_owned(),
            received: Timestamp::now(),
            position,
        }
    }

    /// `headings` are those of its own cells.
    fn to_row(&self, cluster: &str, key: &ObjectKey, headings: &[Heading]) -> TableRow {
        let width = headings.iter().map(|heading| heading.index + 1).max().unwrap_or_default();
        let mut cells = vec![String::new(); width];
        headings.iter().zip(&self.cells).for_each(|(heading, cell)| cells[heading.index].clone_from(cell));
        TableRow {
            cluster: cluster.to_owned(),
            namespace: key.namespace.clone(),
            name: if self.has_object { key.name.clone() } else { String::new() },
            created: self.created.clone(),
            received: self.received,
            position: self.position,
            cells,
        }
    }
}

impl Headings {
    fn of(&mut self, columns: &Columns) -> Vec<Heading> {
        let mut namesakes = IndexMap::<&str, usize>::new();
        let mut headings = Vec::new();
        for column in &columns.0 {
            let count = namesakes.entry(column.name()).or_default();
            *count += 1;
            let id = if *count == 1 { column.name().to_owned() } else { format!("{}#{count}", column.name()) };
            let index = self.0.len();
            let heading = self.0.entry(id.clone()).or_insert_with(|| Heading {
                id,
                name: column.name().to_owned(),
                description: column.description().to_owned(),
                is_date: column.is_date(),
                is_wide: column.is_wide(),
                index,
            });
            headings.push(heading.clone());
        }
        headings
    }
}
