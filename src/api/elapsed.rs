//! Elapsed time, as the cells of a Table tell it.

use std::fmt;

use jiff::Timestamp;

/// Whole seconds, written as kube-apiserver writes an age.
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
        let ((count, unit), (rest, rest_unit)) = match () {
            () if seconds < -1 => return out.write_str("<invalid>"),
            () if seconds < 120 => ((seconds.max(0), 's'), (0, ' ')),
            () if minutes < 10 => ((minutes, 'm'), (seconds % 60, 's')),
            () if hours < 3 => ((minutes, 'm'), (0, ' ')),
            () if hours < 8 => ((hours, 'h'), (minutes % 60, 'm')),
            () if days < 2 => ((hours, 'h'), (0, ' ')),
            () if days < 8 => ((days, 'd'), (hours % 24, 'h')),
            () if days < 2 * 365 => ((days, 'd'), (0, ' ')),
            () if days < 8 * 365 => ((days / 365, 'y'), (days % 365, 'd')),
            () => ((days / 365, 'y'), (0, ' ')),
        };
        if rest == 0 { write!(out, "{count}{unit}") } else { write!(out, "{count}{unit}{rest}{rest_unit}") }
    }
}
