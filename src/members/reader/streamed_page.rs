//! A page of a list that is decoded as its bytes arrive. It buffers one item and one chunk, unless told to read ahead.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, timeout};

use super::cost::page_bytes;
use super::interface::{
    ItemFilter, ItemVisitor, ListHeader, ListPage, MAX_OBJECT_BYTES, ReadRequest, STALL_FACTOR, too_large,
};
use super::list_decoder::ListDecoder;
use crate::api::json::{JsonError, object_length};
use crate::members::error::MemberError;
use crate::members::response_body::ResponseBody;
use crate::memory::Charge;
use crate::query::JsonItem;

/// All waits for one page together may take this many times the request's timeout.
const TOTAL_WAIT_FACTOR: u32 = 12;
/// Above this, the buffer grows by a quarter before an unfinished item is scanned again, which keeps the work linear.
const LARGE_ITEM: usize = 64 << 10;

pub struct StreamedPage {
    body: ResponseBody,
    buffer: Vec<u8>,
    /// Where the unconsumed part of the buffer begins.
    at: usize,
    decoder: ListDecoder,
    is_table: bool,
    /// Known once all items are in the buffer.
    remaining: Option<usize>,
    /// Met while reading ahead, and reported once the items before it are consumed.
    deferred_error: Option<MemberError>,
    timeout: Duration,
    opened: Instant,
    /// The time spent waiting for the member.
    waited: Duration,
    memory: Charge,
    /// The estimate for what has not been read from the body.
    unread_bytes: usize,
}

#[async_trait]
impl ListPage for StreamedPage {
    fn header(&self) -> &ListHeader {
        &self.decoder.header
    }

    fn remaining(&self) -> Option<usize> {
        self.remaining
    }

    fn unread_for(&self) -> Duration {
        self.opened.elapsed().saturating_sub(self.waited)
    }

    async fn has_item(&mut self) -> Result<bool, MemberError> {
        loop {
            match self.decoder.seek_item(&self.buffer, &mut self.at) {
                Ok(true) => return Ok(true),
                Ok(false) => return Box::pin(self.finish()).await.map(|()| false),
                Err(error) => Box::pin(self.read_more_after(error)).await?,
            }
        }
    }

    async fn take_item(&mut self, visit: &mut ItemVisitor<'_>) -> Result<(), MemberError> {
        loop {
            match visit(&self.buffer[self.at..]) {
                Ok(length) => {
                    self.consume(length);
                    return Ok(());
                }
                Err(error) => Box::pin(self.read_more_after(error)).await?,
            }
        }
    }

    async fn seek_item(&mut self, is_wanted: &mut ItemFilter<'_>) -> Result<bool, MemberError> {
        while self.has_item().await? {
            let rest = &self.buffer[self.at..];
            match object_length(rest) {
                Ok(length) if is_wanted(&JsonItem { json: &rest[..length], is_row: self.is_table }) => return Ok(true),
                Ok(length) => self.consume(length),
                Err(error) => self.read_more_after(error).await?,
            }
        }
        Ok(false)
    }

    async fn check_item(&mut self, max_bytes: usize) -> Result<(), MemberError> {
        loop {
            match object_length(&self.buffer[self.at..]) {
                Ok(_) => return Ok(()),
                Err(JsonError::Incomplete) if self.unconsumed() > max_bytes => return Ok(()),
                Err(error) => self.read_more_after(error).await?,
            }
        }
    }

    async fn read_ahead(&mut self, max_bytes: usize) {
        while self.unconsumed() <= max_bytes {
            match self.fill().await {
                Ok(true) => {}
                Ok(false) => return self.decode_buffered_rest(),
                Err(error) => return self.deferred_error = Some(error),
            }
        }
    }
}

impl StreamedPage {
    pub fn new(body: ResponseBody, read: &ReadRequest, limit: usize) -> Self {
        let unread_bytes = page_bytes(limit);
        Self {
            memory: read.memory.charge(unread_bytes),
            unread_bytes,
            body,
            buffer: Vec::new(),
            at: 0,
            decoder: ListDecoder::new(read.form.is_table()),
            is_table: read.form.is_table(),
            remaining: None,
            deferred_error: None,
            timeout: read.timeout,
            opened: Instant::now(),
            waited: Duration::ZERO,
        }
    }

    /// Counts the items and decodes what follows them, on a copy of the decoder so that nothing is consumed.
    fn decode_buffered_rest(&mut self) {
        let mut ahead = self.decoder.clone();
        let mut at = self.at;
        let mut count = 0;
        while let Ok(is_at_item) = ahead.seek_item(&self.buffer, &mut at) {
            if !is_at_item {
                self.decoder.header = ahead.header;
                self.remaining = Some(count);
                return;
            }
            let Ok(length) = object_length(&self.buffer[at..]) else { return };
            ahead.item_consumed();
            at += length;
            count += 1;
        }
    }

    fn consume(&mut self, item_length: usize) {
        self.at += item_length;
        self.decoder.item_consumed();
        self.remaining = self.remaining.map(|remaining| remaining.saturating_sub(1));
    }

    fn unconsumed(&self) -> usize {
        self.buffer.len() - self.at
    }

    /// Incomplete JSON: waits for more input. Any other error is final.
    async fn read_more_after(&mut self, error: JsonError) -> Result<(), MemberError> {
        let pending = self.unconsumed();
        match error {
            JsonError::Incomplete if pending > MAX_OBJECT_BYTES => return Err(too_large()),
            JsonError::Incomplete => {}
            JsonError::Invalid => return Err(MemberError::bad_response("its answer is not a Kubernetes list in JSON")),
            JsonError::TooDeep => return Err(MemberError::bad_response(error.to_string())),
        }

        self.buffer.drain(..std::mem::take(&mut self.at));
        let wanted = if pending > LARGE_ITEM { (pending + pending / 4).min(MAX_OBJECT_BYTES + 1) } else { pending + 1 };
        self.buffer.reserve_exact(wanted - pending + LARGE_ITEM);
        while self.buffer.len() < wanted && self.fill().await? {}
        if self.buffer.len() == pending {
            return Err(MemberError::bad_response("its answer breaks off"));
        }

        // The item is about to be scanned from its start again. Many lists that do so at once would hold up the probes.
        if pending > LARGE_ITEM {
            let turns = &self.memory.account().turns;
            turns.spend(self.buffer.len());
            if turns.is_slice_spent() {
                turns.next_slice().await;
            }
        }
        Ok(())
    }

    /// Reads to the end of the body, so that gzip's checksum is verified and the HTTP/2 stream needs no reset.
    async fn finish(&mut self) -> Result<(), MemberError> {
        self.remaining = Some(0);
        loop {
            if !self.buffer[self.at..].trim_ascii().is_empty() {
                return Err(MemberError::bad_response("its answer goes on after the list"));
            }
            self.buffer = Vec::new();
            self.at = 0;
            if !self.fill().await? {
                return Ok(());
            }
        }
    }

    async fn fill(&mut self) -> Result<bool, MemberError> {
        if let Some(deferred_error) = self.deferred_error.take() {
            return Err(deferred_error);
        }
        let started = Instant::now();
        let outcome = timeout(self.timeout * STALL_FACTOR, self.body.fill(&mut self.buffer)).await;
        self.waited += started.elapsed();
        self.memory.resize(self.buffer.len() + if self.body.is_open() { self.unread_bytes } else { 0 });
        match outcome {
            Ok(outcome) if self.waited <= self.timeout * TOTAL_WAIT_FACTOR => outcome,
            _ => Err(MemberError::unavailable("its answer stalled")),
        }
    }
}
