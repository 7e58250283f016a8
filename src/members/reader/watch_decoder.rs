//! Decodes the body of a member's watch into events.

use std::time::Duration;

use futures::StreamExt;
use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::interface::{MAX_OBJECT_BYTES, ReadRequest, STALL_FACTOR, WatchError, WatchEvent, WatchStream, too_large};
use crate::api::json::JsonError;
use crate::api::json_stream::ValueSplitter;
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::members::error::MemberError;
use crate::members::response_body::ResponseBody;
use crate::memory::Charge;

#[derive(Deserialize)]
struct RawEvent<'a> {
    #[serde(rename = "type")]
    event_type: EventType,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct ErrorCode {
    code: u16,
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

fn parse(json: &[u8], is_table: bool) -> Result<WatchEvent, WatchError> {
    let RawEvent { event_type, object } = serde_json::from_slice(json).map_err(|_| not_an_event())?;
    if event_type == EventType::Error {
        let code =
            serde_json::from_str::<ErrorCode>(object.get()).ok().and_then(|it| StatusCode::from_u16(it.code).ok());
        let code = code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let error = MemberError::from(Status::from_response(code, object.get().as_bytes()));
        return Err(if code == StatusCode::GONE { WatchError::Permanent(error) } else { WatchError::Transient(error) });
    }

    let version =
        serde_json::from_str::<Versioned>(object.get()).map_err(|_| not_an_event())?.metadata.resource_version;
    let (mut items, columns) = match is_table {
        true => serde_json::from_str::<Table<'_>>(object.get())
            .map(|table| (table.rows.unwrap_or_default(), table.column_definitions.filter(|it| !it.0.is_empty())))
            .map_err(|_| not_an_event())?,
        false => (vec![object], None),
    };

    if let Some(Err(cause)) = columns.as_ref().map(Columns::check_count) {
        return Err(WatchError::Permanent(MemberError::bad_response(cause)));
    }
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
