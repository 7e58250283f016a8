//! The watch of a collection of the fleet.

use futures::StreamExt;
use futures::stream::BoxStream;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::client::Client;
use super::error::ReadError;
use super::list_watch::{Item, ListWatch, RawPage, parser};
use crate::api::names::{LISTED_CLUSTER_ANNOTATION, OUTCOME_ANNOTATION};
use crate::api::outcome::Outcome;
use crate::api::table::Columns;
use crate::api::watch::INITIAL_EVENTS_END;
use crate::workloads::fields::Fields;

#[derive(Clone, Copy)]
pub(super) enum WatchStart<'a> {
    /// Every object comes first, and then a bookmark that says so. Members' own APIs may be too old for this.
    WithInitialEvents,
    After(&'a str),
}

pub(super) struct Watch {
    /// They end when the watch ends or breaks.
    pub events: BoxStream<'static, Result<WatchEvent, ReadError>>,
    pub headers: HeaderMap,
}

pub(super) struct WatchEvent {
    pub resource_version: String,
    /// Of a Table, if they are new.
    pub columns: Option<Columns>,
    pub change: Change,
}

pub(super) enum Change {
    Applied(Vec<Item>),
    Deleted(Vec<Item>),
    Bookmark(Bookmark),
}

pub(super) struct Bookmark {
    pub ends_initial_events: bool,
    /// What the watch lacks from now on.
    pub outcome: Option<Outcome>,
    /// All of this cluster's objects follow, until the next outcome.
    pub listed_cluster: Option<String>,
}

#[derive(Deserialize)]
struct RawEvent {
    #[serde(rename = "type")]
    event_type: String,
    object: Box<RawValue>,
}

impl ListWatch {
    pub async fn watch(&self, client: &Client, start: WatchStart<'_>) -> Result<Watch, ReadError> {
        let mut parameters = vec![("watch", "true"), ("allowWatchBookmarks", "true")];
        match start {
            WatchStart::WithInitialEvents => {
                parameters.extend([("sendInitialEvents", "true"), ("resourceVersionMatch", "NotOlderThan")]);
            }
            WatchStart::After(version) => parameters.push(("resourceVersion", version)),
        }
        let (lines, headers) = client.lines(&client.narrow_list(self.url(&parameters)), self.accept).await?;

        let parse = parser(client);
        let is_table = self.is_table();
        let events = lines.map(move |line| {
            let unexpected = |_| ReadError::UnexpectedBody { path: "a watch".to_owned() };
            decode(&line, is_table, &parse).map_err(unexpected)?
        });
        Ok(Watch { events: events.boxed(), headers })
    }
}

/// The inner error is that of an `ERROR` event.
fn decode(
    line: &[u8],
    is_table: bool,
    parse: impl Fn(&RawValue) -> Value,
) -> serde_json::Result<Result<WatchEvent, ReadError>> {
    let RawEvent { event_type, object } = serde_json::from_slice(line)?;
    if event_type == "ERROR" {
        return Ok(Err(error_of(&serde_json::from_str(object.get())?)));
    }

    let mut columns = None;
    let mut items = Vec::new();
    let metadata = if is_table {
        let mut table: RawPage = serde_json::from_str(object.get())?;
        items = table.take_items(parse);
        columns = table.columns.filter(|columns| !columns.0.is_empty());
        table.metadata
    } else {
        let object = parse(&object);
        let metadata = &object["metadata"];
        let metadata = match event_type.as_str() {
            "BOOKMARK" => metadata.clone(),
            _ => Value::from_iter([("resourceVersion", metadata["resourceVersion"].clone())]),
        };
        items.push(Item { cells: Vec::new(), object });
        metadata
    };

    let change = match event_type.as_str() {
        "BOOKMARK" => Change::Bookmark(Bookmark::of(&metadata["annotations"])?),
        "DELETED" => Change::Deleted(items),
        _ => Change::Applied(items),
    };
    Ok(Ok(WatchEvent { resource_version: metadata.text("/resourceVersion").to_owned(), columns, change }))
}

impl Bookmark {
    fn of(annotations: &Value) -> serde_json::Result<Self> {
        Ok(Self {
            ends_initial_events: annotations[INITIAL_EVENTS_END] == "true",
            outcome: annotations[OUTCOME_ANNOTATION].as_str().map(serde_json::from_str).transpose()?,
            listed_cluster: annotations[LISTED_CLUSTER_ANNOTATION].as_str().map(str::to_owned),
        })
    }
}

fn error_of(status: &Value) -> ReadError {
    let code = status["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    let code = code.unwrap_or(StatusCode::BAD_GATEWAY);
    ReadError::Api { code, message: status.text("/message").to_owned(), causes: Vec::new(), retry_after: None }
}
