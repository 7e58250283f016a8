//! Runs a query's work on one member's items, within the limits of time and memory.

use std::cell::Cell;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::expiring::ExpiringItems;
use super::verdict::{IsWanted, Verdict, Wait};
use crate::fleet::member_request::MemberRequest;
use crate::members::{Member, MemberError};
use crate::memory::{Charge, SLICE_WORK, ThreadTurn};
use crate::query::json_path::Found;
use crate::query::{ColumnBinding, Item, MAX_WORK, QueryContext, QueryLimit, Subject, Work};
use crate::workloads::group_kind::GroupKind;

/// An item that takes more is evaluated again, on a thread of its own.
const LIGHT_WORK: usize = SLICE_WORK / 2;
/// Several tasks may read members for one request, and would slow each other if they counted each item in one place.
const WORK_PER_REPORT: usize = SLICE_WORK / 64;

pub struct Evaluator {
    pub asked: Arc<MemberRequest>,
    pub columns: Vec<Option<ColumnBinding>>,
    /// Items are judged as of this long ago.
    pub look_back: SignedDuration,
    /// In a watch, once an item has a health that time alone will change.
    pub expiring: Option<Box<ExpiringItems>>,
    unreported_work: usize,
}

impl Evaluator {
    pub fn new(asked: Arc<MemberRequest>) -> Self {
        Self { asked, columns: Vec::new(), look_back: SignedDuration::ZERO, expiring: None, unreported_work: 0 }
    }

    /// `thread` is what `take_turn` returned.
    pub fn attempt(
        &mut self,
        item: &dyn Item,
        member: &Member,
        now: Timestamp,
        thread: Option<ThreadTurn>,
        job: &mut IsWanted<'_>,
    ) -> Verdict {
        let found = match thread {
            Some(thread) => thread.run(|| self.evaluate(item, member, now, &Work::new(MAX_WORK), job)),
            None if self.asked.memory.turns.is_slice_spent() => return Verdict::Waits(Wait::ForSlice),
            None => {
                let work = Work::new(LIGHT_WORK);
                let found = self.evaluate(item, member, now, &work, job);
                self.unreported_work += Work::STEP + work.spent() + item.as_sent().map_or(0, <[u8]>::len);
                if self.unreported_work >= WORK_PER_REPORT {
                    self.asked.memory.turns.spend(std::mem::take(&mut self.unreported_work));
                }
                if found == Err(QueryLimit::Work) {
                    return Verdict::Waits(Wait::ForThread);
                }
                found
            }
        };

        match found {
            Ok(true) => Verdict::Accepted,
            Ok(false) => Verdict::Rejected,
            Err(limit) => Verdict::refused(limit, item, member.name()),
        }
    }

    /// Attempts the job until it has had its turn.
    pub async fn complete(
        &mut self,
        item: &(dyn Item + Sync),
        member: &Member,
        job: &mut IsWanted<'_>,
    ) -> Result<bool, MemberError> {
        let mut thread = None;
        loop {
            match self.attempt(item, member, self.asked.freshness.now(), thread.take(), job) {
                Verdict::Accepted => return Ok(true),
                Verdict::Rejected => return Ok(false),
                Verdict::Waits(wait) => {
                    let _waiting_item = self.asked.memory.charge(item.as_sent().map_or(0, <[u8]>::len));
                    thread = Box::pin(self.take_turn(wait)).await?;
                }
                Verdict::Refused(error) => return Err(*error),
            }
        }
    }

    pub async fn take_turn(&self, wait: Wait) -> Result<Option<ThreadTurn>, MemberError> {
        let memory = &self.asked.memory;
        match wait {
            Wait::ForSlice => {
                memory.turns.next_slice().await;
                Ok(None)
            }
            Wait::ForThread => {
                // Each request that waits holds an object, which may be large.
                memory.check_other_requests().map_err(QueryLimit::from)?;
                Ok(Some(memory.turns.thread().await))
            }
        }
    }

    fn evaluate(
        &mut self,
        item: &dyn Item,
        member: &Member,
        now: Timestamp,
        work: &Work,
        job: &mut IsWanted<'_>,
    ) -> Found {
        let asked = &self.asked;
        let for_this_item: Cell<Option<Charge>> = Cell::new(None);
        let charge = |bytes| {
            let mut memory = for_this_item.take().unwrap_or_else(|| asked.memory.charge(0));
            memory.try_grow_to(bytes).map(|()| for_this_item.set(Some(memory)))
        };
        let context = QueryContext {
            group_kind: GroupKind { group: &asked.path.group, kind: &asked.kind },
            health: &asked.health,
            cluster: member.name(),
            cluster_labels: &member.record.labels,
            columns: &self.columns,
            now: if self.look_back.is_zero() { now } else { now - self.look_back },
        };
        let subject = Subject::new(item, context, work, &charge);
        let is_accepted = job(&subject)?;

        if let Some(due) = subject.valid_until.get().filter(|_| asked.query.is_watch && asked.freshness.at.is_none()) {
            let expiring = self.expiring.get_or_insert_with(|| Box::new(ExpiringItems::new(&asked.memory)));
            expiring.insert(item, due)?;
        }
        Ok(is_accepted)
    }
}

impl Drop for Evaluator {
    fn drop(&mut self) {
        self.asked.memory.turns.spend(self.unreported_work);
    }
}
