//! A member's watch stream, cut into events.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::json::{JsonError, Scanner};
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::fleet::page::too_large;
use crate::members::{MAX_OBJECT_BYTES, Reader};

/// An idle watch keeps no more buffer than this.
const IDLE_BUFFER: usize = 1 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
            Self::Bookmark => "BOOKMARK",
            Self::Error => "ERROR",
        }
    }
}

pub struct Event {
    pub change: Change,
    pub version: String,
    /// The object, or a Table's rows. A bookmark has none.
    pub items: Vec<Vec<u8>>,
    /// Only the first event of a connection has them.
    pub columns: Option<Columns>,
}

pub enum Break {
    /// A new connection may do better.
    Passing(Status),
    /// The same would happen on any connection from this version.
    Lasting(Status),
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(rename = "type")]
    change: Change,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Version,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    resource_version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table<'a> {
    column_definitions: Option<Columns>,
    #[serde(borrow)]
    rows: Option<Vec<&'a RawValue>>,
}

pub struct Events {
    reader: Reader,
    buffer: Vec<u8>,
    is_table: bool,
}

impl Events {
    pub fn new(reader: Reader, is_table: bool) -> Self {
        Self { reader, buffer: Vec::new(), is_table }
    }

    /// `None` when the member closes the stream.
    pub async fn next(&mut self) -> Result<Option<Event>, Break> {
        let mut scanned = 0;
        loop {
            // An event ends with a line or a brace, so a large one is not scanned again at each of its chunks.
            let fresh = &self.buffer[scanned..];
            if scanned == 0 || fresh.ends_with(b"}") || memchr::memchr(b'\n', fresh).is_some() {
                match Scanner::new(&self.buffer).value() {
                    Ok(span) => {
                        let event = parse(&self.buffer[span.clone()], self.is_table);
                        self.buffer.drain(..span.end);
                        self.buffer.shrink_to(IDLE_BUFFER);
                        return event.map(Some);
                    }
                    Err(JsonError::Incomplete) => {}
                    Err(JsonError::Invalid) => return Err(garbage()),
                    Err(error @ JsonError::TooDeep) => {
                        return Err(Break::Lasting(Status::bad_gateway(error.to_string())));
                    }
                }
            }
            scanned = self.buffer.len();
            if scanned > MAX_OBJECT_BYTES {
                return Err(Break::Lasting(too_large()));
            }
            if !self.reader.fill(&mut self.buffer).await.map_err(Break::Passing)? {
                return Ok(None);
            }
        }
    }
}

fn parse(json: &[u8], is_table: bool) -> Result<Event, Break> {
    let Wire { change, object } = serde_json::from_slice(json).map_err(|_| garbage())?;
    if change == Change::Error {
        let status: serde_json::Value = serde_json::from_str(object.get()).unwrap_or_default();
        let message = status["message"].as_str().unwrap_or("its watch failed");
        return Err(match status["code"].as_u64() {
            Some(410) => Break::Lasting(Status::expired(message)),
            _ => Break::Passing(Status::bad_gateway(message)),
        });
    }
    let version = serde_json::from_str::<Versioned>(object.get()).map_err(|_| garbage())?.metadata.resource_version;
    let (mut items, columns) = match is_table {
        true => serde_json::from_str::<Table<'_>>(object.get())
            .map(|table| (table.rows.unwrap_or_default(), table.column_definitions.filter(|it| !it.0.is_empty())))
            .map_err(|_| garbage())?,
        false => (vec![object], None),
    };
    if change == Change::Bookmark {
        items.clear();
    }
    if version.is_empty() || !items.iter().all(|item| item.get().starts_with('{')) {
        return Err(garbage());
    }
    Ok(Event { change, version, items: items.iter().map(|item| item.get().into()).collect(), columns })
}

fn garbage() -> Break {
    Break::Passing(Status::bad_gateway("it sent something that is no watch event"))
}
