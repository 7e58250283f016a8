//! Reads the members for a sort or a count, which is answered when all of them have been read.
//!
//! Nothing has been sent by then, so a member that fails after its first item is an error with a `Status`.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tracing::Instrument;

use super::envelope::ListEnvelope;
use super::merged_rows::{ItemSource, MergedRows, failed_after_first_item};
use super::parallel;
use super::writer::{CHUNK_BYTES, ItemWriter};
use crate::api::json::text;
use crate::fleet::cursor::ContinueToken;
use crate::fleet::error::FleetError;
use crate::fleet::member_query::{IsWanted, MemberQuery};
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::route::Target;
use crate::memory::{SLICE_WORK, SharedCharge};
use crate::query::Subject;

/// Each part collects a result of its own, which may be as large as the whole.
const SHARE_FOR_EACH_PART: usize = 64 << 20;

pub struct Aggregation {
    pub envelope: ListEnvelope,
    pub queue: PagerQueue,
    pub items: ItemWriter,
    pub memory: SharedCharge,
    /// In the order of the list.
    pub finished: Vec<FinishedMember>,
}

/// Some neighbouring members, which are read in order, as the list of the same items would.
pub struct Part {
    pub read: Arc<MemberRequest>,
    pub queue: PagerQueue,
    /// The index of the queue's first member among all.
    pub member: usize,
    merged: Option<MergedRows>,
    finished: Vec<FinishedMember>,
}

/// What is kept of a member once its pages have been dropped.
pub struct FinishedMember {
    pub source: Arc<ItemSource>,
    pub query: MemberQuery,
    kind: Option<String>,
    version: String,
}

pub struct ReadPart<T> {
    pub part: Part,
    pub result: T,
}

impl Aggregation {
    pub fn new(request: &FleetRequest, pagers: Vec<Pager>, token: ContinueToken) -> Self {
        Self {
            items: ItemWriter::new(request, token.name_mode),
            envelope: ListEnvelope::new(request, &pagers, token),
            queue: PagerQueue::new(pagers, None, 0),
            memory: SharedCharge::new(request.read.memory.charge(0)),
            finished: Vec::new(),
        }
    }

    /// Learns which copies are shown, and begins again with the members that have them.
    pub async fn merge(&mut self) -> Result<(), FleetError> {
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

    /// Runs `sort` on a thread of its own, unless what it sorts is small.
    pub async fn sort<T>(&mut self, bytes: usize, sort: impl FnOnce() -> T) -> T {
        if bytes <= SLICE_WORK { sort() } else { self.envelope.read.memory.turns.thread().await.run(sort) }
    }

    /// Returns each part's result, in the order of the list.
    pub async fn read_in_parts<T, F>(
        &mut self,
        may_split: bool,
        read_part: impl Fn(Part, SharedCharge) -> F,
    ) -> Result<Vec<T>, FleetError>
    where
        T: Send + 'static,
        F: Future<Output = Result<ReadPart<T>, FleetError>> + Send + 'static,
    {
        let read = self.envelope.read.clone();
        let may_split = may_split && self.items.merged.is_none();
        let max_parts = if may_split { read.memory.share() / SHARE_FOR_EACH_PART } else { 1 };
        let mut jobs = Vec::new();
        let mut members_before = 0;
        for pagers in parallel::split(std::mem::take(&mut self.queue.pagers), max_parts) {
            let member = members_before;
            members_before += pagers.len();
            let finished = Vec::with_capacity(pagers.len());
            let queue = PagerQueue::new(pagers.into(), None, 0);
            let part = Part { read: read.clone(), queue, member, merged: self.items.merged.take(), finished };
            jobs.push(read_part(part, self.memory.another_part()));
        }

        let mut results = Vec::new();
        for ReadPart { part, result } in parallel::run_all(jobs).await? {
            for FinishedMember { source, kind, version, .. } in &part.finished {
                self.envelope.record_member(source.member.id, kind.as_deref(), version, Some(0));
            }
            self.finished.extend(part.finished);
            self.items.merged = part.merged;
            results.push(result);
        }
        Ok(results)
    }
}

impl Part {
    /// Moves on to the first member's next item that matches and that `is_wanted` accepts.
    pub async fn seek(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, FleetError> {
        let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else { return Ok(false) };
        let mut is_shown_and_wanted = |subject: &Subject<'_>| {
            let Some(rows) = &self.merged else { return is_wanted(subject) };
            let [_, name] = subject.item.identity(subject.work);
            rows.count_if_shown(&member, &text(name)).map_or(Ok(false), |_| is_wanted(subject))
        };
        self.queue.seek(&mut is_shown_and_wanted).await.map_err(|error| failed_after_first_item(&member, error))
    }

    pub async fn finish_member(&mut self) -> Result<(), FleetError> {
        let Some(mut pager) = self.queue.finish_member() else { return Ok(()) };
        // A custom resource's version comes after its items.
        pager.stop().await.map_err(|error| failed_after_first_item(&pager.target.member, error))?;
        self.finished.push(FinishedMember::of(pager));
        self.member += 1;
        Ok(())
    }
}

impl FinishedMember {
    fn of(pager: Pager) -> Self {
        let kind = pager.kind().map(str::to_owned);
        let version = pager.version().to_owned();
        let source = Arc::new(ItemSource { member: pager.target.member, columns: pager.columns });
        Self { source, query: pager.query, kind, version }
    }
}

/// `memory` is held until the last piece has been written.
pub fn respond(mut pieces: impl Iterator<Item = Vec<u8>> + Send + 'static, memory: SharedCharge) -> FleetResponse {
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
