//! Finds the end of an object or an array in JSON that has been validated, 64 bytes at a time.
//!
//! Only quotes, backslashes and brackets matter then. Each kind becomes a mask, with one bit for each byte of the block.

use wide::u8x16;

const BLOCK_BYTES: usize = 64;

struct Masks {
    quotes: u64,
    backslashes: u64,
    openers: u64,
    closers: u64,
}

/// What one block passes on to the next.
#[derive(Default)]
struct Skip {
    depth: u32,
    /// All ones inside a string, and otherwise zero.
    in_string: u64,
    /// 1 if the next block begins with an escaped byte.
    first_escaped: u64,
}

/// `input` begins with any value but a string. The result means nothing for JSON that is not valid.
#[inline]
pub fn value_length(input: &[u8]) -> Option<usize> {
    if matches!(input.first()?, b'{' | b'[') {
        return container_length(input);
    }
    let is_in_scalar = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
    Some(input.iter().take_while(is_in_scalar).count()).filter(|length| *length > 0)
}

fn container_length(input: &[u8]) -> Option<usize> {
    let mut skip = Skip::default();
    let (blocks, rest) = input.as_chunks::<BLOCK_BYTES>();
    for (index, block) in blocks.iter().enumerate() {
        if let Some(length) = skip.find_end(block) {
            return Some(index * BLOCK_BYTES + length);
        }
    }

    let mut last_block = [b' '; BLOCK_BYTES];
    last_block[..rest.len()].copy_from_slice(rest);
    skip.find_end(&last_block).map(|length| blocks.len() * BLOCK_BYTES + length)
}

impl Masks {
    #[inline(always)]
    fn of(block: &[u8; BLOCK_BYTES]) -> Self {
        let mut masks = Self { quotes: 0, backslashes: 0, openers: 0, closers: 0 };
        for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let find = |bytes: u8x16, byte| u64::from(bytes.simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index);
            let bytes = u8x16::from_array(*bytes);
            // This bit is all that tells `[` from `{`, and `]` from `}`.
            let as_braces = bytes | u8x16::splat(0x20);
            masks.quotes |= find(bytes, b'"');
            masks.backslashes |= find(bytes, b'\\');
            masks.openers |= find(as_braces, b'{');
            masks.closers |= find(as_braces, b'}');
        }
        masks
    }
}

impl Skip {
    /// How much of the block the container takes, if it ends there.
    #[inline(always)]
    fn find_end(&mut self, block: &[u8; BLOCK_BYTES]) -> Option<usize> {
        let masks = Masks::of(block);
        let quotes = masks.quotes & !self.escaped_bytes(masks.backslashes);
        let outside_strings = !self.bytes_in_strings(quotes);
        let mut openers = masks.openers & outside_strings;
        let mut closers = masks.closers & outside_strings;

        // Managed fields are mostly `{}`, which changes no depth.
        let empty = if self.depth == 0 { 0 } else { openers & (closers >> 1) };
        openers ^= empty;
        closers ^= empty << 1;
        let closer_count = closers.count_ones();
        if closer_count < self.depth {
            self.depth = (self.depth - closer_count).saturating_add(openers.count_ones());
            return None;
        }

        let mut brackets = openers | closers;
        while brackets != 0 {
            let index = brackets.trailing_zeros();
            let is_opener = (openers >> index) & 1 == 1;
            self.depth = if is_opener { self.depth.saturating_add(1) } else { self.depth.saturating_sub(1) };
            if self.depth == 0 {
                return Some(index as usize + 1);
            }
            brackets &= brackets - 1;
        }
        None
    }

    #[inline(always)]
    fn escaped_bytes(&mut self, backslashes: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.first_escaped);
        let mut escapes = backslashes & !escaped;
        while escapes != 0 {
            let escape = 1_u64 << escapes.trailing_zeros();
            escaped |= escape << 1;
            self.first_escaped = escape >> 63;
            escapes &= !(escape | (escape << 1));
        }
        escaped
    }

    /// A byte is in a string if an odd number of quotes lead up to it.
    #[inline(always)]
    fn bytes_in_strings(&mut self, quotes: u64) -> u64 {
        let parities = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |parities, shift| parities ^ (parities << shift));
        let in_strings = parities ^ self.in_string;
        self.in_string = (in_strings >> 63).wrapping_neg();
        in_strings
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_end_wherever_a_block_ends() {
        let texts = ["", "}", "]\"", "\\", "\\\\", "\\\"}", "\"\\", "{[", "é}"];
        for text in texts {
            for padding in 0..2 * BLOCK_BYTES {
                let padded = "x".repeat(padding) + text;
                let json = json!([padded, {}, [], {text: [{}, {"a": {}}]}, text.repeat(40), [[]]]).to_string();
                assert_eq!(container_length(format!("{json}],\"}}").as_bytes()), Some(json.len()), "{json}");
                assert_eq!(container_length(&json.as_bytes()[..json.len() - 1]), None, "{json}");
            }
        }
        assert_eq!(
            ["{}}", "-1.5e+3", "true,1", "}"].map(|json| value_length(json.as_bytes())),
            [Some(2), Some(7), Some(4), None]
        );
    }
}
