//! Which members have a copy of each Namespace or CRD, so that a watch shows the same one row for it as a list does.
//!
//! The row is sent again when the copy that it shows changes, and when its count does. No copy is held, since a CRD may
//! be large: if the event is of another member, the copy to show is read from its own. Should that member be down, the
//! row shows another copy until its next event.
//!
//! Before the initial events of several members, their names are listed. Each row is then sent once, with its whole count.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};

use super::member_watches::MemberWatches;
use crate::api::accept::Form;
use crate::api::watch::EventType;
use crate::fleet::error::FleetError;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::fleet::splice::{CopyCount, CopyState, Rule};
use crate::members::MemberError;
use crate::members::reader::Selectors;
use crate::memory::Charge;

const LISTS_AT_ONCE: usize = 32;
/// Each may take the member timeout, during which the watch sends nothing.
const MAX_COPIES_TRIED: usize = 3;
/// A name's place in a map that may be half empty, its text, and the first node of its set.
const NAME_BYTES: usize = 512;
const COPY_BYTES: usize = 2 * size_of::<Arc<str>>();

pub struct SharedCopies {
    read: Arc<MemberRequest>,
    /// A viewer loses the copies of a missing member, so each of those has a deletion to come.
    is_for_viewer: bool,
    rows: HashMap<String, Row>,
    copies: usize,
    /// The members whose copies are counted, and whose initial events have not begun. `None` before the first of those.
    awaited: Option<HashSet<Arc<str>>>,
    memory: Charge,
}

/// An event for the client.
pub struct MergedEvent {
    pub event_type: EventType,
    /// Whose copy `item` is.
    pub cluster: Arc<str>,
    pub item: Vec<u8>,
    pub count: CopyCount,
}

#[derive(Default)]
struct Row {
    terminating: BTreeSet<Arc<str>>,
    active: BTreeSet<Arc<str>>,
    sent: Sent,
}

/// What the client has of a row.
#[derive(Default, PartialEq)]
enum Sent {
    #[default]
    Nothing,
    /// It has the row from a list or an earlier watch, which may have shown any copy.
    Earlier,
    Copy(Arc<str>, CopyCount),
}

impl SharedCopies {
    pub fn new(read: Arc<MemberRequest>, is_for_viewer: bool) -> Self {
        Self { memory: read.memory.charge(0), read, is_for_viewer, rows: HashMap::new(), copies: 0, awaited: None }
    }

    /// For the copies that the client had before it resumed.
    pub fn add_resumed(&mut self, cluster: &Arc<str>, copies: impl IntoIterator<Item = CopyState>) {
        self.awaited.as_mut().map(|awaited| awaited.remove(cluster));
        for copy in copies {
            self.record(cluster, &copy, EventType::Added).sent = Sent::Earlier;
        }
    }

    /// To be called before initial events are sent. An error comes with its member.
    pub async fn count_listed(&mut self, listed: &mut PagerQueue) -> Result<(), (Target, MemberError)> {
        if self.awaited.is_some() || listed.pagers.len() < 2 {
            self.awaited.get_or_insert_default();
            return Ok(());
        }

        let mut lists = Vec::new();
        for pager in &listed.pagers {
            let read = self.read.clone();
            let target = pager.target.clone();
            let version = pager.version().to_owned();
            lists.push(async move { (copies_at(&read, &target, &version).await, target) });
        }

        let mut lists = stream::iter(lists).buffer_unordered(LISTS_AT_ONCE);
        while let Some((copies, target)) = lists.next().await {
            let cluster: Arc<str> = target.member.name().into();
            for copy in copies.map_err(|cause| (target, cause))? {
                self.record(&cluster, &copy, EventType::Added);
            }
            self.awaited.get_or_insert_default().insert(cluster);
        }
        Ok(())
    }

    /// What one member's event means for the client, which may be another event or none.
    pub async fn merge(
        &mut self,
        members: &mut MemberWatches,
        cluster: Arc<str>,
        event_type: EventType,
        item: &[u8],
    ) -> Result<Option<MergedEvent>, FleetError> {
        let copy = CopyState::of(item, self.read.form.is_table());
        self.awaited.as_mut().map(|awaited| awaited.remove(&cluster));

        let row = self.record(&cluster, &copy, event_type);
        let count = row.count();
        let Some(preferred) = row.in_order_to_show().next().cloned() else {
            self.rows.remove(&copy.name);
            return Ok(Some(MergedEvent { event_type: EventType::Deleted, cluster, item: item.to_vec(), count }));
        };
        let is_unchanged = preferred != cluster && row.sent == Sent::Copy(preferred.clone(), count);
        let candidates = row.candidates(&cluster);
        if is_unchanged || self.awaited.as_ref().is_some_and(|awaited| awaited.contains(&preferred)) {
            return Ok(None);
        }

        let mut failures = Vec::new();
        for candidate in candidates {
            if self.is_for_viewer && members.is_missing(&candidate) {
                continue;
            }
            let Some(target) = members.named(&candidate).map(|member| member.target.clone()) else { continue };
            let shown = match candidate == cluster {
                true => Ok(Some(item.to_vec())),
                false => copy_of(&self.read, &target, &copy.name).await,
            };

            match shown {
                Ok(Some(item)) => {
                    let event_type = self.mark_as_sent(copy.name, Sent::Copy(candidate.clone(), count));
                    return Ok(Some(MergedEvent { event_type, cluster: candidate, item, count }));
                }
                // That copy is gone too, and its event will follow.
                Ok(None) => return Ok(None),
                Err(cause) => failures.push(format!("cluster {candidate} cannot show {:?}: {cause}", copy.name)),
            }
        }
        if failures.is_empty() { Ok(None) } else { Err(FleetError::expired(failures.join("; "))) }
    }

    fn record(&mut self, cluster: &Arc<str>, copy: &CopyState, event_type: EventType) -> &mut Row {
        self.memory.resize((self.rows.len() + 1) * NAME_BYTES + (self.copies + 1) * COPY_BYTES);
        let row = self.rows.entry(copy.name.clone()).or_default();
        self.copies -= row.count().clusters;

        row.terminating.remove(cluster);
        row.active.remove(cluster);
        if event_type != EventType::Deleted {
            let members = if copy.is_terminating { &mut row.terminating } else { &mut row.active };
            members.insert(cluster.clone());
        }

        self.copies += row.count().clusters;
        row
    }

    /// Returns the type of the event that sends it.
    fn mark_as_sent(&mut self, name: String, sent: Sent) -> EventType {
        match std::mem::replace(&mut self.rows.entry(name).or_default().sent, sent) {
            Sent::Nothing => EventType::Added,
            Sent::Earlier | Sent::Copy(..) => EventType::Modified,
        }
    }
}

impl Row {
    fn count(&self) -> CopyCount {
        CopyCount { clusters: self.terminating.len() + self.active.len(), terminating: self.terminating.len() }
    }

    /// The first is the one that `CopyCount::add` chooses in a list.
    fn in_order_to_show(&self) -> impl Iterator<Item = &Arc<str>> {
        self.terminating.iter().chain(&self.active)
    }

    /// The members whose copies to try. The copy of the event's member needs no request, so it is the last resort.
    fn candidates(&self, of_event: &Arc<str>) -> Vec<Arc<str>> {
        let own = self.terminating.get(of_event).or(self.active.get(of_event));
        self.in_order_to_show().take(MAX_COPIES_TRIED).chain(own).cloned().collect()
    }
}

/// The copies that a member had at a version.
pub async fn copies_at(read: &MemberRequest, target: &Target, version: &str) -> Result<Vec<CopyState>, MemberError> {
    let read = Arc::new(read.with_form(Form::Metadata("v1")));
    let start = PageStart { version: version.to_owned(), ..PageStart::default() };
    let mut pager = Pager::open(read, target.clone(), start, PagerQueue::first_page(0, 1, None)).await?;
    let mut copies = Vec::new();
    while let Some(copy) = pager.next(&Rule::NONE, |item| CopyState::of(item.raw(), false)).await? {
        copies.push(copy);
    }
    Ok(copies)
}

/// A member's copy as it is now.
async fn copy_of(read: &MemberRequest, target: &Target, name: &str) -> Result<Option<Vec<u8>>, MemberError> {
    let mut selectors = Selectors::clone(&target.selectors);
    selectors.fields.require("metadata.name", name);
    let target = Target { member: target.member.clone(), selectors: Arc::new(selectors) };
    let mut read = read.clone();
    read.inner.freshness.is_by_name = true;

    let mut pager =
        Pager::open(Arc::new(read), target, PageStart::default(), PagerQueue::first_page(0, 1, None)).await?;
    pager.next(&Rule::NONE, |item| item.raw().to_vec()).await
}
