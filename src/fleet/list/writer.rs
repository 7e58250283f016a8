//! Writes a merged list as its members' items stream past.

use std::collections::VecDeque;

use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tracing::Instrument;

use super::envelope::ListEnvelope;
use super::seen_names::SeenNames;
use crate::fleet::cursor::{ContinueToken, NameMode, PagePosition};
use crate::fleet::error::FleetError;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{Chunks, FleetRequest, FleetResponse};
use crate::fleet::route::Target;
use crate::fleet::splice::{Rule, ScannedObject, WriteContext, append};
use crate::members::MemberError;

pub const CHUNK_BYTES: usize = 128 << 10;
const MAX_OPENED_AT_ONCE: usize = 32;

pub struct ListWriter {
    envelope: ListEnvelope,
    rule: Rule,
    queue: PagerQueue,
    /// The members after those in the queue. They are asked only if a filter leaves room in the caller's page.
    unopened: VecDeque<(Target, PageStart)>,
    opened_at_once: usize,
    /// For Namespaces and CRDs, the names already written.
    written_names: Option<SeenNames>,
    has_items: bool,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Head,
    Items,
    Done,
}

impl ListWriter {
    pub fn new(request: &FleetRequest, pagers: Vec<Pager>, token: ContinueToken, limit: Option<usize>) -> Self {
        let (read, typical_size) = (&request.read, token.typical_size);
        Self {
            rule: read.rewrite_options(&request.route, matches!(token.name_mode, NameMode::Plain(_))).rule(),
            written_names: read.is_shared().then(|| SeenNames::new(&read.memory)),
            envelope: ListEnvelope::new(request, &pagers, token),
            queue: PagerQueue::new(pagers, limit, typical_size),
            unopened: VecDeque::new(),
            opened_at_once: 1,
            has_items: false,
            stage: Stage::Head,
        }
    }

    /// Drops the members that were asked for their columns only.
    pub fn retain_members(&mut self, mut keep: impl FnMut() -> bool) {
        self.queue.pagers.retain(|_| keep());
    }

    pub fn fill_page_from(&mut self, unopened: Vec<(Target, PageStart)>) {
        self.unopened = unopened.into();
    }

    /// A filtered list is held back until its first chunk is ready, so that a query's limit is a `Status` wherever it
    /// can be. Later, the response can only be aborted.
    pub async fn begin(mut self) -> Result<FleetResponse, FleetError> {
        if !self.queue.pagers.iter().any(|pager| pager.query.has_filter()) {
            return Ok(self.into_response());
        }
        let first_chunk = Box::pin(self.next_chunk()).await?;
        Ok(FleetResponse::List(stream::iter(first_chunk.map(Ok)).chain(self.into_chunks()).boxed()))
    }

    pub fn into_response(self) -> FleetResponse {
        FleetResponse::List(self.into_chunks())
    }

    fn into_chunks(mut self) -> Chunks {
        self.queue.prefetch();
        let next = async |mut writer: Box<Self>| Ok(writer.next_chunk().await?.map(|chunk| (chunk, writer)));
        stream::try_unfold(Box::new(self), next).boxed()
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, FleetError> {
        let mut out = Vec::new();
        match std::mem::replace(&mut self.stage, Stage::Items) {
            Stage::Done => return Ok(None),
            Stage::Head => self.envelope.write_head(&mut out),
            Stage::Items => out.reserve(CHUNK_BYTES + CHUNK_BYTES / 4),
        }
        while out.len() < CHUNK_BYTES {
            if self.queue.pagers.is_empty() && self.queue.room != Some(0) {
                Box::pin(self.open_more()).await?;
            }
            self.queue.prefetch();
            let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else {
                self.envelope.token.typical_size = self.queue.typical_size;
                self.envelope.write_tail(&mut out);
                self.stage = Stage::Done;
                break;
            };
            let written = self.write_items(&mut out).await;
            written.map_err(|error| FleetError::of_member(member.name(), error))?;
        }
        Ok(Some(out.into()))
    }

    /// Opens twice as many each time, so that a page costs few round trips and few needless requests.
    async fn open_more(&mut self) -> Result<(), FleetError> {
        self.opened_at_once = (self.opened_at_once * 2).min(MAX_OPENED_AT_ONCE);
        let (read, count) = (&self.envelope.read, self.opened_at_once.min(self.unopened.len()));
        let open = async |(target, start): (Target, PageStart)| {
            let (member, first_page) = (target.member.clone(), PagerQueue::first_page(1, count, None));
            let pager = Pager::open(read.clone(), target, start, first_page).instrument(member.span()).await;
            pager.map_err(|error| FleetError::of_member(member.name(), error))
        };
        let opening: Vec<_> = self.unopened.drain(..count).map(open).collect();
        self.queue.pagers.extend(try_join_all(opening).await?);
        Ok(())
    }

    /// Writes the first member's items until the chunk, its page or the caller's page is at an end.
    async fn write_items(&mut self, out: &mut Vec<u8>) -> Result<(), MemberError> {
        let Some(pager) = self.queue.pagers.front() else { return Ok(()) };
        let member = pager.target.member.clone();
        let mapping = self.envelope.read.cell_mapping(&self.envelope.columns, &pager.columns, member.name());
        let context = WriteContext { cluster: member.name(), version: "", mapping: &mapping };
        while out.len() < CHUNK_BYTES
            && let Some(pager) = self.queue.pagers.front_mut()
        {
            if self.queue.room == Some(0) && !(pager.is_versionless() && pager.consumed() > 0) {
                return self.stop().await;
            }
            if !pager.page_has_match().await? {
                return self.next_page().await;
            }
            let write = |item: &ScannedObject<'_>| {
                if self.written_names.as_mut().is_none_or(|names| names.insert(item.name(&mapping).as_bytes())) {
                    append(out, [if std::mem::replace(&mut self.has_items, true) { "," } else { "" }]);
                    item.write(&context, out);
                }
            };
            pager.next(&self.rule, write).await?;
            self.queue.count_written();
        }
        Ok(())
    }

    async fn next_page(&mut self) -> Result<(), MemberError> {
        if !self.queue.next_page().await? {
            self.envelope.token.position = PagePosition::default();
            self.queue.finish_member().iter().for_each(|pager| self.envelope.record_progress(pager, Some(0)));
        }
        Ok(())
    }

    /// The caller's page is full: records the position of each member that was asked.
    async fn stop(&mut self) -> Result<(), MemberError> {
        let mut pagers = std::mem::take(&mut self.queue.pagers);
        let stops = try_join_all(pagers.iter_mut().map(|pager| Box::pin(pager.stop()))).await?;
        let mut position = None;
        for (pager, (stop, remaining)) in pagers.iter().zip(stops) {
            self.envelope.record_progress(pager, remaining);
            if remaining != Some(0) && position.is_none() {
                // A member that fills page after page is large, and the others probably are too.
                self.queue.typical_size += if remaining.is_none() { pager.consumed() } else { 0 };
                position = Some(stop);
            }
        }
        self.envelope.token.position = position.unwrap_or_default();
        Ok(())
    }
}
