//! Kubernetes quantities, such as `250m`, `1.5Gi` and `12e6`.

/// The quantity in units of 10^-`scale`, rounded up as Kubernetes does. `None` if it is malformed, negative or huge.
pub fn parse(text: &str, scale: i32) -> Option<u64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    let (twos, tens) = match position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        Some(index) => (0, 3 * index as i32 - 9),
        None => match position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            Some(index) => (10 * (index + 1), 0),
            None => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        },
    };

    let tens = tens.checked_add(scale)?.checked_sub(fraction.len().try_into().ok()?)?;
    let value = digits.checked_mul(1 << twos)?;
    let factor = 10_u128.checked_pow(tens.unsigned_abs())?;
    if tens < 0 { value.div_ceil(factor) } else { value.checked_mul(factor)? }.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::parse;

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
