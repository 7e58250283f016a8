//! Decodes the body of a member's watch into events.

use futures::StreamExt;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::interface::{MAX_OBJECT_BYTES, WatchError, WatchEvent, WatchStream, too_large};
use crate::api::json::{JsonError, Scanner};
use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::members::error::MemberError;
use crate::members::response_body::ResponseBody;

/// An idle watch keeps no more buffer than this.
const IDLE_BUFFER: usize = 1 << 10;

#[derive(Deserialize)]
struct RawEvent<'a> {
    #[serde(rename = "type")]
    event_type: EventType,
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

pub struct WatchDecoder {
    body: ResponseBody,
    buffer: Vec<u8>,
    is_table: bool,
}

impl WatchDecoder {
    pub fn new(body: ResponseBody, is_table: bool) -> Self {
        Self { body, buffer: Vec::new(), is_table }
    }

    pub fn into_stream(self) -> WatchStream {
        let next = async |mut decoder: Self| Ok(decoder.next().await?.map(|event| (event, decoder)));
        futures::stream::try_unfold(self, next).boxed()
    }

    /// `None` when the member closes the stream.
    async fn next(&mut self) -> Result<Option<WatchEvent>, WatchError> {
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
                    Err(JsonError::Invalid) => return Err(not_an_event()),
                    Err(error @ JsonError::TooDeep) => {
                        return Err(WatchError::Permanent(MemberError::bad_response(error.to_string())));
                    }
                }
            }
            scanned = self.buffer.len();
            if scanned > MAX_OBJECT_BYTES {
                return Err(WatchError::Permanent(too_large()));
            }
            if !self.body.fill(&mut self.buffer).await.map_err(WatchError::Transient)? {
                return Ok(None);
            }
        }
    }
}

fn parse(json: &[u8], is_table: bool) -> Result<WatchEvent, WatchError> {
    let RawEvent { event_type, object } = serde_json::from_slice(json).map_err(|_| not_an_event())?;
    if event_type == EventType::Error {
        let status: serde_json::Value = serde_json::from_str(object.get()).unwrap_or_default();
        let message = status["message"].as_str().unwrap_or("its watch failed");
        return Err(match status["code"].as_u64() {
            Some(410) => WatchError::Permanent(MemberError::expired(message)),
            _ => WatchError::Transient(MemberError::bad_response(message)),
        });
    }
    let version =
        serde_json::from_str::<Versioned>(object.get()).map_err(|_| not_an_event())?.metadata.resource_version;
    let (mut items, columns) = match is_table {
        true => serde_json::from_str::<Table<'_>>(object.get())
            .map(|table| (table.rows.unwrap_or_default(), table.column_definitions.filter(|it| !it.0.is_empty())))
            .map_err(|_| not_an_event())?,
        false => (vec![object], None),
    };
    if event_type == EventType::Bookmark {
        items.clear();
    }
    if version.is_empty() || !items.iter().all(|item| item.get().starts_with('{')) {
        return Err(not_an_event());
    }
    Ok(WatchEvent { event_type, version, items: items.iter().map(|item| item.get().into()).collect(), columns })
}

fn not_an_event() -> WatchError {
    WatchError::Transient(MemberError::bad_response("it sent something that is no watch event"))
}
