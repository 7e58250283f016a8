//! Writes transitions at the head of a stream.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::clock::Micros;
use super::context::Context;
use super::differences::{Difference, differences};
use super::store::{Append, Decompressor, SpanUpdate, StoreError, Stream};
use super::transition::{Former, Transition, batch};
use crate::cache::{Snapshot, TypeInfo};

const DIFFERENCES_PER_WRITE: usize = 1000;
/// Of the stored versions that are read for one write.
const MAX_FORMER_BYTES: usize = 4 << 20;

/// Each method returns false if another writer has moved the head.
pub struct StreamWriter {
    pub stream: i64,
    pub head: Micros,
    /// The member's version at the head.
    pub version: u64,
    /// About how many objects the member has.
    pub objects: usize,
}

/// What follows the last of some transitions.
struct Ending<'a> {
    until: Micros,
    version: u64,
    /// `None` inside a gap.
    cause: Option<&'a str>,
}

impl StreamWriter {
    pub fn at_head_of(stream: &Stream) -> Self {
        Self { stream: stream.id, head: stream.head, version: stream.version, objects: 0 }
    }

    /// Adds the transitions to the last span, which then reaches `until` and the member's `version`.
    pub async fn extend(
        &mut self,
        context: &Context,
        info: &Arc<TypeInfo>,
        transitions: Vec<Transition>,
        until: Micros,
        version: u64,
        cause: &str,
    ) -> Result<bool, StoreError> {
        self.write(context, info, transitions, Ending { until, version, cause: Some(cause) }).await
    }

    pub async fn write_in_gap(
        &mut self,
        context: &Context,
        info: &Arc<TypeInfo>,
        transitions: Vec<Transition>,
    ) -> Result<bool, StoreError> {
        self.write(context, info, transitions, Ending { until: 0, version: self.version, cause: None }).await
    }

    pub async fn write_span(&mut self, context: &Context, until: Micros, span: SpanUpdate) -> Result<bool, StoreError> {
        let versions = Vec::new();
        let append = Append {
            stream: self.stream,
            expected_head: self.head,
            versions,
            until,
            member_version: self.version,
            objects: self.objects,
            span,
        };
        let head = context.database.writer().await.append(append).await?;
        Ok(head.inspect(|head| self.head = *head).is_some())
    }

    pub async fn write_differences(
        &mut self,
        context: &Context,
        stream: &Stream,
        snapshot: &Snapshot,
    ) -> Result<bool, StoreError> {
        let mut transitions = Vec::new();
        let mut bytes = 0;
        let mut decompressor = Decompressor::default();
        for difference in differences(context, stream, snapshot).await? {
            let (key, is_stored, after) = match difference {
                Difference::Added(object) => (object.key().to_vec(), false, Some(object)),
                Difference::Changed(object) => (object.key().to_vec(), true, Some(object)),
                Difference::Removed(key) => (key, true, None),
            };
            let stored = if is_stored { context.database.object_at(stream.id, &key, stream.head).await? } else { None };
            let before = stored.map(|stored| decompressor.content(&stored)).transpose()?;
            bytes += before.as_ref().map_or(0, |before| before.0.len());
            transitions.push(Transition { key, time: None, version: 0, before: before.map(Former::Stored), after });

            if transitions.len() >= DIFFERENCES_PER_WRITE || bytes > MAX_FORMER_BYTES {
                bytes = 0;
                if !self.write_in_gap(context, &snapshot.info, std::mem::take(&mut transitions)).await? {
                    return Ok(false);
                }
            }
        }
        Ok(transitions.is_empty() || self.write_in_gap(context, &snapshot.info, transitions).await?)
    }

    /// In as many transactions as their size takes.
    async fn write(
        &mut self,
        context: &Context,
        info: &Arc<TypeInfo>,
        mut transitions: Vec<Transition>,
        ending: Ending<'_>,
    ) -> Result<bool, StoreError> {
        loop {
            let writer = context.database.writer().await;
            let info = info.clone();
            let now = context.clock.read().wall;
            let batch = tokio::task::spawn_blocking(move || batch(transitions, &info, now)).await??;
            transitions = batch.rest;

            let is_last = transitions.is_empty();
            let count = batch.versions.len() as u64;
            let member_version = if is_last { ending.version } else { batch.last_version.max(self.version) };
            let append = Append {
                stream: self.stream,
                expected_head: self.head,
                versions: batch.versions,
                until: if is_last { ending.until } else { 0 },
                member_version,
                objects: self.objects,
                span: ending.cause.map_or(SpanUpdate::None, |cause| SpanUpdate::Extend { cause: cause.to_owned() }),
            };
            let Some(head) = writer.append(append).await? else { return Ok(false) };
            self.head = head;
            self.version = member_version;
            context.versions.fetch_add(count, Relaxed);
            if is_last {
                return Ok(true);
            }
        }
    }
}
