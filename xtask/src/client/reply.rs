//! Answers, whole or as they come.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;

use crate::block_on;
use crate::wait::TIMEOUT;

pub struct Reply {
    request: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {self:?}"),
        }
    }

    /// The JSON of an answer that must be a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.json()
    }

    /// The message of an answer that must be a well-formed `Status` with this code.
    #[track_caller]
    pub fn refused(&self, code: u16) -> String {
        assert_eq!(self.status, code, "{self:?}");
        let status = self.json();
        let well_formed = status["kind"] == "Status" && status["apiVersion"] == "v1" && status["status"] == "Failure";
        assert!(well_formed && status["code"] == code, "not a Status: {self:?}");
        status["message"].as_str().unwrap_or_default().to_owned()
    }

    /// The names of a list's items, or of a Table's objects, in order.
    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        let list = self.ok();
        let (entries, name) =
            if list["kind"] == "Table" { ("rows", "/object/metadata/name") } else { ("items", "/metadata/name") };
        let Some(entries) = list[entries].as_array() else { panic!("no {entries} in {self:?}") };
        entries.iter().map(|entry| entry.pointer(name).and_then(Value::as_str).unwrap_or_default().to_owned()).collect()
    }

    /// Every value of a header, joined by commas; empty if there is none.
    pub fn header(&self, name: &str) -> String {
        joined(&self.headers, name)
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = &self.request;
        let status = self.status;
        let warning = self.header("warning");
        write!(formatter, "{request} gave {status} {warning} {:.2000}", self.text())
    }
}

fn joined(headers: &HeaderMap, name: &str) -> String {
    headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", ")
}

/// An answer whose body is read on demand. Dropping it closes the connection.
pub struct Stream {
    request: String,
    pub status: u16,
    pub headers: HeaderMap,
    body: Incoming,
    unread: Vec<u8>,
}

impl Stream {
    pub(super) fn new(request: String, response: Response<Incoming>) -> Stream {
        let (head, body) = response.into_parts();
        Stream { request, status: head.status.as_u16(), headers: head.headers, body, unread: Vec::new() }
    }

    pub fn header(&self, name: &str) -> String {
        joined(&self.headers, name)
    }

    /// `None` at a clean end; an error if the stream is cut off, or silent for this long.
    pub fn line_within(&mut self, timeout: Duration) -> Result<Option<String>> {
        loop {
            let end = match self.unread.iter().position(|byte| *byte == b'\n') {
                Some(newline) => newline + 1,
                None if self.read_more(timeout)? => continue,
                None if self.unread.is_empty() => return Ok(None),
                None => self.unread.len(),
            };
            let line: Vec<_> = self.unread.drain(..end).collect();
            return Ok(Some(String::from_utf8_lossy(&line).trim_end().to_owned()));
        }
    }

    /// `None` at a clean end.
    #[track_caller]
    pub fn line(&mut self) -> Option<String> {
        match self.line_within(TIMEOUT) {
            Ok(line) => line,
            Err(error) => panic!("{}: {error:#}", self.request),
        }
    }

    /// The next event of a watch that must go on.
    #[track_caller]
    pub fn event(&mut self) -> Value {
        let Some(line) = self.line() else { panic!("{} ended", self.request) };
        assert_eq!(self.status, 200, "{}: {line}", self.request);
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("not an event ({error}): {line}"))
    }

    /// The next event that is no bookmark, as in `ADDED web@east` or `ERROR 410`.
    #[track_caller]
    pub fn change(&mut self) -> String {
        loop {
            let event = self.event();
            let kind = event["type"].as_str().unwrap_or_default();
            let object = &event["object"];
            let named = object.pointer("/rows/0/object").unwrap_or(object);
            match kind {
                "BOOKMARK" => {}
                "ERROR" => return format!("ERROR {}", object["code"]),
                _ => return format!("{kind} {}", named["metadata"]["name"].as_str().unwrap_or_default()),
            }
        }
    }

    /// The next changes, sorted, since members' events come in no order.
    #[track_caller]
    pub fn changes(&mut self, count: usize) -> Vec<String> {
        let mut changes = Vec::new();
        while changes.len() < count {
            changes.push(self.change());
        }
        changes.sort();
        changes
    }

    /// Reads the rest; an error if it is cut off.
    pub fn finish(mut self) -> Result<Reply> {
        while self.read_more(TIMEOUT)? {}
        Ok(Reply { request: self.request, status: self.status, headers: self.headers, body: self.unread })
    }

    fn read_more(&mut self, timeout: Duration) -> Result<bool> {
        let frame = block_on(async { tokio::time::timeout(timeout, self.body.frame()).await });
        let Some(frame) = frame.context("the stream fell silent")? else { return Ok(false) };
        if let Some(data) = frame.context("the stream was cut off")?.data_ref() {
            self.unread.extend_from_slice(data);
        }
        Ok(true)
    }
}
