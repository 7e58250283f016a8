//! Reads the members for a sort or a count, which is answered when all of them have been read.
//!
//! Nothing has been sent by then, so a member that fails after its first item is an error with a `Status`.

use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tracing::Instrument;

use super::envelope::ListEnvelope;
use super::merged_rows::{MergedRows, failed_after_first_item};
use super::writer::{CHUNK_BYTES, ItemWriter};
use crate::api::json::text;
use crate::fleet::cursor::ContinueToken;
use crate::fleet::error::FleetError;
use crate::fleet::member_query::IsWanted;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::route::Target;
use crate::memory::{Charge, SLICE_WORK};
use crate::query::Subject;

/// Reads the members in order, as the list of the same items would.
pub struct Aggregation {
    pub envelope: ListEnvelope,
    pub queue: PagerQueue,
    pub items: ItemWriter,
}

impl Aggregation {
    pub fn new(request: &FleetRequest, pagers: Vec<Pager>, token: ContinueToken) -> Self {
        Self {
            items: ItemWriter::new(request, token.name_mode),
            envelope: ListEnvelope::new(request, &pagers, token),
            queue: PagerQueue::new(pagers, None, 0),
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

    /// Moves on to the first member's next item that matches and that `is_wanted` accepts.
    pub async fn seek(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, FleetError> {
        let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else { return Ok(false) };
        let mut is_shown_and_wanted = |subject: &Subject<'_>| {
            let Some(rows) = &self.items.merged else { return is_wanted(subject) };
            let [_, name] = subject.item.identity(subject.work);
            rows.count_if_shown(&member, &text(name)).map_or(Ok(false), |_| is_wanted(subject))
        };
        self.queue.seek(&mut is_shown_and_wanted).await.map_err(|error| failed_after_first_item(&member, error))
    }

    pub async fn finish_member(&mut self) -> Result<Option<Pager>, FleetError> {
        let Some(mut pager) = self.queue.finish_member() else { return Ok(None) };
        // A custom resource's version comes after its items.
        pager.stop().await.map_err(|error| failed_after_first_item(&pager.target.member, error))?;
        self.envelope.record_progress(&pager, Some(0));
        Ok(Some(pager))
    }
}

/// `memory` is held until the last piece has been written.
pub fn respond(mut pieces: impl Iterator<Item = Vec<u8>> + Send + 'static, memory: Charge) -> FleetResponse {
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
