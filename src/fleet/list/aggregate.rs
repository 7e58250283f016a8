//! Lists with `top` or `countBy`, which are answered when all members have been read.
//!
//! Nothing has been sent by then, so a member that fails after its first item is an error with a `Status`.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};

use super::count_table::count_table;
use super::envelope::ListEnvelope;
use super::seen_names::SeenNames;
use super::writer::CHUNK_BYTES;
use crate::api::table::Columns;
use crate::fleet::cursor::{ContinueToken, NameMode};
use crate::fleet::error::FleetError;
use crate::fleet::pager::Pager;
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::query::IsWanted;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::splice::{Rule, ScannedObject, WriteContext, append};
use crate::members::memory::{Charge, SLICE_WORK};
use crate::members::{Member, MemberError};
use crate::workloads::query::{Counts, Groups, Subject, Top};

struct TopItem {
    member: Arc<(Arc<Member>, Columns)>,
    json: Vec<u8>,
}

/// Reads the members in order, as the list of the same items would.
struct Aggregation {
    envelope: ListEnvelope,
    queue: PagerQueue,
    seen_names: Option<SeenNames>,
}

pub async fn aggregate(
    request: &FleetRequest,
    pagers: Vec<Pager>,
    token: ContinueToken,
) -> Result<FleetResponse, FleetError> {
    let read = &request.read;
    let rule = read.rewrite_options(&request.route, matches!(token.name_mode, NameMode::Plain(_))).rule();
    let mut aggregation = Aggregation {
        envelope: ListEnvelope::new(request, &pagers, token),
        queue: PagerQueue::new(pagers, None, 0),
        seen_names: read.is_shared().then(|| SeenNames::new(&read.memory)),
    };

    let mut collected = read.memory.charge(0);
    if read.query.is_count() {
        let groups = aggregation.count(&mut collected).await?;
        return Ok(respond(count_table(read, &aggregation.envelope.version(), groups), collected));
    }
    let items = aggregation.top(&mut collected).await?;
    Ok(respond(aggregation.write_top(items, rule), collected))
}

impl Aggregation {
    async fn top(&mut self, memory: &mut Charge) -> Result<Vec<TopItem>, FleetError> {
        let read = self.envelope.read.clone();
        let mut top = Top::new(&read.query.sort_by, read.query.top.unwrap_or_default());
        let mut charge = |bytes| memory.try_grow_to(bytes);
        while let Some(pager) = self.queue.pagers.front() {
            let member = Arc::new((pager.target.member.clone(), pager.columns.clone()));
            while !top.is_final() && self.seek(&mut |subject| top.admits(subject, &mut charge)).await? {
                let Some(pager) = self.queue.pagers.front_mut() else { break };
                let insert = |item: &ScannedObject<'_>| {
                    let copy = || TopItem { member: member.clone(), json: item.raw().to_vec() };
                    top.insert(item.raw().len(), &mut charge, copy)
                };
                let inserted = pager.next(&Rule::NONE, insert).await.map_err(|error| failed(&member.0, error))?;
                inserted.transpose()?;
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
        let mut is_wanted_once = |subject: &Subject<'_>| {
            let Some(seen_names) = &mut self.seen_names else { return is_wanted(subject) };
            let [_, name] = subject.item.identity(subject.work);
            if seen_names.contains(name) {
                return Ok(false);
            }
            // Only afterwards, since the item comes again if it takes more work than this attempt was given.
            is_wanted(subject).inspect(|_| _ = seen_names.insert(name))
        };
        self.queue.seek(&mut is_wanted_once).await.map_err(|error| failed(&member, error))
    }

    async fn finish_member(&mut self) -> Result<(), FleetError> {
        let Some(mut pager) = self.queue.finish_member() else { return Ok(()) };
        // A custom resource's version comes after its items.
        pager.stop().await.map_err(|error| failed(&pager.target.member, error))?;
        self.envelope.record_progress(&pager, Some(0));
        Ok(())
    }

    fn write_top(mut self, items: Vec<TopItem>, rule: Rule) -> impl Iterator<Item = Vec<u8>> + use<> {
        let (mut head, mut tail, columns) = (Vec::new(), Vec::new(), self.envelope.columns.clone());
        self.envelope.write_head(&mut head);
        self.envelope.write_tail(&mut tail);
        let read = self.envelope.read.clone();
        let write = move |(index, TopItem { member, json }): (usize, TopItem)| {
            let (mut out, mapping) = (Vec::new(), read.cell_mapping(&columns, &member.1, member.0.name()));
            append(&mut out, [if index > 0 { "," } else { "" }]);
            // The pager has validated it.
            if let Ok(item) = rule.scan(&json) {
                item.write(&WriteContext { cluster: member.0.name(), version: "", mapping: &mapping }, &mut out);
            }
            out
        };
        [head].into_iter().chain(items.into_iter().enumerate().map(write)).chain([tail])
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

fn failed(member: &Member, error: MemberError) -> FleetError {
    FleetError::unless_query_limit(error, |error| {
        let message = format!("cluster {} failed after its first objects: {error}", member.name());
        FleetError::lost_member(message, member.name(), &error)
    })
}
