//! Texts that have an order of their own: numbers and quantities, durations, times, addresses and versions.

use std::cmp::Ordering;
use std::net::IpAddr;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};

/// Under a key that ends in one of these, `5m` is five minutes. Elsewhere it is five thousandths.
const DURATION_WORDS: [&str; 8] = ["interval", "timeout", "duration", "period", "delay", "ttl", "time", "window"];

/// A longer text is no address or version, and reading all of it would be work that no limit counts.
const MAX_PARSED_BYTES: usize = 128;

/// A text in each way that it can be read. `5m` is both a quantity and a duration, and what it is compared with decides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Magnitude {
    pub quantity: Option<f64>,
    pub seconds: Option<f64>,
    pub time: Option<Timestamp>,
}

impl Magnitude {
    pub fn parse(text: &str) -> Option<Self> {
        let magnitude = Self { quantity: quantity(text), seconds: seconds(text), time: time(text) };
        (magnitude.quantity.is_some() || magnitude.seconds.is_some() || magnitude.time.is_some()).then_some(magnitude)
    }

    /// How `value` compares with this, if both can be read in the same way.
    pub fn order_of(&self, value: &str) -> Option<Ordering> {
        let as_quantity = self.quantity.and_then(|bound| quantity(value)?.partial_cmp(&bound));
        as_quantity
            .or_else(|| self.seconds.and_then(|bound| seconds(value)?.partial_cmp(&bound)))
            .or_else(|| self.time.and_then(|bound| Some(time(value)?.cmp(&bound))))
    }
}

/// `3`, `-1.5`, `1e6`, `250m`, `2Gi`
pub fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let position = |suffixes: &[&str]| suffixes.iter().position(|suffix| *suffix == &text[number.len()..]);
    let value = match (position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]), number.parse::<f64>().ok()?) {
        (Some(3), value) => value,
        // Multiplying would round, and make `700m` differ from `0.7`.
        (Some(index), _) => format!("{number}e{}", 3 * index as i32 - 9).parse().ok()?,
        (None, value) => value * 1024_f64.powi(1 + position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])? as i32),
    };
    // Adding zero makes -0 equal to 0 in a total order.
    Some(value + 0.0).filter(|value| value.is_finite())
}

/// `90s`, `1h30m`, `2d3h`, `1y20d`. As in kubectl's ages, a year is 365 days.
pub fn seconds(text: &str) -> Option<f64> {
    if text == "0" {
        return Some(0.0);
    }
    let is_plausible = text.starts_with(|first: char| first.is_ascii_digit()) && text.ends_with(char::is_lowercase);
    let span = is_plausible.then(|| text.parse::<Span>().ok()).flatten().filter(|span| span.get_months() == 0)?;
    let days = f64::from(span.get_years()) * 365.0 + f64::from(span.get_weeks()) * 7.0 + f64::from(span.get_days());
    let within_days = jiff::SignedDuration::try_from(span.years(0).weeks(0).days(0)).ok()?;
    Some(days * 86_400.0 + within_days.as_secs_f64())
}

/// RFC 3339. A date, or a time with no offset, is in UTC.
pub fn time(text: &str) -> Option<Timestamp> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// The first of a list such as `10.0.0.1,10.0.0.2`, or that of a range such as `10.0.0.0/24`.
pub fn address(text: &str) -> Option<IpAddr> {
    let end = text.bytes().take(MAX_PARSED_BYTES).position(|byte| matches!(byte, b',' | b'/'));
    text[..end.unwrap_or(text.len())].parse().ok()
}

/// `v1.33.10`, `1.7`, `v1.33.9-gke.1200`, `containerd://1.7.2`
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Version {
    release: [u32; 3],
    /// A version with a `-` comes before the one without.
    is_final: bool,
    /// The next number after the release.
    build: u32,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_PARSED_BYTES {
            return None;
        }

        let text = text.split_once("://").map_or(text, |(_, version)| version);
        let text = text.strip_prefix('v').unwrap_or(text);
        let (release, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        if !(2..=3).contains(&release.split('.').take(4).count()) {
            return None;
        }

        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(release.split('.')) {
            *number = part.parse().ok()?;
        }
        let build = suffix.split(|character: char| !character.is_ascii_digit()).find_map(|digits| digits.parse().ok());
        Some(Self { release: numbers, is_final: !suffix.starts_with('-'), build: build.unwrap_or(0) })
    }
}

pub fn tells_duration(key: &str) -> bool {
    // As a word of its own, which it is not in `usage`.
    let is_age =
        key.ends_with("Age") || key.rsplit(['.', '_', '-']).next().is_some_and(|word| word.eq_ignore_ascii_case("age"));
    is_age || DURATION_WORDS.iter().any(|word| ends_with(key, word))
}

/// In any case.
pub fn ends_with(key: &str, word: &str) -> bool {
    let start = key.len().checked_sub(word.len());
    start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_empty_cell(cell: &str) -> bool {
    matches!(cell, "" | "<none>" | "<unknown>")
}

/// A cell without its remark: `3` of `3 (5m ago)`.
pub fn without_remark(cell: &str) -> &str {
    cell.split_once(" (").map_or(cell, |(value, _)| value)
}

/// The part of a cell that has an order: also `1` of `1/2`.
pub fn ordered_part(cell: &str) -> &str {
    let value = without_remark(cell);
    value.split_once('/').map(|(count, _)| count).filter(|count| count.parse::<u64>().is_ok()).unwrap_or(value)
}
