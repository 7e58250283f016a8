//! A list of Namespaces or CRDs has one row for each name, which says how many members have it.
//!
//! So no row can be written until every member has been read. The copies to show are held meanwhile, as long as they are
//! small. Otherwise only the names are kept, and the members that have those copies are listed again at the same version.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::envelope::ListEnvelope;
use crate::api::error::OverBudget;
use crate::api::table::Columns;
use crate::fleet::error::FleetError;
use crate::fleet::pager::PageStart;
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::fleet::splice::{CopyCount, CopyState, Rule};
use crate::members::{Member, MemberError, MemberId};
use crate::memory::Charge;

/// Some 4,000 Namespaces.
pub const MAX_HELD_BYTES: usize = 4 << 20;
/// A name's place in a map that may be half empty, and its allocation.
const NAME_BYTES: usize = 160;

pub struct MergedRows {
    rows: HashMap<String, Row>,
    is_table: bool,
    /// In the order in which they were read. A later copy may have taken the place of one. `None` if they did not fit.
    held: Option<VecDeque<HeldItem>>,
    /// Each member that was read, with the version of its list.
    members: Vec<(Target, PageStart)>,
    name_bytes: usize,
    names_memory: Charge,
    held_bytes: usize,
    max_held_bytes: usize,
    held_memory: Charge,
}

struct Row {
    count: CopyCount,
    shown: MemberId,
}

/// An item that is written after its member's list has ended. Its pager has validated it.
pub struct HeldItem {
    pub source: Arc<ItemSource>,
    pub json: Vec<u8>,
}

pub struct ItemSource {
    pub member: Arc<Member>,
    pub columns: Columns,
}

impl MergedRows {
    /// Reads the queue to its end. The envelope gets the members' versions, and the column of the counts.
    pub async fn read(
        queue: &mut PagerQueue,
        envelope: &mut ListEnvelope,
        max_held_bytes: usize,
    ) -> Result<Self, FleetError> {
        let read = &envelope.read;
        let mut rows = Self {
            rows: HashMap::new(),
            is_table: read.form.is_table(),
            held: Some(VecDeque::new()),
            members: Vec::new(),
            name_bytes: 0,
            names_memory: read.memory.charge(0),
            held_bytes: 0,
            max_held_bytes,
            held_memory: read.memory.charge(0),
        };
        envelope.columns = std::mem::take(&mut envelope.columns).with_cluster_count();

        while let Some(pager) = queue.pagers.front() {
            let source = Arc::new(ItemSource { member: pager.target.member.clone(), columns: pager.columns.clone() });
            let failed = |error| failed_after_first_item(&source.member, error);
            while queue.has_match().await.map_err(failed)?
                && let Some(pager) = queue.pagers.front_mut()
            {
                pager.next(&Rule::NONE, |item| rows.add(&source, item.raw())).await.map_err(failed)?.transpose()?;
            }

            let Some(mut pager) = queue.finish_member() else { break };
            pager.stop().await.map_err(failed)?;
            envelope.record_progress(&pager, Some(0));
            let start = PageStart { version: pager.version().to_owned(), ..PageStart::default() };
            rows.members.push((pager.target, start));
        }
        Ok(rows)
    }

    fn add(&mut self, source: &Arc<ItemSource>, item: &[u8]) -> Result<(), OverBudget> {
        let CopyState { name, is_terminating } = CopyState::of(item, self.is_table);
        if !self.rows.contains_key(&name) {
            self.name_bytes += NAME_BYTES + name.len();
            self.names_memory.try_grow_to(self.name_bytes)?;
        }

        let row = self.rows.entry(name).or_insert(Row { count: CopyCount::default(), shown: source.member.id });
        if row.count.add(is_terminating) {
            row.shown = source.member.id;
            self.hold(source, item);
        }
        Ok(())
    }

    fn hold(&mut self, source: &Arc<ItemSource>, item: &[u8]) {
        let Some(held) = &mut self.held else { return };
        self.held_bytes += item.len() + 2 * size_of::<HeldItem>();
        if self.held_bytes <= self.max_held_bytes && self.held_memory.try_grow_to(self.held_bytes).is_ok() {
            held.push_back(HeldItem { source: source.clone(), json: item.to_vec() });
        } else {
            self.held = None;
            self.held_memory.resize(0);
        }
    }

    /// The members to list again, for the copies that are not held.
    pub fn take_members_to_reread(&mut self) -> Vec<(Target, PageStart)> {
        let showing: HashSet<MemberId> = self.rows.values().map(|row| row.shown).collect();
        let mut members = std::mem::take(&mut self.members);
        members.retain(|(target, _)| self.held.is_none() && showing.contains(&target.member.id));
        members
    }

    pub fn take_held(&mut self) -> Option<HeldItem> {
        self.held.as_mut()?.pop_front()
    }

    /// The count of the name's row, if this member's copy is the one to show.
    pub fn count_if_shown(&self, member: &Member, name: &str) -> Option<CopyCount> {
        self.rows.get(name).filter(|row| row.shown == member.id).map(|row| row.count)
    }
}

/// Nothing has been sent yet, so the caller gets a `Status`.
pub fn failed_after_first_item(member: &Member, error: MemberError) -> FleetError {
    FleetError::unless_query_limit(error, |error| {
        let message = format!("cluster {} failed after its first objects: {error}", member.name());
        FleetError::lost_member(message, member.name(), &error)
    })
}
