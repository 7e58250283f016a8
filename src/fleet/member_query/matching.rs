//! The objects that the client of a filtered watch holds. An event does not say what its object was before.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::api::error::OverBudget;
use crate::memory::{Charge, MemoryAccount};
use crate::query::{Item, Work};

const BYTES_PER_OBJECT: usize = size_of::<u64>() + 2;

/// By a hash of namespace and name.
pub struct MatchingObjects {
    hashes: HashSet<u64>,
    hasher: RandomState,
    memory: Charge,
}

impl MatchingObjects {
    pub fn new(account: &Arc<MemoryAccount>) -> Self {
        Self { hashes: HashSet::new(), hasher: RandomState::new(), memory: account.charge(0) }
    }

    pub fn insert(&mut self, item: &dyn Item, work: &Work) -> Result<(), OverBudget> {
        if self.hashes.len() == self.hashes.capacity() {
            self.memory.account().check_other_requests()?;
            self.memory.resize(2 * self.hashes.capacity() * BYTES_PER_OBJECT);
            self.hashes.reserve(1);
            self.memory.resize(self.hashes.capacity() * BYTES_PER_OBJECT);
        }
        self.hashes.insert(self.hasher.hash_one(item.identity(work)));
        Ok(())
    }

    pub fn remove(&mut self, item: &dyn Item) -> bool {
        self.hashes.remove(&self.hasher.hash_one(item.identity(&Work::unlimited())))
    }
}
