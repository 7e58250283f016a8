//! Decodes the body of a member's watch into events.

use std::time::Duration;

use futures::StreamExt;
use http::StatusCode;
use tokio::time::timeout;

use super::interface::{MAX_OBJECT_BYTES, ReadRequest, STALL_FACTOR, WatchError, WatchEvent, WatchStream, too_large};
use crate::api::json::{JsonError, text};
use crate::api::json_parts::{elements, field, fields, seek_field};
use crate::api::json_stream::ValueSplitter;
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::members::error::MemberError;
use crate::members::response_body::ResponseBody;
use crate::memory::Charge;

pub struct WatchDecoder {
    body: ResponseBody,
    events: ValueSplitter,
    is_table: bool,
    /// How long the member may pause in the middle of an event.
    stall_timeout: Duration,
    memory: Charge,
}

impl WatchDecoder {
    pub fn new(body: ResponseBody, read: &ReadRequest) -> Self {
        let is_table = read.form.is_table();
        let stall_timeout = read.timeout * STALL_FACTOR;
        Self { body, events: ValueSplitter::default(), is_table, stall_timeout, memory: read.memory.charge(0) }
    }

    pub fn into_stream(self) -> WatchStream {
        let next = async |mut decoder: Self| Ok(decoder.next().await?.map(|event| (event, decoder)));
        futures::stream::try_unfold(self, next).boxed()
    }

    /// `None` when the member closes the stream.
    async fn next(&mut self) -> Result<Option<WatchEvent>, WatchError> {
        loop {
            match self.events.next() {
                Ok(Some(json)) => return parse(json, self.is_table).map(Some),
                Ok(None) => {}
                Err(error @ JsonError::TooDeep) => {
                    return Err(WatchError::Permanent(MemberError::bad_response(error.to_string())));
                }
                Err(_) => return Err(not_an_event()),
            }

            let buffer = &mut self.events.buffer;
            self.memory.resize(buffer.len());
            if buffer.len() > MAX_OBJECT_BYTES {
                return Err(WatchError::Permanent(too_large()));
            }

            if buffer.is_empty() {
                if !self.body.fill(buffer).await.map_err(WatchError::Disconnected)? {
                    return Ok(None);
                }
            } else if !matches!(Box::pin(timeout(self.stall_timeout, self.body.fill(buffer))).await, Ok(Ok(true))) {
                return Err(WatchError::Transient(MemberError::bad_response("it stopped in the middle of an event")));
            }
        }
    }
}

/// `json` has been validated.
fn parse(json: &[u8], is_table: bool) -> Result<WatchEvent, WatchError> {
    let [event_type, object] = pick_fields(json, ["type", "object"]);
    let event_type: EventType = serde_json::from_slice(event_type).map_err(|_| not_an_event())?;
    if event_type == EventType::Error {
        let code = field(object, "code").and_then(|code| StatusCode::from_bytes(code).ok());
        let code = code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let error = MemberError::from(Status::from_response(code, object));
        return Err(if code == StatusCode::GONE { WatchError::Permanent(error) } else { WatchError::Transient(error) });
    }

    let version = seek_field(object, "metadata").and_then(|metadata| field(metadata, "resourceVersion"));
    let version = version.map(text).unwrap_or_default();
    let Content { mut items, columns } =
        if is_table { Content::of_table(object)? } else { Content { items: vec![object], columns: None } };
    if event_type == EventType::Bookmark {
        items.clear();
    }
    if version.is_empty() || !items.iter().all(|item| item.starts_with(b"{")) {
        return Err(not_an_event());
    }
    Ok(WatchEvent { event_type, version, items: items.into_iter().map(Vec::from).collect(), columns })
}

struct Content<'a> {
    items: Vec<&'a [u8]>,
    columns: Option<Columns>,
}

impl<'a> Content<'a> {
    fn of_table(table: &'a [u8]) -> Result<Self, WatchError> {
        let [columns, rows] = pick_fields(table, ["columnDefinitions", "rows"]);
        let columns: Option<Columns> = serde_json::from_slice(columns).map_err(|_| not_an_event())?;
        if let Some(Err(cause)) = columns.as_ref().map(Columns::check_count) {
            return Err(WatchError::Permanent(MemberError::bad_response(cause)));
        }
        if !rows.starts_with(b"[") && rows != b"null" {
            return Err(not_an_event());
        }
        Ok(Self { items: elements(rows).collect(), columns: columns.filter(|columns| !columns.0.is_empty()) })
    }
}

/// Exactly the values of these keys, and null for one that is missing.
fn pick_fields<'a, const N: usize>(object: &'a [u8], keys: [&str; N]) -> [&'a [u8]; N] {
    let mut values = [b"null".as_slice(); N];
    for (key, value) in fields(object) {
        if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == &*key) {
            values[index] = value;
        }
    }
    values
}

fn not_an_event() -> WatchError {
    WatchError::Transient(MemberError::bad_response("it sent something that is no watch event"))
}
