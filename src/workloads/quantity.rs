//! Kubernetes quantities, such as `250m`, `1.5Gi` and `12e6`.

use std::fmt;
use std::ops::Add;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The index of the empty suffix in `DECIMAL_SUFFIXES`.
const WHOLE: usize = 3;
const NANOS: i128 = 1_000_000_000;
/// Above the largest that Kubernetes keeps, and low enough that a billion of them can be added.
const MAX_NANOS: i128 = 100_000_000_000_000_000_000 * NANOS;

/// An exact amount. As in Kubernetes, what is finer than 10^-9 is rounded up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

/// A sum is written in the last of these that any of its parts had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Notation {
    /// `1.5`, `2000`
    #[default]
    Plain,
    /// `1500m`, `2000`
    Fractional,
    /// `1500m`, `2k`
    Decimal,
    /// `1536Mi`
    Binary,
}

/// The quantity in units of 10^-`scale`, rounded up as Kubernetes does. `None` if it is malformed, negative or huge.
pub fn parse(text: &str, scale: u32) -> Option<u64> {
    Quantity::parse(text)?.in_units(scale)
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let length = unsigned.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count();
        let (number, suffix) = unsigned.split_at(length);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut digits = 0_u128;
        for digit in whole.chars().chain(fraction.chars()) {
            digits = digits.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())?;
        }

        let Suffix { twos, tens, notation } = Suffix::parse(suffix)?;
        let tens = tens.checked_add(9)?.checked_sub(fraction.len().try_into().ok()?)?;
        let value = digits.checked_mul(1 << twos)?;
        let factor = 10_u128.checked_pow(tens.unsigned_abs())?;
        let size = if tens < 0 { value.div_ceil(factor) } else { value.checked_mul(factor)? };
        let size = i128::try_from(size).ok().filter(|size| *size <= MAX_NANOS)?;
        Some(Self { nanos: if text.starts_with('-') { -size } else { size }, notation })
    }

    /// In units of 10^-`scale`, for a scale up to 9, rounded up. `None` if it is negative or huge.
    pub fn in_units(self, scale: u32) -> Option<u64> {
        u128::try_from(self.nanos).ok()?.div_ceil(10_u128.pow(9 - scale)).try_into().ok()
    }

    /// To a multiple of 10^-`scale`.
    pub fn rounded_up(self, scale: u32) -> Self {
        let unit = 10_i128.pow(9 - scale);
        Self { nanos: self.nanos.saturating_add(unit - 1).div_euclid(unit) * unit, ..self }
    }

    pub fn times(self, count: u64) -> Self {
        Self { nanos: self.nanos.saturating_mul(count.into()), ..self }
    }

    /// Not below zero.
    pub fn less(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos).max(0), ..self }
    }

    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    /// The same amount, which is then written as a plain number.
    pub fn without_suffix(self) -> Self {
        Self { notation: Notation::Plain, ..self }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos), notation: self.notation.max(other.notation) }
    }
}

/// With the largest suffix of its notation that leaves a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative() { "-" } else { "" };
        let nanos = self.nanos.unsigned_abs();
        let whole = nanos / NANOS.unsigned_abs();
        let fraction = nanos % NANOS.unsigned_abs();
        let (mut number, base, suffixes) = match self.notation {
            Notation::Plain if fraction > 0 => {
                return write!(out, "{sign}{whole}.{}", format!("{fraction:09}").trim_end_matches('0'));
            }
            _ if fraction > 0 => (nanos, 1000, &DECIMAL_SUFFIXES[..WHOLE]),
            Notation::Plain | Notation::Fractional => (whole, 1000, &DECIMAL_SUFFIXES[WHOLE..=WHOLE]),
            Notation::Decimal => (whole, 1000, &DECIMAL_SUFFIXES[WHOLE..]),
            Notation::Binary => (whole, 1024, &BINARY_SUFFIXES[..]),
        };

        let mut index = 0;
        while number > 0 && number.is_multiple_of(base) && index + 1 < suffixes.len() {
            number /= base;
            index += 1;
        }
        write!(out, "{sign}{number}{}", suffixes[index])
    }
}

/// It multiplies by 2^`twos` and by 10^`tens`.
struct Suffix {
    twos: usize,
    tens: i32,
    notation: Notation,
}

impl Suffix {
    fn parse(text: &str) -> Option<Self> {
        if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == text) {
            let notation = match index {
                ..WHOLE => Notation::Fractional,
                WHOLE => Notation::Plain,
                _ => Notation::Decimal,
            };
            return Some(Self { twos: 0, tens: 3 * index as i32 - 9, notation });
        }
        match BINARY_SUFFIXES.iter().position(|known| *known == text) {
            Some(index) => Some(Self { twos: 10 * index, tens: 0, notation: Notation::Binary }),
            None => {
                Some(Self { twos: 0, tens: text.strip_prefix(['e', 'E'])?.parse().ok()?, notation: Notation::Plain })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Quantity, parse};

    #[test]
    fn a_sum_is_exact_and_is_written_as_its_parts_were() {
        for (parts, sum, plain) in [
            ("0.1 0.2", "0.3", "0.3"),
            ("100m 200m 1", "1300m", "1.3"),
            ("500m 1999500m", "2000", "2000"),
            ("1Gi 512Mi", "1536Mi", "1610612736"),
            ("1Gi 1M", "1074741824", "1074741824"),
            ("1500M 500M", "2G", "2000000000"),
            ("7Ei 1", "8070450532247928833", "8070450532247928833"),
            ("1n 1Ki", "1024000000001n", "1024.000000001"),
            ("-1.5 1", "-0.5", "-0.5"),
            ("1Gi -1Gi", "0", "0"),
        ] {
            let total = parts.split(' ').map(|part| Quantity::parse(part).unwrap()).reduce(|a, b| a + b).unwrap();
            assert_eq!([total.to_string(), total.without_suffix().to_string()], [sum, plain], "{parts}");
        }
    }

    #[test]
    fn every_notation_is_read_exactly() {
        for (text, millis) in [("250m", 250), ("2", 2000), ("0.1", 100), (".5", 500), ("1500u", 2), ("+1n", 1)] {
            assert_eq!(parse(text, 3), Some(millis), "{text}");
        }
        let bytes = [("1.5Gi", 3 << 29), ("129M", 129_000_000), ("12e6", 12_000_000), ("1E", 10_u64.pow(18))];
        for (text, bytes) in bytes.into_iter().chain([("1E3", 1000), ("15e-1", 2), ("1100m", 2), ("0", 0)]) {
            assert_eq!(parse(text, 0), Some(bytes), "{text}");
        }
    }

    #[test]
    fn what_is_no_amount_is_refused() {
        for text in ["", ".", "Gi", "-1", "1.2.3", "1 Gi", "1gi", "1e", "99Ei", "1e2147483647", "1e-2147483648", "１"]
        {
            assert_eq!(parse(text, 3), None, "{text}");
        }
    }
}
