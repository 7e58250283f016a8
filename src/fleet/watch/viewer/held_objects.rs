//! The keys of the objects that a viewer may hold. A member that is down cannot be asked for them.
//!
//! Headlamp opens a new watch after every event, and may not have read the last events of the old one. So the keys are
//! shared by a user's watches of one list, outlive them a little, and include objects that were deleted a moment ago.
//! One key too many does no harm: a client ignores the deletion of an object that it does not hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Bound, RangeInclusive};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::time::Instant;

use crate::api::error::OverBudget;
use crate::memory::{Charge, MemoryAccount};

/// How long the key of a deleted object is kept, at the least.
const KEEP_DELETED: Duration = Duration::from_secs(60);
/// A key's allocation, and its place in a tree that may be half empty.
const ENTRY_BYTES: usize = 96;

/// For each user and list that is being watched.
#[derive(Default)]
pub struct Viewers(Mutex<HashMap<String, Weak<HeldObjects>>>);

pub struct HeldObjects(Mutex<Keys>);

pub struct Keys {
    members: BTreeMap<String, MemberKeys>,
    /// The names of the placeholders that it may hold.
    pub placeholders: BTreeSet<String>,
    bytes: usize,
    memory: Charge,
}

#[derive(Default)]
struct MemberKeys {
    entries: BTreeMap<Box<str>, Entry>,
    /// The member's versions at which it had no object but these.
    covered: Option<RangeInclusive<u64>>,
    last_pruning: Option<Pruning>,
}

#[derive(Clone, Copy)]
struct Pruning {
    at: Instant,
    /// The newest version that was covered then.
    newest: u64,
}

struct Entry {
    last_seen: Instant,
    is_deleted: bool,
}

impl Viewers {
    pub fn held_objects(&self, key: String, memory: &MemoryAccount) -> Arc<HeldObjects> {
        let mut viewers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = viewers.get(&key).and_then(Weak::upgrade) {
            return held;
        }
        let keys = Keys::new(memory.open_another().charge(0));
        let held = Arc::new(HeldObjects(Mutex::new(keys)));
        viewers.retain(|_, held| held.strong_count() > 0);
        viewers.insert(key, Arc::downgrade(&held));
        held
    }
}

impl HeldObjects {
    pub fn keys(&self) -> MutexGuard<'_, Keys> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Keys {
    fn new(memory: Charge) -> Self {
        Self { members: BTreeMap::new(), placeholders: BTreeSet::new(), bytes: 0, memory }
    }

    pub fn clusters(&self) -> impl Iterator<Item = &String> {
        self.members.keys()
    }

    /// Whether every object that the member had at this version has its key here.
    pub fn covers(&self, cluster: &str, version: &str) -> bool {
        let covered = self.members.get(cluster).and_then(|member| member.covered.as_ref());
        covered.zip(version.parse().ok()).is_some_and(|(covered, version)| covered.contains(&version))
    }

    /// In order.
    pub fn after(&self, cluster: &str, key: &str) -> impl Iterator<Item = &str> {
        let bounds = (Bound::Excluded(key), Bound::Unbounded);
        let entries = self.members.get(cluster).map(|member| member.entries.range::<str, _>(bounds));
        entries.into_iter().flatten().map(|(key, _)| &**key)
    }

    pub fn insert(&mut self, cluster: &str, key: String, is_deleted: bool) -> Result<(), OverBudget> {
        let bytes = ENTRY_BYTES + key.len();
        self.memory.try_grow_to(self.bytes + bytes)?;

        let member = self.members.entry(cluster.to_owned()).or_default();
        if member.entries.insert(key.into(), Entry { last_seen: Instant::now(), is_deleted }).is_none() {
            self.bytes += bytes;
        }
        Ok(())
    }

    /// To be called when all objects at `version` have been inserted, none of them before `started`.
    pub fn finish_list(&mut self, cluster: &str, version: &str, started: Instant) {
        let Ok(version) = version.parse::<u64>() else { return };
        let member = self.members.entry(cluster.to_owned()).or_default();
        let (oldest, newest) = member.covered.take().map_or((version, version), RangeInclusive::into_inner);
        member.covered = Some(oldest.min(version)..=newest.max(version));

        if version >= newest {
            let absent = member.entries.values_mut().filter(|entry| entry.last_seen < started && !entry.is_deleted);
            absent.for_each(|entry| *entry = Entry { last_seen: Instant::now(), is_deleted: true });
        }
    }

    /// To be called when the objects of an event have been inserted. `from` is the version before it.
    pub fn finish_event(&mut self, cluster: &str, from: &str, to: &str) {
        let is_covered = self.covers(cluster, from);
        let Some(member) = self.members.get_mut(cluster) else { return };
        if let (Some(covered), Ok(to), true) = (&mut member.covered, to.parse::<u64>(), is_covered) {
            *covered = *covered.start()..=to.max(*covered.end());
        }

        self.bytes -= member.prune();
        self.memory.resize(self.bytes);
    }
}

impl MemberKeys {
    /// Forgets the objects that were deleted before the last pruning. Returns how many bytes that frees.
    fn prune(&mut self) -> usize {
        let newest = self.covered.as_ref().map_or(0, |covered| *covered.end());
        let this = Pruning { at: Instant::now(), newest };
        let last = *self.last_pruning.get_or_insert(this);
        if last.at.elapsed() < KEEP_DELETED {
            return 0;
        }
        self.last_pruning = Some(this);

        let forgotten = self.entries.extract_if(.., |_, entry| entry.is_deleted && entry.last_seen < last.at);
        let freed = forgotten.map(|(key, _)| ENTRY_BYTES + key.len()).sum();
        if freed > 0 {
            self.covered = self.covered.take().map(|covered| last.newest.max(*covered.start())..=newest);
        }
        freed
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;
    use crate::memory::MemoryBudget;

    fn listed(budget: &Arc<MemoryBudget>, names: &[&str]) -> Result<Keys, OverBudget> {
        let mut keys = Keys::new(budget.open_account("ann", Default::default()).charge(0));
        let started = Instant::now();
        names.iter().try_for_each(|name| keys.insert("west", name.to_string(), false))?;
        keys.finish_list("west", "10", started);
        Ok(keys)
    }

    #[tokio::test(start_paused = true)]
    async fn a_deleted_key_is_kept_for_a_while_and_older_versions_are_covered_no_longer_than_that() {
        let budget = MemoryBudget::new(usize::MAX);
        let mut keys = listed(&budget, &["a", "b"]).unwrap();
        let charged_for_two = budget.charged();
        keys.insert("west", "a".to_owned(), true).unwrap();
        keys.finish_event("west", "10", "11");

        advance(KEEP_DELETED).await;
        keys.finish_event("west", "11", "12");
        assert_eq!(Vec::from_iter(keys.after("west", "")), ["a", "b"]);
        assert!(keys.covers("west", "10"));

        advance(KEEP_DELETED).await;
        keys.finish_event("west", "12", "13");
        assert_eq!(Vec::from_iter(keys.after("west", "")), ["b"]);
        assert_eq!(["10", "12", "13", "14"].map(|version| keys.covers("west", version)), [false, true, true, false]);
        assert_eq!(budget.charged(), charged_for_two / 2);
    }

    #[test]
    fn an_event_after_a_gap_covers_nothing() {
        let mut keys = listed(&MemoryBudget::new(usize::MAX), &["a"]).unwrap();
        keys.finish_event("west", "15", "16");
        assert!(!keys.covers("west", "16"));
    }

    #[test]
    fn keys_stay_within_the_users_share() {
        let name = "x".repeat(1 << 20);
        assert!(listed(&MemoryBudget::new(1 << 20), &[&name]).is_err());
    }
}
