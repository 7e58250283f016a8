//! Texts that have an order of their own: numbers and quantities, durations, and times.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

/// A text in each way that it can be read. `5m` is both a quantity and a duration, and what it is compared with decides.
#[derive(Clone, Copy, Debug)]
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

/// A cell without its remark: `3` of `3 (5m ago)`.
pub fn without_remark(cell: &str) -> &str {
    cell.split_once(" (").map_or(cell, |(value, _)| value)
}

/// The part of a cell that has an order: also `1` of `1/2`.
pub fn ordered_part(cell: &str) -> &str {
    let value = without_remark(cell);
    value.split_once('/').map(|(count, _)| count).filter(|count| count.parse::<u64>().is_ok()).unwrap_or(value)
}
