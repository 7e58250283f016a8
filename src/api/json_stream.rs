//! Cuts a stream of JSON values, such as a watch, into those values.

use super::json::{JsonError, Scanner};

/// An idle stream keeps no more buffer than this.
const IDLE_BUFFER: usize = 1 << 10;

#[derive(Default)]
pub struct ValueSplitter {
    /// Input is appended here.
    pub buffer: Vec<u8>,
    /// Where the next value begins.
    start: usize,
    /// Up to here, the next value is known to be incomplete.
    scanned: usize,
}

impl ValueSplitter {
    /// The next value, or `None` if more input is needed.
    pub fn next(&mut self) -> Result<Option<&[u8]>, JsonError> {
        // A value ends with a line or a brace, so a large one is not scanned again at each of its chunks.
        let fresh = &self.buffer[self.scanned..];
        if self.scanned == self.start || fresh.ends_with(b"}") || memchr::memchr(b'\n', fresh).is_some() {
            match Scanner::new(&self.buffer[self.start..]).value() {
                Ok(span) => {
                    let value = self.start + span.start..self.start + span.end;
                    self.start = value.end;
                    self.scanned = value.end;
                    return Ok(Some(&self.buffer[value]));
                }
                Err(JsonError::Incomplete) => {}
                Err(error) => return Err(error),
            }
        }

        let unfinished = self.buffer[self.start..].trim_ascii_start().len();
        self.buffer.drain(..self.buffer.len() - unfinished);
        if self.buffer.is_empty() {
            self.buffer.shrink_to(IDLE_BUFFER);
        }
        self.start = 0;
        self.scanned = unfinished;
        Ok(None)
    }
}
