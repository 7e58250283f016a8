//! The names of the Namespaces or CRDs that a list has had. Only the first copy of each counts.

use std::collections::HashSet;
use std::sync::Arc;

use crate::members::memory::{Charge, MemoryAccount};

/// A name's place in a set that may be half empty, and its allocation.
const ENTRY_BYTES: usize = 64;

pub struct SeenNames {
    names: HashSet<Box<[u8]>>,
    bytes: usize,
    memory: Charge,
}

impl SeenNames {
    pub fn new(account: &Arc<MemoryAccount>) -> Self {
        Self { names: HashSet::new(), bytes: 0, memory: account.charge(0) }
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.names.contains(name)
    }

    /// Returns whether the name is new.
    pub fn insert(&mut self, name: &[u8]) -> bool {
        if self.contains(name) {
            return false;
        }
        self.bytes += ENTRY_BYTES + name.len();
        self.memory.resize(self.bytes);
        self.names.insert(name.into())
    }
}
