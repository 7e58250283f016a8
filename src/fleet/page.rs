//! One answer of a member to a list, read an item at a time.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::envelope::Envelope;
use super::splice::{Rule, Scanned};
use crate::api::json::JsonError;
use crate::api::status::Status;
use crate::members::{MAX_OBJECT_BYTES, Reader};

/// A page may keep us waiting this many times `--member-timeout` at a stretch, and in all.
pub const STALL_FACTOR: u32 = 3;
const TOTAL_FACTOR: u32 = 12;
/// Above this, the buffer grows by a quarter before an unfinished item is scanned again, which keeps the work linear.
const LARGE_ITEM: usize = 64 << 10;

pub struct Page {
    reader: Reader,
    buffer: Vec<u8>,
    at: usize,
    pub envelope: Envelope,
    /// How many items are left, once all are in the buffer.
    pub left: Option<usize>,
    /// Met while reading ahead, and reported when its place is reached.
    breakage: Option<Status>,
    patience: Duration,
    asked_at: Instant,
    waited: Duration,
}

impl Page {
    pub fn new(reader: Reader, is_table: bool, patience: Duration) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            at: 0,
            envelope: Envelope::new(is_table),
            left: None,
            breakage: None,
            patience,
            asked_at: Instant::now(),
            waited: Duration::ZERO,
        }
    }

    /// How long the answer has had to wait for us.
    pub fn neglected_for(&self) -> Duration {
        self.asked_at.elapsed().saturating_sub(self.waited)
    }

    pub async fn has_item(&mut self) -> Result<bool, Status> {
        loop {
            match self.envelope.seek_item(&self.buffer, &mut self.at) {
                Ok(true) => return Ok(true),
                Ok(false) => return Box::pin(self.finish()).await.map(|()| false),
                Err(error) => Box::pin(self.mend(error)).await?,
            }
        }
    }

    /// Consumes the item that `has_item` found.
    pub async fn take<T>(&mut self, rule: &Rule, visit: &mut impl FnMut(&Scanned<'_>) -> T) -> Result<T, Status> {
        loop {
            let error = match rule.scan(&self.buffer[self.at..]) {
                Ok(item) => {
                    self.at += item.consumed();
                    self.envelope.pass_item();
                    self.left = self.left.map(|left| left.saturating_sub(1));
                    return Ok(visit(&item));
                }
                Err(error) => error,
            };
            Box::pin(self.mend(error)).await?;
        }
    }

    /// Checks the item that `has_item` found, or its first `budget` bytes, without consuming it.
    pub async fn check_item(&mut self, budget: usize) -> Result<(), Status> {
        loop {
            match Rule::NONE.scan(&self.buffer[self.at..]).map(drop) {
                Ok(()) => return Ok(()),
                Err(JsonError::Incomplete) if self.pending() > budget => return Ok(()),
                Err(error) => self.mend(error).await?,
            }
        }
    }

    /// If the rest of the page fits in `budget`, learns its size and what follows its items. Can be cancelled.
    pub async fn look_ahead(&mut self, budget: usize) {
        while self.pending() <= budget {
            match self.fill().await {
                Ok(true) => {}
                Ok(false) => return self.survey(),
                Err(status) => return self.breakage = Some(status),
            }
        }
    }

    fn survey(&mut self) {
        let (mut ahead, mut at, mut count) = (self.envelope.clone(), self.at, 0);
        while let Ok(is_at_item) = ahead.seek_item(&self.buffer, &mut at) {
            if !is_at_item {
                (self.envelope.kind, self.envelope.meta, self.envelope.columns) =
                    (ahead.kind, ahead.meta, ahead.columns);
                return self.left = Some(count);
            }
            let Ok(length) = Rule::NONE.scan(&self.buffer[at..]).map(|item| item.consumed()) else { return };
            ahead.pass_item();
            (at, count) = (at + length, count + 1);
        }
    }

    fn pending(&self) -> usize {
        self.buffer.len() - self.at
    }

    /// Only more input can mend a scan.
    async fn mend(&mut self, error: JsonError) -> Result<(), Status> {
        let pending = self.pending();
        match error {
            JsonError::Incomplete if pending > MAX_OBJECT_BYTES => return Err(too_large()),
            JsonError::Incomplete => {}
            JsonError::Invalid => return Err(Status::bad_gateway("its answer is not a Kubernetes list in JSON")),
            JsonError::TooDeep => return Err(Status::bad_gateway(error.to_string())),
        }
        self.buffer.drain(..std::mem::take(&mut self.at));
        let wanted = if pending > LARGE_ITEM { (pending + pending / 4).min(MAX_OBJECT_BYTES + 1) } else { pending + 1 };
        self.buffer.reserve_exact(wanted - pending + LARGE_ITEM);
        while self.buffer.len() < wanted && self.fill().await? {}
        if self.buffer.len() == pending { Err(Status::bad_gateway("its answer breaks off")) } else { Ok(()) }
    }

    /// Reads to the very end, where gzip keeps its checksum and after which the stream needs no reset.
    async fn finish(&mut self) -> Result<(), Status> {
        self.left = Some(0);
        loop {
            if !self.buffer[self.at..].trim_ascii().is_empty() {
                return Err(Status::bad_gateway("its answer goes on after the list"));
            }
            (self.buffer, self.at) = (Vec::new(), 0);
            if !self.fill().await? {
                return Ok(());
            }
        }
    }

    async fn fill(&mut self) -> Result<bool, Status> {
        if let Some(breakage) = self.breakage.take() {
            return Err(breakage);
        }
        let started = Instant::now();
        let outcome = timeout(self.patience * STALL_FACTOR, self.reader.fill(&mut self.buffer)).await;
        self.waited += started.elapsed();
        match outcome {
            Ok(outcome) if self.waited <= self.patience * TOTAL_FACTOR => outcome,
            _ => Err(Status::unavailable("its answer stalled")),
        }
    }
}

pub fn too_large() -> Status {
    Status::bad_gateway(format!("it sent an object larger than {} MiB", MAX_OBJECT_BYTES >> 20))
}
