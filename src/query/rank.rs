//! Where an item stands under one sort key.

use std::cmp::Reverse;
use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::field_query::is_elapsed;
use super::magnitude::{
    Version, address, ends_with, is_empty_cell, ordered_part, quantity, seconds, tells_duration, time,
};
use super::subject::{ChargeTotal, Subject};
use super::{HEALTH_VALUES, Key, Named, QueryLimit, SortKey, Source};

/// What the allocator adds to each allocation.
pub const ALLOCATION_BYTES: usize = 24;

/// An item with no value comes last in either direction.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Rank<Text = Box<str>> {
    Ascending(SortValue<Text>),
    Descending(Reverse<SortValue<Text>>),
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum SortValue<Text> {
    /// The bits of a float, arranged to have its order.
    Number(i64),
    Time(Timestamp),
    Address(IpAddr),
    Version(Version),
    Text(Text),
}

/// Of several values, the one that comes first counts. Of a text other than a name, `max_text_bytes` count.
pub fn rank(
    sort_key: &SortKey,
    subject: &Subject<'_>,
    max_text_bytes: usize,
    charge: &mut ChargeTotal<'_>,
) -> Result<Rank, QueryLimit> {
    let mut first: Rank = Rank::Missing;
    for key in sort_key.key.alternatives() {
        subject.for_each_value(key, |text| {
            let text =
                if key.named() == Some(Named::Name) { text } else { &text[..text.floor_char_boundary(max_text_bytes)] };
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
    let ordered = match &key.source {
        Source::Column(_) if is_empty_cell(text) => return None,
        Source::Column(_) => ordered_part(text),
        Source::Named(Named::Health, _) => {
            return Some(SortValue::Number(HEALTH_VALUES.iter().position(|it| *it == text)? as i64));
        }
        Source::Named(Named::Restarts, _) => return text.parse().ok().map(number_value),
        Source::Path(_) | Source::ClusterLabel(_) | Source::Resource(_) | Source::Named(Named::Age | Named::Ip, _) => {
            text
        }
        _ => return Some(SortValue::Text(text)),
    };

    // `1.10` is a version only under a key that says so. Elsewhere it is a number.
    let version = Version::parse(ordered);
    if let Some(version) = version.filter(|_| ends_with(&key.text, "version")) {
        return Some(SortValue::Version(version));
    }

    let is_duration = || is_elapsed(key, subject.context.columns) || tells_duration(&key.text);
    let as_minutes = (ordered.ends_with('m') && is_duration()).then(|| seconds(ordered)).flatten();
    Some(match as_minutes.or_else(|| quantity(ordered)).or_else(|| seconds(ordered)) {
        Some(number) => number_value(number),
        None if let Some(time) = time(ordered) => SortValue::Time(time),
        None if let Some(address) = address(ordered) => SortValue::Address(address),
        None => version.map_or(SortValue::Text(text), SortValue::Version),
    })
}

fn number_value<Text>(number: f64) -> SortValue<Text> {
    let bits = number.to_bits().cast_signed();
    SortValue::Number(if bits < 0 { bits ^ i64::MAX } else { bits })
}

impl<Text: AsRef<str>> Rank<Text> {
    pub fn text_bytes(&self) -> usize {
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
