//! How much memory the cache holds. Whatever is counted releases its bytes on drop, so an object that only a slow reader
//! still holds is counted too.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// What the allocator adds to each allocation, on average.
pub const ALLOCATION_BYTES: usize = 16;
const MAX_HISTORY_BYTES: usize = 128 << 20;

pub struct Usage {
    pub limit: usize,
    total: AtomicUsize,
    /// The part of `total` that only histories hold.
    pub(super) history: AtomicUsize,
    /// How many changes members have sent.
    pub events: AtomicU64,
}

pub struct Held {
    pub usage: Arc<Usage>,
    bytes: usize,
}

impl Usage {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, total: AtomicUsize::new(0), history: AtomicUsize::new(0), events: AtomicU64::new(0) })
    }

    pub fn bytes(&self) -> usize {
        self.total.load(Relaxed)
    }

    pub(super) fn hold(self: &Arc<Self>, bytes: usize) -> Held {
        self.add(bytes);
        Held { usage: self.clone(), bytes }
    }

    pub(super) fn add(&self, bytes: usize) {
        self.total.fetch_add(bytes, Relaxed);
    }

    pub(super) fn release(&self, bytes: usize) {
        self.total.fetch_sub(bytes, Relaxed);
    }

    /// Loads leave an eighth free, for the histories and for the growth of what is loaded.
    pub(super) fn has_room_to_load(&self, bytes: usize) -> bool {
        self.bytes().saturating_add(bytes) <= self.limit / 8 * 7
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.bytes() > self.limit
    }

    pub(super) fn is_history_full(&self) -> bool {
        self.history.load(Relaxed) > (self.limit / 16).min(MAX_HISTORY_BYTES)
    }
}

impl Held {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn resize(&mut self, bytes: usize) {
        self.usage.add(bytes);
        self.usage.release(std::mem::replace(&mut self.bytes, bytes));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.usage.release(self.bytes);
    }
}
