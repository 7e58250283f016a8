//! What surrounds the items of a list or the rows of a Table, in whatever order it arrives.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::api::json::{JsonError, Scanner};
use crate::api::table::Columns;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next: String,
    pub remaining_item_count: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Envelope {
    items_key: &'static str,
    state: State,
    has_items: bool,
    pub kind: Option<String>,
    /// Built-in types send it before their items, custom resources after them.
    pub meta: Option<ListMeta>,
    pub columns: Option<Columns>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Start,
    Keys { is_first: bool },
    Items { is_first: bool },
    AtItem,
    End,
}

impl Envelope {
    pub fn new(is_table: bool) -> Self {
        let items_key = if is_table { "rows" } else { "items" };
        Self { items_key, state: State::Start, has_items: false, kind: None, meta: None, columns: None }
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
    pub fn pass_item(&mut self) {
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
            b"kind" => self.kind = read(scanner)?,
            b"metadata" => self.meta = read(scanner)?,
            b"columnDefinitions" => self.columns = read(scanner)?,
            _ => _ = scanner.value()?,
        }
        Ok(State::Keys { is_first: false })
    }

    /// Some other object, even `{}`, must not pass for an empty list.
    fn close(&mut self) -> Result<State, JsonError> {
        self.meta.get_or_insert_default();
        if self.has_items { Ok(State::End) } else { Err(JsonError::Invalid) }
    }
}

fn read<T: DeserializeOwned>(scanner: &mut Scanner<'_>) -> Result<T, JsonError> {
    let span = scanner.value()?;
    serde_json::from_slice(scanner.bytes(span)).map_err(|_| JsonError::Invalid)
}
