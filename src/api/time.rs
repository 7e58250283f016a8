//! Times and ages, as kube-apiserver writes them.

use std::fmt;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

pub const MOMENT_FORMS: &str =
    "write an age, as in 90s, 2h or 1d12h, or a time with its zone, as in 2026-12-30T14:00:00Z";

/// As in `90s`, `2h30m` or `7d`. A day has 24 hours. `-2h` and `2h ago` mean the same as `2h`.
pub fn parse_age(text: &str) -> Option<SignedDuration> {
    let span: Span = text.trim().parse().ok()?;
    span.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// A time with its zone, or an age.
pub fn parse_moment(text: &str, now: Timestamp) -> Option<Timestamp> {
    text.trim().parse().ok().or_else(|| now.checked_sub(parse_age(text)?).ok())
}

/// In whole seconds.
pub fn rfc3339(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// For the start of a record, which must not be put before its true time.
pub fn rfc3339_rounded_up(moment: Timestamp) -> String {
    rfc3339(moment.saturating_add(SignedDuration::from_nanos(999_999_999)).unwrap_or(moment))
}

/// An age in a Table's cell, in whole seconds.
#[derive(Clone, Copy)]
pub struct Elapsed(i64);

impl Elapsed {
    pub fn between(then: Timestamp, now: Timestamp) -> Self {
        Self(now.duration_since(then).as_secs())
    }
}

impl fmt::Display for Elapsed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0;
        let minutes = seconds / 60;
        let hours = seconds / 3600;
        let days = seconds / 86_400;
        let years = days / 365;

        match () {
            () if seconds < -1 => out.write_str("<invalid>"),
            () if seconds < 120 => write!(out, "{}s", seconds.max(0)),
            () if minutes < 10 && seconds % 60 != 0 => write!(out, "{minutes}m{}s", seconds % 60),
            () if hours < 3 => write!(out, "{minutes}m"),
            () if hours < 8 && minutes % 60 != 0 => write!(out, "{hours}h{}m", minutes % 60),
            () if days < 2 => write!(out, "{hours}h"),
            () if days < 8 && hours % 24 != 0 => write!(out, "{days}d{}h", hours % 24),
            () if years < 2 => write!(out, "{days}d"),
            () if years < 8 && days % 365 != 0 => write!(out, "{years}y{}d", days % 365),
            () => write!(out, "{years}y"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_an_age_or_a_time_with_its_zone() {
        let now = "2026-03-10T12:00:00Z".parse().unwrap();
        for (text, moment) in [
            ("90s", "2026-03-10T11:58:30Z"),
            (" 1d12h\n", "2026-03-09T00:00:00Z"),
            ("1.5h", "2026-03-10T10:30:00Z"),
            ("-2h", "2026-03-10T10:00:00Z"),
            ("2h ago", "2026-03-10T10:00:00Z"),
            ("2026-03-10T09:00:00+02:00", "2026-03-10T07:00:00Z"),
            ("2026-03-10 09:00Z", "2026-03-10T09:00:00Z"),
        ] {
            assert_eq!(parse_moment(text, now).map(rfc3339).as_deref(), Some(moment), "{text:?}");
        }
        for text in ["", "5", "1mo", "2026-03-10", "2026-03-10T09:00:00", "7000000d", "１h"] {
            assert_eq!(parse_moment(text, now), None, "{text:?}");
        }
    }
}
