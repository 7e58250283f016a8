//! Finds the items of a list or the rows of a Table, and decodes the fields around them, in whatever order they arrive.

use serde::de::DeserializeOwned;

use super::interface::ListHeader;
use crate::api::json::{JsonError, Scanner};

#[derive(Clone, Debug)]
pub struct ListDecoder {
    items_key: &'static str,
    state: State,
    has_items: bool,
    pub header: ListHeader,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Start,
    Keys { is_first: bool },
    Items { is_first: bool },
    AtItem,
    End,
}

impl ListDecoder {
    pub fn new(is_table: bool) -> Self {
        let items_key = if is_table { "rows" } else { "items" };
        Self { items_key, state: State::Start, has_items: false, header: ListHeader::default() }
    }

    /// Moves `at` on to the next item, or returns false at the end. After `Incomplete`, call again with more input.
    pub fn seek_item(&mut self, input: &[u8], at: &mut usize) -> Result<bool, JsonError> {
        loop {
            let mut scanner = Scanner::new(&input[*at..]);
            self.state = match self.state {
                State::AtItem => return Ok(true),
                State::End => return Ok(false),
                State::Start => scanner.expect(b'{').map(|()| State::Keys { is_first: true })?,
                State::Keys { is_first } if scanner.has_entry(b'}', is_first)? => self.entry(&mut scanner)?,
                State::Keys { .. } => self.close()?,
                State::Items { is_first } if scanner.has_entry(b']', is_first)? => State::AtItem,
                State::Items { .. } => State::Keys { is_first: false },
            };
            *at += scanner.position();
        }
    }

    /// To be called when the item that `seek_item` found has been consumed.
    pub fn item_consumed(&mut self) {
        self.state = State::Items { is_first: false };
    }

    fn entry(&mut self, scanner: &mut Scanner<'_>) -> Result<State, JsonError> {
        match &*scanner.key()? {
            key if key == self.items_key.as_bytes() => {
                if scanner.peek()? == b'[' {
                    self.has_items = true;
                    return scanner.expect(b'[').map(|()| State::Items { is_first: true });
                }
                read::<()>(scanner)?;
                self.has_items = true;
            }
            b"kind" => self.header.kind = read(scanner)?,
            b"metadata" => self.header.meta = read(scanner)?,
            b"columnDefinitions" => self.header.columns = read(scanner)?,
            _ => _ = scanner.value()?,
        }
        Ok(State::Keys { is_first: false })
    }

    /// An object with no items key, even `{}`, is an error and not an empty list.
    fn close(&mut self) -> Result<State, JsonError> {
        self.header.meta.get_or_insert_default();
        if self.has_items { Ok(State::End) } else { Err(JsonError::Invalid) }
    }
}

fn read<T: DeserializeOwned>(scanner: &mut Scanner<'_>) -> Result<T, JsonError> {
    let span = scanner.value()?;
    serde_json::from_slice(scanner.bytes(span)).map_err(|_| JsonError::Invalid)
}
