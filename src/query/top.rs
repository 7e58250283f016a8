//! The first N items of a list in the order of some keys, from its start or after a position. It holds no more than those.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rank::{ALLOCATION_BYTES, Rank, rank};
use super::subject::{ChargeTotal, Subject};
use super::{QueryLimit, SortKey};
use crate::api::error::OverBudget;

/// A position travels in a URL, so a page is ordered by this much of each text.
const MAX_TEXT_BYTES_IN_POSITION: usize = 512;

pub struct Top<'q, T> {
    keys: &'q [SortKey],
    limit: usize,
    /// A page ends early when its items take this much. `None` for a top, which must be whole.
    max_page_bytes: Option<usize>,
    start: SortPosition,
    /// The last in order is on top.
    heap: BinaryHeap<Ranked<T>>,
    /// Of the item that `admits` saw last.
    ranks: Vec<Rank>,
    /// How many items after the start it has seen.
    seen: usize,
    /// What the entries hold.
    bytes: usize,
}

/// The first items of one part of a list.
pub struct TopPart<T> {
    ranked: Vec<Ranked<T>>,
    limit: usize,
    seen: usize,
}

impl<T> TopPart<T> {
    pub fn bytes(&self) -> usize {
        self.ranked.iter().map(|ranked| ranked.bytes).sum()
    }
}

/// A place in a sorted list, which stays the same whichever objects come and go.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct SortPosition {
    /// Ages are those at this time, or they would grow from one page to the next.
    now: Timestamp,
    /// Of the item before it. Empty at the start of the list.
    after: Vec<Rank>,
}

pub struct Ranked<T> {
    /// Equal items keep the order of the list.
    order: (Vec<Rank>, usize),
    item: T,
    bytes: usize,
}

impl SortPosition {
    pub fn start(now: Timestamp) -> Self {
        Self { now, after: Vec::new() }
    }
}

impl<'q, T> Top<'q, T> {
    pub fn new(keys: &'q [SortKey], limit: usize, start: SortPosition) -> Self {
        Self { keys, limit, max_page_bytes: None, start, heap: BinaryHeap::new(), ranks: Vec::new(), seen: 0, bytes: 0 }
    }

    /// No two items may be equal in all the keys.
    pub fn page(keys: &'q [SortKey], limit: usize, max_bytes: usize, start: SortPosition) -> Self {
        Self { max_page_bytes: Some(max_bytes), ..Self::new(keys, limit, start) }
    }

    pub fn seen(&self) -> usize {
        self.seen
    }

    /// Whether the item is among the first so far. If so, it is to be passed to `insert` next.
    pub fn admits(&mut self, subject: &Subject<'_>, charge: &mut ChargeTotal<'_>) -> Result<bool, QueryLimit> {
        let subject = subject.at(self.start.now);
        let max_text_bytes = if self.max_page_bytes.is_some() { MAX_TEXT_BYTES_IN_POSITION } else { usize::MAX };
        let last = self.heap.peek().filter(|_| self.heap.len() == self.limit).map(|last| &last.order.0);
        let mut to_start = if self.start.after.is_empty() { Ordering::Greater } else { Ordering::Equal };
        let mut to_last = if last.is_some() { Ordering::Equal } else { Ordering::Less };

        self.ranks.clear();
        let mut held = self.bytes;
        for (index, key) in self.keys.iter().enumerate() {
            let rank = rank(key, &subject, max_text_bytes, &mut |text_bytes| charge(held + text_bytes))?;
            to_start = to_start.then_with(|| Some(&rank).cmp(&self.start.after.get(index)));
            to_last = to_last.then_with(|| Some(&rank).cmp(&last.and_then(|last| last.get(index))));
            // Most items are ruled out by their first keys.
            if to_start.is_lt() || to_start.is_gt() && to_last.is_gt() {
                break;
            }
            held += rank.text_bytes();
            self.ranks.push(rank);
        }

        let is_admitted = to_start.is_gt() && to_last.is_lt();
        if to_start.is_gt() {
            self.seen += if is_admitted { 1 } else { 1 + subject.item.repeats() };
        }
        Ok(is_admitted)
    }

    /// Calls `copy` for the item once its bytes have been charged.
    pub fn insert(
        &mut self,
        item_bytes: usize,
        charge: &mut ChargeTotal<'_>,
        copy: impl FnOnce() -> T,
    ) -> Result<(), OverBudget> {
        let ranks = std::mem::take(&mut self.ranks);
        let rank_bytes = ranks.capacity() * size_of::<Rank>() + ranks.iter().map(Rank::text_bytes).sum::<usize>();
        // A growing heap holds its old and its new array.
        let bytes = item_bytes + rank_bytes + 3 * size_of::<Ranked<T>>() + 2 * ALLOCATION_BYTES;

        if self.heap.len() == self.limit {
            self.remove_last();
        }
        charge(self.bytes + bytes)?;
        self.bytes += bytes;
        self.heap.push(Ranked { order: (ranks, self.seen), item: copy(), bytes });
        self.fit_page();
        Ok(())
    }

    pub fn into_part(self) -> TopPart<T> {
        TopPart { ranked: self.heap.into_vec(), limit: self.limit, seen: self.seen }
    }

    /// Adds what the same query has kept of the items that come next in the list.
    pub fn merge(&mut self, part: TopPart<T>) {
        for mut ranked in part.ranked {
            ranked.order.1 += self.seen;
            self.bytes += ranked.bytes;
            self.heap.push(ranked);
        }
        self.seen += part.seen;
        // A part that has ended its page early has dropped items that may come before those of other parts.
        self.limit = self.limit.min(part.limit);
        while self.heap.len() > self.limit {
            self.remove_last();
        }
        self.fit_page();
    }

    fn fit_page(&mut self) {
        while self.max_page_bytes.is_some_and(|max_bytes| self.bytes > max_bytes) && self.heap.len() > 1 {
            self.remove_last();
            self.limit = self.heap.len();
        }
    }

    fn remove_last(&mut self) {
        self.bytes -= self.heap.pop().map_or(0, |last| last.bytes);
    }

    /// Whether no later item can be admitted.
    pub fn is_final(&self) -> bool {
        self.keys.is_empty() && self.heap.len() == self.limit
    }

    pub fn into_sorted(self) -> (SortPosition, Vec<Ranked<T>>) {
        (self.start, self.heap.into_sorted_vec())
    }
}

impl<T> Ranked<T> {
    /// Moves the position past this item.
    pub fn pass(self, position: &mut SortPosition) -> T {
        position.after = self.order.0;
        self.item
    }
}

impl<T> Ord for Ranked<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl<T> PartialOrd for Ranked<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<T> Eq for Ranked<T> {}
