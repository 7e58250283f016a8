//! The latest changes to one type of one member. Watches read it forwards. A list at an earlier version undoes it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::object::CachedObject;
use super::usage::{Held, Usage};

/// As long as kube-apiserver keeps its own.
const MAX_AGE: Duration = Duration::from_secs(300);
/// While all histories together are too large, each keeps only what its watches may not have read yet.
const MIN_AGE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Change {
    pub version: u64,
    pub before: Option<Arc<CachedObject>>,
    pub after: Option<Arc<CachedObject>>,
    pub at: Instant,
}

pub struct History {
    changes: VecDeque<Change>,
    /// Changes are numbered, since several may have one version. This is the number of the first that is kept.
    first: u64,
    /// Every change after this version is kept.
    since_version: u64,
    held: Held,
}

impl Change {
    pub fn key(&self) -> &[u8] {
        self.after.as_ref().or(self.before.as_ref()).map_or(&[], |object| object.key())
    }

    /// What only the history holds.
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.before.as_ref().map_or(0, |before| before.bytes())
    }
}

impl History {
    pub fn new(version: u64, usage: &Arc<Usage>) -> Self {
        Self { changes: VecDeque::new(), first: 0, since_version: version, held: usage.hold(0) }
    }

    /// The number that the next change will have.
    pub fn end(&self) -> u64 {
        self.first + self.changes.len() as u64
    }

    /// The number of the first change after the version, unless some of those are gone.
    pub fn number_after(&self, version: u64) -> Option<u64> {
        let earlier = || self.changes.partition_point(|change| change.version <= version);
        (version >= self.since_version).then(|| self.first + earlier() as u64)
    }

    /// The earliest version after which every change is kept.
    pub fn since_version(&self) -> u64 {
        self.since_version
    }

    /// `None` if the first of them is gone.
    pub fn starting_at(&self, number: u64) -> Option<impl ExactSizeIterator<Item = &Change>> {
        let index = usize::try_from(number.checked_sub(self.first)?).ok()?;
        (index <= self.changes.len()).then(|| self.changes.range(index..))
    }

    pub fn push(&mut self, change: Change) {
        self.held.usage.history.fetch_add(change.bytes(), Relaxed);
        self.changes.push_back(change);
    }

    pub fn trim(&mut self) {
        let usage = &self.held.usage;
        let now = Instant::now();
        let is_due = |change: &mut Change| {
            let age = now - change.at;
            age > MAX_AGE || age > MIN_AGE && usage.is_history_full() || usage.is_exceeded()
        };

        while let Some(change) = self.changes.pop_front_if(is_due) {
            usage.history.fetch_sub(change.bytes(), Relaxed);
            self.first += 1;
            self.since_version = change.version;
        }
        if self.changes.capacity() > 4 * self.changes.len() {
            self.changes.shrink_to(2 * self.changes.len());
        }
        self.held.resize(self.changes.capacity() * size_of::<Change>());
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.held.usage.history.fetch_sub(self.changes.iter().map(Change::bytes).sum(), Relaxed);
    }
}
