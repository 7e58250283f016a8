//! The objects of a watch whose health time alone will change. No event tells of that, so they are kept and judged again.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::error::OverBudget;
use crate::memory::{Charge, MemoryAccount};
use crate::query::{Item, Work};

/// A place in a map that may be half empty, and two allocations.
const ENTRY_BYTES: usize = 256;

pub struct ExpiringItems {
    /// By namespace and name.
    entries: HashMap<Vec<u8>, Entry>,
    /// No entry is due before this.
    pub next_due: Option<Timestamp>,
    bytes: usize,
    memory: Charge,
}

struct Entry {
    due: Timestamp,
    json: Vec<u8>,
}

impl ExpiringItems {
    pub fn new(account: &Arc<MemoryAccount>) -> Self {
        Self { entries: HashMap::new(), next_due: None, bytes: 0, memory: account.charge(0) }
    }

    pub fn insert(&mut self, item: &dyn Item, due: Timestamp) -> Result<(), OverBudget> {
        self.remove(item);
        let Some(json) = item.as_sent().map(<[u8]>::to_vec).or_else(|| item.stored()?.to_json()) else { return Ok(()) };
        self.memory.try_grow_to(self.bytes + ENTRY_BYTES + json.len())?;
        self.bytes += ENTRY_BYTES + json.len();
        self.entries.insert(key_of(item), Entry { due, json });
        self.next_due = Some(self.next_due.map_or(due, |next| next.min(due)));
        Ok(())
    }

    pub fn remove(&mut self, item: &dyn Item) {
        if let Some(entry) = self.entries.remove(&key_of(item)) {
            self.release(&entry);
        }
    }

    pub fn take_due(&mut self, now: Timestamp) -> Vec<Vec<u8>> {
        let due: Vec<Entry> = self.entries.extract_if(|_, entry| entry.due <= now).map(|(_, entry)| entry).collect();
        due.iter().for_each(|entry| self.release(entry));
        self.next_due = self.entries.values().map(|entry| entry.due).min();
        due.into_iter().map(|entry| entry.json).collect()
    }

    fn release(&mut self, entry: &Entry) {
        self.bytes -= ENTRY_BYTES + entry.json.len();
        self.memory.resize(self.bytes);
    }
}

fn key_of(item: &dyn Item) -> Vec<u8> {
    item.identity(&Work::unlimited()).concat()
}
