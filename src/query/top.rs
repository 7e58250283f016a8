//! The first N items of a list in the order of some keys. It holds no more than those.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::net::IpAddr;

use jiff::Timestamp;

use super::magnitude::{Version, address, ordered_part, quantity, seconds, time};
use super::subject::{ChargeTotal, Subject};
use super::{HEALTH_VALUES, Key, Named, QueryLimit, SortKey, Source};
use crate::api::error::OverBudget;

/// Under a key that ends in one of these, `5m` is five minutes. Elsewhere it is five thousandths.
const DURATION_WORDS: [&str; 9] =
    ["age", "interval", "timeout", "duration", "period", "delay", "ttl", "time", "window"];

/// What the allocator adds to each allocation.
const ALLOCATION_BYTES: usize = 24;

pub struct Top<'q, T> {
    keys: &'q [SortKey],
    limit: usize,
    /// The last in order is on top.
    heap: BinaryHeap<Entry<T>>,
    /// Of the item that `admits` saw last.
    ranks: Vec<Rank>,
    inserted: u64,
    /// What the entries hold.
    bytes: usize,
}

struct Entry<T> {
    /// Equal items keep the order of the list.
    order: (Vec<Rank>, u64),
    item: T,
    bytes: usize,
}

/// An item with no value comes last in either direction.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<Text = Box<str>> {
    Ascending(SortValue<Text>),
    Descending(Reverse<SortValue<Text>>),
    Missing,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortValue<Text> {
    /// The bits of a float, arranged to have its order.
    Number(i64),
    Time(Timestamp),
    Address(IpAddr),
    Version(Version),
    Text(Text),
}

impl<'q, T> Top<'q, T> {
    pub fn new(keys: &'q [SortKey], limit: usize) -> Self {
        Self { keys, limit, heap: BinaryHeap::new(), ranks: Vec::new(), inserted: 0, bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the item is among the first so far. If so, it is to be passed to `insert` next.
    pub fn admits(&mut self, subject: &Subject<'_>, charge: &mut ChargeTotal<'_>) -> Result<bool, QueryLimit> {
        self.ranks.clear();
        let mut held = self.bytes;
        for key in self.keys {
            let rank = rank(key, subject, &mut |text_bytes| charge(held + text_bytes))?;
            held += rank.text_bytes();
            self.ranks.push(rank);
        }
        Ok(self.heap.len() < self.limit || self.heap.peek().is_some_and(|last| self.ranks < last.order.0))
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
        let bytes = item_bytes + rank_bytes + 3 * size_of::<Entry<T>>() + 2 * ALLOCATION_BYTES;

        if self.heap.len() == self.limit {
            self.bytes -= self.heap.pop().map_or(0, |last| last.bytes);
        }
        charge(self.bytes + bytes)?;

        self.bytes += bytes;
        self.inserted += 1;
        self.heap.push(Entry { order: (ranks, self.inserted), item: copy(), bytes });
        Ok(())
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
fn rank(sort_key: &SortKey, subject: &Subject<'_>, charge: &mut ChargeTotal<'_>) -> Result<Rank, QueryLimit> {
    let mut first: Rank = Rank::Missing;
    for key in sort_key.key.alternatives() {
        subject.for_each_value(key, |text| {
            let Some(value) = sort_value(key, text, subject) else { return Ok(()) };
            let rank = if sort_key.is_descending { Rank::Descending(Reverse(value)) } else { Rank::Ascending(value) };
            if rank < first.map(|text| &**text) {
                // Freed first, so that only one is held.
                first = Rank::Missing;
                charge(rank.text_bytes())?;
                first = rank.map(|text| Box::from(*text));
            }
            Ok(())
        })?;
    }
    Ok(first)
}

fn sort_value<'t>(key: &Key, text: &'t str, subject: &Subject<'_>) -> Option<SortValue<&'t str>> {
    let (ordered, is_elapsed) = match &key.source {
        Source::Column(_) if matches!(text, "" | "<none>" | "<unknown>") => return None,
        Source::Column(index) => {
            (ordered_part(text), subject.context.columns.get(*index).copied().flatten().is_some_and(|it| it.is_elapsed))
        }
        Source::Named(Named::Health, _) => {
            return Some(SortValue::Number(HEALTH_VALUES.iter().position(|it| *it == text)? as i64));
        }
        Source::Path(_) | Source::Named(Named::Age | Named::Restarts | Named::Ip, _) => (text, false),
        _ => return Some(SortValue::Text(text)),
    };

    // `1.10` is a version only under a key that says so. Elsewhere it is a number.
    let version = Version::parse(ordered);
    if let Some(version) = version.filter(|_| ends_with(&key.text, "version")) {
        return Some(SortValue::Version(version));
    }

    let is_duration = || is_elapsed || tells_duration(&key.text);
    let as_minutes = (ordered.ends_with('m') && is_duration()).then(|| seconds(ordered)).flatten();
    Some(match as_minutes.or_else(|| quantity(ordered)).or_else(|| seconds(ordered)) {
        Some(number) => {
            let bits = number.to_bits().cast_signed();
            SortValue::Number(if bits < 0 { bits ^ i64::MAX } else { bits })
        }
        None if let Some(time) = time(ordered) => SortValue::Time(time),
        None if let Some(address) = address(ordered) => SortValue::Address(address),
        None => version.map_or(SortValue::Text(text), SortValue::Version),
    })
}

fn tells_duration(key: &str) -> bool {
    DURATION_WORDS.iter().any(|word| ends_with(key, word))
}

/// In any case.
fn ends_with(key: &str, word: &str) -> bool {
    let start = key.len().checked_sub(word.len());
    start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(word.as_bytes()))
}

impl<Text: AsRef<str>> Rank<Text> {
    fn text_bytes(&self) -> usize {
        match self {
            Self::Ascending(SortValue::Text(text)) | Self::Descending(Reverse(SortValue::Text(text))) => {
                text.as_ref().len() + ALLOCATION_BYTES
            }
            _ => 0,
        }
    }

    /// The same rank, with its text borrowed or copied.
    fn map<'a, Other>(&'a self, convert: impl FnOnce(&'a Text) -> Other) -> Rank<Other> {
        let map_value = |value: &'a SortValue<Text>| match value {
            SortValue::Number(number) => SortValue::Number(*number),
            SortValue::Time(time) => SortValue::Time(*time),
            SortValue::Address(address) => SortValue::Address(*address),
            SortValue::Version(version) => SortValue::Version(*version),
            SortValue::Text(text) => SortValue::Text(convert(text)),
        };
        match self {
            Self::Ascending(value) => Rank::Ascending(map_value(value)),
            Self::Descending(Reverse(value)) => Rank::Descending(Reverse(map_value(value))),
            Self::Missing => Rank::Missing,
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
