//! The first N items of a list in the order of some keys. It holds no more than those.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use jiff::Timestamp;

use super::subject::Subject;
use crate::api::field_query::magnitude::{ordered_part, quantity, seconds, time};
use crate::api::field_query::{HEALTH_VALUES, Key, Named, SortKey, Source};

/// Under a key that ends in one of these, `5m` is five minutes. Elsewhere it is five thousandths.
const DURATION_WORDS: [&str; 9] =
    ["age", "interval", "timeout", "duration", "period", "delay", "ttl", "time", "window"];

pub struct Top<'q, T> {
    keys: &'q [SortKey],
    limit: usize,
    /// The last in order is on top.
    heap: BinaryHeap<Entry<T>>,
    /// Of the item that `admits` saw last.
    ranks: Vec<Rank>,
    inserted: u64,
    /// What the entries hold.
    pub bytes: usize,
}

struct Entry<T> {
    /// Equal items keep the order of the list.
    order: (Vec<Rank>, u64),
    item: T,
    bytes: usize,
}

/// An item with no value comes last in either direction.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Ascending(SortValue),
    Descending(Reverse<SortValue>),
    Missing,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortValue {
    /// The bits of a float, arranged to have its order.
    Number(i64),
    Time(Timestamp),
    Text(String),
}

impl<'q, T> Top<'q, T> {
    pub fn new(keys: &'q [SortKey], limit: usize) -> Self {
        Self { keys, limit, heap: BinaryHeap::new(), ranks: Vec::new(), inserted: 0, bytes: 0 }
    }

    /// Whether the item is among the first so far. If so, it is to be passed to `insert` next.
    pub fn admits(&mut self, subject: &Subject<'_>) -> bool {
        self.ranks.clear();
        self.ranks.extend(self.keys.iter().map(|key| rank(key, subject)));
        self.heap.len() < self.limit || self.heap.peek().is_some_and(|last| self.ranks < last.order.0)
    }

    pub fn insert(&mut self, item: T, item_bytes: usize) {
        let ranks = std::mem::take(&mut self.ranks);
        let bytes = item_bytes + ranks.iter().map(Rank::bytes).sum::<usize>();
        (self.inserted, self.bytes) = (self.inserted + 1, self.bytes + bytes);
        self.heap.push(Entry { order: (ranks, self.inserted), item, bytes });
        if self.heap.len() > self.limit {
            self.bytes -= self.heap.pop().map_or(0, |last| last.bytes);
        }
    }

    /// Whether no later item can be admitted.
    pub fn is_final(&self) -> bool {
        self.keys.is_empty() && self.heap.len() == self.limit
    }

    pub fn into_sorted(self) -> Vec<T> {
        self.heap.into_sorted_vec().into_iter().map(|entry| entry.item).collect()
    }
}

/// Of several values, the one that comes first counts.
fn rank(SortKey { key, is_descending }: &SortKey, subject: &Subject<'_>) -> Rank {
    let mut first = Rank::Missing;
    for key in key.alternatives() {
        subject.for_each_value(key, |text| {
            let Some(value) = sort_value(key, text, subject) else { return };
            let rank = if *is_descending { Rank::Descending(Reverse(value)) } else { Rank::Ascending(value) };
            if rank < first {
                first = rank;
            }
        });
    }
    first
}

fn sort_value(key: &Key, text: &str, subject: &Subject<'_>) -> Option<SortValue> {
    let (ordered, is_elapsed) = match &key.source {
        Source::Column(_) if matches!(text, "" | "<none>" | "<unknown>") => return None,
        Source::Column(index) => {
            (ordered_part(text), subject.context.columns.get(*index).copied().flatten().is_some_and(|it| it.is_elapsed))
        }
        Source::Named(Named::Health, _) => {
            return Some(SortValue::Number(HEALTH_VALUES.iter().position(|it| *it == text)? as i64));
        }
        Source::Path(_) | Source::Named(Named::Age | Named::Restarts, _) => (text, false),
        _ => return Some(SortValue::Text(text.to_owned())),
    };
    let is_duration = || is_elapsed || DURATION_WORDS.iter().any(|word| key.text.to_lowercase().ends_with(word));
    let as_minutes = (ordered.ends_with('m') && is_duration()).then(|| seconds(ordered)).flatten();
    Some(match as_minutes.or_else(|| quantity(ordered)).or_else(|| seconds(ordered)) {
        Some(number) => {
            let bits = number.to_bits().cast_signed();
            SortValue::Number(if bits < 0 { bits ^ i64::MAX } else { bits })
        }
        None => time(ordered).map_or_else(|| SortValue::Text(text.to_owned()), SortValue::Time),
    })
}

impl Rank {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Ascending(SortValue::Text(text)) | Self::Descending(Reverse(SortValue::Text(text))) => text.len(),
                _ => 0,
            }
    }
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<T> Eq for Entry<T> {}
