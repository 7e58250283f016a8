//! Lists with `top` or `countBy`, which are answered when all members have been read.
//!
//! Nothing has been sent by then, so a member that fails after its first item is an error with a `Status`.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tracing::Instrument;

use super::count_table::count_table;
use super::envelope::ListEnvelope;
use super::merged_rows::{HeldItem, ItemSource, MergedRows, failed_after_first_item};
use super::writer::{CHUNK_BYTES, ItemWriter};
use crate::api::json::text;
use crate::fleet::cursor::ContinueToken;
use crate::fleet::error::FleetError;
use crate::fleet::member_query::IsWanted;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::route::Target;
use crate::fleet::splice::{Rule, ScannedObject};
use crate::memory::{Charge, SLICE_WORK};
use crate::query::{Counts, Groups, Subject, Top};

/// Reads the members in order, as the list of the same items would.
struct Aggregation {
    envelope: ListEnvelope,
    queue: PagerQueue,
    items: ItemWriter,
}

/// A count takes every copy of a Namespace or a CRD. A top ranks their merged rows.
pub async fn aggregate(
    request: &FleetRequest,
    pagers: Vec<Pager>,
    token: ContinueToken,
) -> Result<FleetResponse, FleetError> {
    let read = &request.read;
    let mut aggregation = Aggregation {
        items: ItemWriter::new(request, token.name_mode),
        envelope: ListEnvelope::new(request, &pagers, token),
        queue: PagerQueue::new(pagers, None, 0),
    };

    let mut collected = read.memory.charge(0);
    if read.query.is_count() {
        let groups = aggregation.count(&mut collected).await?;
        return Ok(respond(count_table(read, &aggregation.envelope.version(), groups), collected));
    }
    if read.is_merged(&request.route) {
        aggregation.merge().await?;
    }
    let items = aggregation.top(&mut collected).await?;
    Ok(respond(aggregation.write_top(items), collected))
}

impl Aggregation {
    /// Learns which copies are shown, and begins again with the members that have them.
    async fn merge(&mut self) -> Result<(), FleetError> {
        let mut rows = MergedRows::read(&mut self.queue, &mut self.envelope, 0).await?;
        let members = rows.take_members_to_reread();
        self.items.merged = Some(rows);

        let read = &self.envelope.read;
        let count = members.len();
        let open = async |(index, (target, start)): (usize, (Target, PageStart))| {
            let member = target.member.clone();
            let pager = Pager::open(read.clone(), target, start, PagerQueue::first_page(index, count, None));
            pager.instrument(member.span()).await.map_err(|error| failed_after_first_item(&member, error))
        };
        let opening: Vec<_> = members.into_iter().enumerate().map(open).collect();
        self.queue.pagers = try_join_all(opening).await?.into();
        Ok(())
    }

    async fn top(&mut self, memory: &mut Charge) -> Result<Vec<HeldItem>, FleetError> {
        let read = self.envelope.read.clone();
        let mut top = Top::new(&read.query.sort_by, read.query.top.unwrap_or_default());
        let mut charge = |bytes| memory.try_grow_to(bytes);
        while let Some(pager) = self.queue.pagers.front() {
            let source = Arc::new(ItemSource { member: pager.target.member.clone(), columns: pager.columns.clone() });
            while !top.is_final() && self.seek(&mut |subject| top.admits(subject, &mut charge)).await? {
                let Some(pager) = self.queue.pagers.front_mut() else { break };
                let insert = |item: &ScannedObject<'_>| {
                    let copy = || HeldItem { source: source.clone(), json: item.raw().to_vec() };
                    top.insert(item.raw().len(), &mut charge, copy)
                };
                let inserted = pager.next(&Rule::NONE, insert).await;
                inserted.map_err(|error| failed_after_first_item(&source.member, error))?.transpose()?;
            }
            self.finish_member().await?;
        }
        Ok(self.sort(top.bytes(), || top.into_sorted()).await)
    }

    async fn count(&mut self, memory: &mut Charge) -> Result<Groups, FleetError> {
        let read = self.envelope.read.clone();
        let mut counts = Counts::new(&read.query.count_by);
        let mut charge = |bytes| memory.try_grow_to(bytes);
        while !self.queue.pagers.is_empty() {
            self.seek(&mut |subject| counts.add(subject, &mut charge).map(|()| false)).await?;
            self.finish_member().await?;
        }
        Ok(self.sort(counts.bytes(), || counts.into_sorted()).await)
    }

    /// Runs `sort` on a thread of its own, unless what it sorts is small.
    async fn sort<T>(&mut self, bytes: usize, sort: impl FnOnce() -> T) -> T {
        if bytes <= SLICE_WORK { sort() } else { self.envelope.read.memory.turns.thread().await.run(sort) }
    }

    /// Moves on to the first member's next item that matches and that `is_wanted` accepts.
    async fn seek(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, FleetError> {
        let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else { return Ok(false) };
        let mut is_shown_and_wanted = |subject: &Subject<'_>| {
            let Some(rows) = &self.items.merged else { return is_wanted(subject) };
            let [_, name] = subject.item.identity(subject.work);
            rows.count_if_shown(&member, &text(name)).map_or(Ok(false), |_| is_wanted(subject))
        };
        self.queue.seek(&mut is_shown_and_wanted).await.map_err(|error| failed_after_first_item(&member, error))
    }

    async fn finish_member(&mut self) -> Result<(), FleetError> {
        let Some(mut pager) = self.queue.finish_member() else { return Ok(()) };
        // A custom resource's version comes after its items.
        pager.stop().await.map_err(|error| failed_after_first_item(&pager.target.member, error))?;
        self.envelope.record_progress(&pager, Some(0));
        Ok(())
    }

    fn write_top(mut self, items: Vec<HeldItem>) -> impl Iterator<Item = Vec<u8>> + use<> {
        let mut head = Vec::new();
        self.envelope.write_head(&mut head);
        let mut tail = Vec::new();
        self.envelope.write_tail(&mut tail);

        let write = move |item: HeldItem| {
            let mut out = Vec::new();
            self.items.write_held(&item, &self.envelope.columns, &mut out);
            out
        };
        [head].into_iter().chain(items.into_iter().map(write)).chain([tail])
    }
}

/// `memory` is held until the last piece has been written.
fn respond(mut pieces: impl Iterator<Item = Vec<u8>> + Send + 'static, memory: Charge) -> FleetResponse {
    let next_chunk = move || {
        let _held = &memory;
        let mut chunk = pieces.next()?;
        while chunk.len() < CHUNK_BYTES
            && let Some(piece) = pieces.next()
        {
            chunk.extend(piece);
        }
        Some(Ok(Bytes::from(chunk)))
    };
    FleetResponse::List(stream::iter(std::iter::from_fn(next_chunk)).boxed())
}
