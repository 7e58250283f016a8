//! The limits that a query can meet only once it reads objects, and the count of its work.

use std::cell::Cell;

use crate::api::error::OverBudget;

/// For one query on one object.
pub const MAX_WORK: usize = 64 << 20;
pub const MAX_GROUPS: usize = 50_000;
/// The values of all of a count's groups.
pub const MAX_GROUP_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum QueryLimit {
    #[error(
        "a query may read {} MiB for one object, over all its keys: use fewer terms, or a whole path in place of `..`",
        MAX_WORK >> 20
    )]
    Work,
    #[error(
        "a count may have {MAX_GROUPS} groups, whose values take {} MiB: add a filter, or count by fewer keys",
        MAX_GROUP_BYTES >> 20
    )]
    Groups,
    #[error(transparent)]
    Memory(#[from] OverBudget),
}

/// The work done on one object, in bytes read. A byte that is read again counts again, and a step that reads little
/// counts as the bytes that could be read in its time.
pub struct Work {
    spent: Cell<usize>,
    limit: usize,
}

impl Work {
    /// Moving on to a field, an element or a key.
    pub const STEP: usize = 16;
    /// Testing, ranking or counting a value, besides reading it.
    pub const VALUE: usize = 64;

    pub fn new(limit: usize) -> Self {
        Self { spent: Cell::new(0), limit }
    }

    /// For the paths that kubefan itself chooses.
    pub fn unlimited() -> Self {
        Self::new(usize::MAX)
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    /// Counts work with no check. The next `spend` makes it.
    #[inline]
    pub fn add(&self, bytes: usize) {
        self.spent.set(self.spent.get().saturating_add(bytes));
    }

    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<(), QueryLimit> {
        self.add(bytes);
        if self.spent.get() > self.limit { Err(QueryLimit::Work) } else { Ok(()) }
    }
}
