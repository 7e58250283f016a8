//! Lists of byte strings in one buffer, each after its length. A part may itself be such a list.

use prost::encoding::{decode_varint, encode_varint};

pub fn push(out: &mut Vec<u8>, part: &[u8]) {
    encode_varint(part.len() as u64, out);
    out.extend_from_slice(part);
}

/// Adds one part, which `fill` appends.
pub fn push_with(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    // Most lengths take one byte.
    let length_at = out.len();
    out.push(0);
    fill(out);
    let length = out.len() - length_at - 1;
    match u8::try_from(length) {
        Ok(length @ ..0x80) => out[length_at] = length,
        _ => {
            let mut encoded = Vec::with_capacity(10);
            encode_varint(length as u64, &mut encoded);
            out.splice(length_at..=length_at, encoded);
        }
    }
}

pub struct Parts<'a>(pub &'a [u8]);

impl<'a> Parts<'a> {
    /// Empty if there is no such part.
    pub fn at(mut self, index: usize) -> &'a [u8] {
        self.nth(index).unwrap_or_default()
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.map(text)
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if self.0.is_empty() {
            return None;
        }
        let length = decode_varint(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }
}

/// Of a part that was pushed as text.
pub fn text(part: &[u8]) -> &str {
    str::from_utf8(part).unwrap_or_default()
}
