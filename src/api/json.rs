//! A scanner that checks JSON and finds its parts without building anything.

use std::borrow::Cow;
use std::ops::Range;

use super::json_skip::value_length;

/// Bounds the recursion. Kubernetes' own objects stay far below it.
pub const MAX_DEPTH: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum JsonError {
    /// The input so far is valid, so more of it is needed.
    #[error("the JSON breaks off")]
    Incomplete,
    #[error("it is not valid JSON")]
    Invalid,
    #[error("an object is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

pub type Span = Range<usize>;

pub struct Scanner<'a> {
    input: &'a [u8],
    at: usize,
    depth: usize,
    is_validated: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self { input, at: 0, depth: 0, is_validated: false }
    }

    /// Skips objects and arrays several times as fast, and finds no fault inside them.
    pub fn of_validated(input: &'a [u8]) -> Self {
        Self { is_validated: true, ..Self::new(input) }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn bytes(&self, span: Span) -> &'a [u8] {
        &self.input[span]
    }

    /// The next byte that is not white space. It is not consumed.
    #[inline]
    pub fn peek(&mut self) -> Result<u8, JsonError> {
        loop {
            match self.input.get(self.at) {
                Some(&byte) if byte > b' ' => return Ok(byte),
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(_) => return Err(JsonError::Invalid),
                None => return Err(JsonError::Incomplete),
            }
        }
    }

    #[inline]
    pub fn expect(&mut self, wanted: u8) -> Result<(), JsonError> {
        if self.input.get(self.at) != Some(&wanted) && self.peek()? != wanted {
            return Err(JsonError::Invalid);
        }
        self.at += 1;
        Ok(())
    }

    /// Inside an object or array, moves to its next entry, or past `closer` if there is none.
    #[inline]
    pub fn has_entry(&mut self, closer: u8, is_first: bool) -> Result<bool, JsonError> {
        if self.peek()? == closer {
            self.at += 1;
            return Ok(false);
        }
        if !is_first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    /// Calls `visit` at each entry of an object or an array, which must consume it.
    #[inline]
    pub fn entries(
        &mut self,
        [opener, closer]: [u8; 2],
        mut visit: impl FnMut(&mut Self) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        self.expect(opener)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(JsonError::TooDeep);
        }
        let mut is_first = true;
        while self.has_entry(closer, is_first)? {
            visit(self)?;
            is_first = false;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Consumes a key and its colon.
    #[inline]
    pub fn key(&mut self) -> Result<Cow<'a, [u8]>, JsonError> {
        let (span, is_plain) = self.string()?;
        self.expect(b':')?;
        Ok(match is_plain {
            true => Cow::Borrowed(&self.input[span.start + 1..span.end - 1]),
            false => Cow::Owned(text(&self.input[span]).into_bytes()),
        })
    }

    /// Consumes any value.
    #[inline]
    pub fn value(&mut self) -> Result<Span, JsonError> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => self.string().map(drop),
            _ => self.other_value(first),
        }?;
        Ok(start..self.at)
    }

    fn other_value(&mut self, first: u8) -> Result<(), JsonError> {
        if self.is_validated {
            self.at += value_length(&self.input[self.at..]).ok_or(JsonError::Invalid)?;
            return Ok(());
        }
        if !matches!(first, b'{' | b'[') {
            return self.scalar(first);
        }
        // Most of a list's bytes pass here. A copy that nothing else points to stays in registers.
        let mut inner = Self { ..*self };
        inner.container()?;
        self.at = inner.at;
        Ok(())
    }

    /// Skips an object or an array. An explicit stack is faster than recursion.
    #[inline(always)]
    fn container(&mut self) -> Result<(), JsonError> {
        let mut closers = [0; MAX_DEPTH];
        let mut closer = 0;
        let outside = self.depth;
        loop {
            let mut is_first = false;
            match self.peek()? {
                b'"' => self.opened_string().map(drop)?,
                opener @ (b'{' | b'[') => {
                    *closers.get_mut(self.depth).ok_or(JsonError::TooDeep)? = closer;
                    closer = if opener == b'{' { b'}' } else { b']' };
                    self.at += 1;
                    self.depth += 1;
                    is_first = true;
                }
                first => self.on_copy(|scanner| scanner.scalar(first))?,
            }
            while !self.has_entry(closer, is_first)? {
                self.depth -= 1;
                if self.depth == outside {
                    return Ok(());
                }
                closer = closers[self.depth];
                is_first = false;
            }
            if closer == b'}' {
                self.string()?;
                self.expect(b':')?;
            }
        }
    }

    /// Runs a step that is not inlined on a copy of the scanner, so that the original can stay in registers.
    #[inline(always)]
    fn on_copy(&mut self, step: impl FnOnce(&mut Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        let mut copy = Self { ..*self };
        step(&mut copy)?;
        self.at = copy.at;
        Ok(())
    }

    fn scalar(&mut self, first: u8) -> Result<(), JsonError> {
        match first {
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            _ => self.number(),
        }
    }

    /// The span with its quotes, and whether it is free of escapes and of all but ASCII.
    #[inline(always)]
    fn string(&mut self) -> Result<(Span, bool), JsonError> {
        if self.input.get(self.at) != Some(&b'"') && self.peek()? != b'"' {
            return Err(JsonError::Invalid);
        }
        self.opened_string()
    }

    #[inline(always)]
    fn opened_string(&mut self) -> Result<(Span, bool), JsonError> {
        let start = self.at;
        self.at += 1;
        self.skip_plain_text();
        let is_plain = self.input.get(self.at) == Some(&b'"');
        if is_plain {
            self.at += 1;
        } else {
            self.on_copy(|scanner| scanner.rest_of_string(start))?;
        }
        Ok((start..self.at, is_plain))
    }

    /// Eight bytes at a time: most strings are too short for vector instructions to pay.
    #[inline(always)]
    fn skip_plain_text(&mut self) {
        const ONES: u64 = u64::MAX / 255;
        let mut at = self.at;
        while let Some(bytes) = self.input.get(at..at + 8).and_then(|bytes| bytes.first_chunk::<8>()) {
            let word = u64::from_le_bytes(*bytes);
            // The top bit of a byte is set by a quote, a backslash, a control character or a byte beyond ASCII.
            // Borrows may set more, but only in later bytes.
            let quotes = (word ^ (ONES * u64::from(b'"'))).wrapping_sub(ONES);
            let backslashes = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
            let special = (quotes | backslashes | word.wrapping_sub(ONES * 0x20) | word) & (ONES << 7);
            if special != 0 {
                self.at = at + (special.trailing_zeros() / 8) as usize;
                return;
            }
            at += 8;
        }
        let is_plain = |byte: &&u8| (0x20..0x80).contains(*byte) && !matches!(**byte, b'"' | b'\\');
        self.at = at + self.input[at..].iter().take_while(is_plain).count();
    }

    fn rest_of_string(&mut self, start: usize) -> Result<(), JsonError> {
        let mut is_ascii = true;
        loop {
            match self.next_byte()? {
                b'"' if is_ascii || std::str::from_utf8(&self.input[start..self.at]).is_ok() => return Ok(()),
                b'\\' => self.escape()?,
                0x80.. => is_ascii = false,
                _ => return Err(JsonError::Invalid),
            }
            self.skip_plain_text();
        }
    }

    fn escape(&mut self) -> Result<(), JsonError> {
        match self.next_byte()? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(()),
            b'u' => {
                (0..4).try_for_each(|_| self.next_byte()?.is_ascii_hexdigit().then_some(()).ok_or(JsonError::Invalid))
            }
            _ => Err(JsonError::Invalid),
        }
    }

    fn word(&mut self, word: &[u8]) -> Result<(), JsonError> {
        word.iter().try_for_each(|wanted| (self.next_byte()? == *wanted).then_some(()).ok_or(JsonError::Invalid))
    }

    /// A number at the very end of the input is incomplete, as more digits may follow.
    fn number(&mut self) -> Result<(), JsonError> {
        self.take(b"-")?;
        if !self.take(b"0")? {
            self.digits()?;
        }
        if self.take(b".")? {
            self.digits()?;
        }
        if self.take(b"eE")? {
            self.take(b"+-")?;
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self.input[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        match count {
            _ if self.at == self.input.len() => Err(JsonError::Incomplete),
            0 => Err(JsonError::Invalid),
            _ => Ok(()),
        }
    }

    fn take(&mut self, any_of: &[u8]) -> Result<bool, JsonError> {
        let found = any_of.contains(self.input.get(self.at).ok_or(JsonError::Incomplete)?);
        self.at += usize::from(found);
        Ok(found)
    }

    fn next_byte(&mut self) -> Result<u8, JsonError> {
        let byte = *self.input.get(self.at).ok_or(JsonError::Incomplete)?;
        self.at += 1;
        Ok(byte)
    }
}

/// How much of `input` the object at its start takes.
pub fn object_length(input: &[u8]) -> Result<usize, JsonError> {
    let mut scanner = Scanner::new(input);
    if scanner.peek()? != b'{' {
        return Err(JsonError::Invalid);
    }
    scanner.value().map(|span| span.end)
}

/// The text of a JSON string, or the empty string for any other value.
pub fn text(quoted: &[u8]) -> String {
    serde_json::from_slice(quoted).unwrap_or_default()
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
