//! Writes a merged list as its members' items stream past.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tracing::Instrument;

use super::envelope::ListEnvelope;
use super::merged_rows::{HeldItem, MAX_HELD_BYTES, MergedRows};
use super::parallel::SeekAhead;
use crate::api::table::Columns;
use crate::fleet::cursor::{ContinueToken, NameMode, PagePosition};
use crate::fleet::error::FleetError;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager, Stopped};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{Chunks, FleetRequest, FleetResponse};
use crate::fleet::route::Target;
use crate::fleet::splice::{CopyState, Rule, ScannedObject, WriteContext, append};
use crate::members::{Member, MemberError};

pub const CHUNK_BYTES: usize = 128 << 10;
const MAX_OPENED_AT_ONCE: usize = 32;

/// Gets the envelope and the continue token, before the caller can see that token.
pub type OnContinue = Box<dyn FnOnce(&ListEnvelope, &str) + Send>;

pub struct ListWriter {
    pub envelope: ListEnvelope,
    pub on_continue: Option<OnContinue>,
    /// That of the page that was written last.
    pub continue_token: Option<String>,
    /// How many more items the page takes, if the queue is cut into several pages.
    page_room: Option<usize>,
    /// How many of the first member's items earlier pages have had.
    taken_before_page: usize,
    queue: PagerQueue,
    /// The members after those in the queue. They are asked only if a filter leaves room in the caller's page.
    unopened: VecDeque<(Target, PageStart)>,
    opened_at_once: usize,
    seek_ahead: SeekAhead,
    is_merged: bool,
    items: ItemWriter,
    stage: Stage,
}

/// Writes items with commas between them, and of a Namespace or a CRD only the copy to show.
pub struct ItemWriter {
    read: Arc<MemberRequest>,
    rule: Arc<Rule>,
    pub merged: Option<MergedRows>,
    has_items: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Head,
    Items,
    Tail,
    Done,
}

impl ListWriter {
    pub fn new(request: &FleetRequest, pagers: Vec<Pager>, token: ContinueToken, limit: Option<usize>) -> Self {
        let typical_size = token.typical_size;
        Self {
            is_merged: request.read.is_merged(&request.route),
            items: ItemWriter::new(request, token.name_mode),
            envelope: ListEnvelope::new(request, &pagers, token),
            queue: PagerQueue::new(pagers, limit, typical_size),
            on_continue: None,
            continue_token: None,
            page_room: None,
            taken_before_page: 0,
            unopened: VecDeque::new(),
            opened_at_once: 1,
            seek_ahead: SeekAhead::new(),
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

    /// A filtered or merged list is held back until its first chunk is ready, so that a query's limit or a member's
    /// failure is a `Status` wherever it can be. Later, the response can only be aborted.
    pub async fn begin(mut self) -> Result<FleetResponse, FleetError> {
        if self.is_merged {
            let mut rows = Box::pin(MergedRows::read(&mut self.queue, &mut self.envelope, MAX_HELD_BYTES)).await?;
            self.unopened = rows.take_members_to_reread().into();
            self.items.merged = Some(rows);
        } else if !self.queue.pagers.iter().any(|pager| pager.query.has_filter() || pager.query.selects()) {
            return Ok(FleetResponse::List(self.into_chunks()));
        }

        let first_chunk = Box::pin(self.next_chunk()).await?;
        Ok(FleetResponse::List(stream::iter(first_chunk.map(Ok)).chain(self.into_chunks()).boxed()))
    }

    /// Begins a page of `limit` items, after which the members stay open for another.
    pub fn begin_page(&mut self, limit: usize) {
        self.page_room = Some(limit);
        self.items.has_items = false;
        self.stage = Stage::Head;
    }

    /// To be called between pages.
    pub fn has_open_members(&self) -> bool {
        !self.queue.pagers.is_empty()
    }

    fn into_chunks(mut self) -> Chunks {
        self.queue.prefetch();
        let next = async |mut writer: Box<Self>| Ok(writer.next_chunk().await?.map(|chunk| (chunk, writer)));
        stream::try_unfold(Box::new(self), next).boxed()
    }

    /// `None` at the end of the page.
    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, FleetError> {
        let mut out = Vec::new();
        match self.stage {
            Stage::Done => return Ok(None),
            Stage::Head => {
                self.envelope.write_head(&mut out);
                self.stage = Stage::Items;
            }
            Stage::Items => out.reserve(CHUNK_BYTES + CHUNK_BYTES / 4),
            Stage::Tail => {}
        }

        while out.len() < CHUNK_BYTES {
            if let Some(held) = self.items.merged.as_mut().and_then(MergedRows::take_held) {
                self.items.write_held(&held, &self.envelope.columns, &mut out);
                continue;
            }

            if self.queue.pagers.is_empty() && self.queue.room != Some(0) {
                Box::pin(self.open_more()).await?;
            }
            if self.seek_ahead.is_due(&self.queue) {
                Box::pin(self.seek_ahead.run(&mut self.queue)).await?;
            }
            self.queue.prefetch();
            let Some(pager) = self.queue.pagers.front().filter(|_| self.stage == Stage::Items) else {
                self.write_tail(&mut out);
                break;
            };
            let member = pager.target.member.clone();
            let written = self.write_items(&mut out).await;
            written.map_err(|error| FleetError::of_member(member.name(), error))?;
        }
        Ok(Some(out.into()))
    }

    fn write_tail(&mut self, out: &mut Vec<u8>) {
        self.envelope.token.typical_size = self.queue.typical_size;
        self.continue_token = self.envelope.write_tail(out);
        if let (Some(on_continue), Some(token)) = (self.on_continue.take(), &self.continue_token) {
            on_continue(&self.envelope, token);
        }
        self.stage = Stage::Done;
    }

    /// Opens twice as many each time, so that a page costs few round trips and few needless requests.
    async fn open_more(&mut self) -> Result<(), FleetError> {
        self.opened_at_once = (self.opened_at_once * 2).min(MAX_OPENED_AT_ONCE);
        let read = &self.envelope.read;
        let count = self.opened_at_once.min(self.unopened.len());
        let open = async |(target, start): (Target, PageStart)| {
            let member = target.member.clone();
            let first_page = PagerQueue::first_page(1, count, None);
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
        let rule = self.items.rule.clone();
        while out.len() < CHUNK_BYTES
            && let Some(pager) = self.queue.pagers.front_mut()
        {
            let can_resume = !(pager.is_versionless() && pager.consumed() > 0);
            if self.queue.room == Some(0) && can_resume {
                return self.stop().await;
            }
            if !pager.page_has_match().await? {
                return self.next_page().await;
            }
            if self.page_room == Some(0) && can_resume {
                self.envelope.record_pause(pager, pager.consumed() - self.taken_before_page);
                self.taken_before_page = pager.consumed();
                self.stage = Stage::Tail;
                return Ok(());
            }

            let write = |item: &ScannedObject<'_>| self.items.write(&member, item, &context, out);
            pager.next(&rule, write).await?;
            self.queue.count_written();
            self.page_room = self.page_room.map(|room| room.saturating_sub(1));
        }
        Ok(())
    }

    async fn next_page(&mut self) -> Result<(), MemberError> {
        if !self.queue.next_page().await? {
            self.envelope.token.position = PagePosition::default();
            self.taken_before_page = 0;
            self.seek_ahead.finish_member();
            self.queue.finish_member().iter().for_each(|pager| self.envelope.record_progress(pager, Some(0)));
        }
        Ok(())
    }

    /// The caller's page is full: records the position of each member that was asked.
    async fn stop(&mut self) -> Result<(), MemberError> {
        let mut pagers = std::mem::take(&mut self.queue.pagers);
        let stops = try_join_all(pagers.iter_mut().map(|pager| Box::pin(pager.stop()))).await?;
        let mut position = None;
        for (pager, Stopped { position: stop, remaining }) in pagers.iter().zip(stops) {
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

impl ItemWriter {
    pub fn new(request: &FleetRequest, name_mode: NameMode) -> Self {
        let options = request.read.rewrite_options(&request.route, matches!(name_mode, NameMode::Plain(_)));
        let has_items = !request.placeholders.is_empty();
        Self { read: request.read.clone(), rule: Arc::new(options.rule()), merged: None, has_items }
    }

    pub fn write_held(&mut self, HeldItem { source, json }: &HeldItem, united: &Columns, out: &mut Vec<u8>) {
        let cluster = source.member.name();
        let mapping = self.read.cell_mapping(united, &source.columns, cluster);
        let rule = self.rule.clone();
        if let Ok(item) = rule.scan(json) {
            self.write(&source.member, &item, &WriteContext { cluster, version: "", mapping: &mapping }, out);
        }
    }

    fn write(&mut self, member: &Member, item: &ScannedObject<'_>, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        let Some(rows) = &self.merged else { return self.write_next(item, context, out) };
        let name = CopyState::of(item.raw(), self.read.form.is_table()).name;
        let rule = self.rule.clone();
        if let Some(count) = rows.count_if_shown(member, &name)
            && let Ok(item) = rule.scan(item.raw())
        {
            self.write_next(&item.with_count(Some(count)), context, out);
        }
    }

    fn write_next(&mut self, item: &ScannedObject<'_>, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        append(out, [if std::mem::replace(&mut self.has_items, true) { "," } else { "" }]);
        item.write(context, out);
    }
}
