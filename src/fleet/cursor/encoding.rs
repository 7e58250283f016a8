//! The parts that versions and continue tokens have in common, as bytes.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use prost::encoding::{decode_varint, encode_varint};

use crate::api::error::RequestError;
use crate::fleet::viewer_state::ViewerState;

/// Stands for a viewer's state, as JSON, in a vector or a token.
pub const VIEWER_ID: CursorId = [0xfe; 6];
/// Counts stay far from overflow, whatever a member or a caller claims.
pub const MAX_COUNT: usize = 1 << 30;
/// Where members stand by position, one that has no part in the cursor. No text begins with this byte.
const ABSENT: u8 = 0;

pub type CursorId = [u8; 6];

/// How a request for one plain name was answered. A watch that follows it must name objects in the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NameMode {
    /// The request was not for a plain name.
    #[default]
    NotByName,
    /// Several members had the name, so it is qualified.
    Qualified,
    /// No member had the name, or only this one, so it stays plain.
    Plain(Option<CursorId>),
}

/// Whether the text is a single cluster's version.
pub fn is_bare(version: &str) -> bool {
    !version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit())
}

/// `read` gets the one of `prefixes` that the text has. All begin with the same letter.
pub fn decode<T>(
    text: &str,
    prefixes: &[&str],
    what: &str,
    read: impl FnOnce(&str, &mut Input<'_>) -> Option<T>,
) -> Result<T, RequestError> {
    let malformed = || RequestError::malformed(format!("the {what} is not one that kubefan made"));
    let Some(prefix) = prefixes.iter().find(|prefix| text.starts_with(**prefix)) else {
        let format = text.strip_prefix(&prefixes[0][..1]).and_then(|rest| rest.split_once('.'));
        return Err(match format {
            Some((number, _)) if is_bare(number) => {
                RequestError::expired(format!("the {what} is of another release: list again"))
            }
            _ => malformed(),
        });
    };
    let bytes = URL_SAFE_NO_PAD.decode(&text[prefix.len()..]).map_err(|_| malformed())?;
    read(prefix, &mut Input(&bytes)).ok_or_else(malformed)
}

#[derive(Default)]
pub struct Writer(Vec<u8>);

impl Writer {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub fn number(&mut self, number: u64) {
        encode_varint(number, &mut self.0);
    }

    pub fn count(&mut self, count: usize) {
        self.number(count.min(MAX_COUNT) as u64);
    }

    /// Versions are opaque, but nearly always numbers, which take half the space as varints.
    pub fn text(&mut self, text: &str) {
        let is_canonical = is_bare(text) && !text.starts_with('0');
        match text.parse::<u64>().ok().filter(|number| is_canonical && number >> 63 == 0) {
            Some(number) => self.number(number << 1),
            None => {
                self.number((text.len() as u64) << 1 | 1);
                self.bytes(text.as_bytes());
            }
        }
    }

    pub fn absent(&mut self) {
        self.0.push(ABSENT);
    }

    pub fn name_mode(&mut self, name_mode: NameMode) {
        match name_mode {
            NameMode::NotByName => self.0.push(0),
            NameMode::Qualified => self.0.push(1),
            NameMode::Plain(None) => self.0.push(2),
            NameMode::Plain(Some(id)) => self.0.extend([3].into_iter().chain(id)),
        }
    }

    pub fn viewer(&mut self, viewer: &ViewerState) {
        if !viewer.is_empty() {
            self.0.extend(VIEWER_ID);
            self.text(&serde_json::json!(viewer).to_string());
        }
    }

    pub fn finish(self, prefix: &str) -> String {
        let mut text = prefix.to_owned();
        URL_SAFE_NO_PAD.encode_string(self.0, &mut text);
        text
    }
}

pub struct Input<'a>(&'a [u8]);

impl Input<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn number(&mut self) -> Option<u64> {
        decode_varint(&mut self.0).ok()
    }

    pub fn count(&mut self) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|count| *count <= MAX_COUNT)
    }

    pub fn flag(&mut self) -> Option<bool> {
        self.count().filter(|flag| *flag <= 1).map(|flag| flag == 1)
    }

    pub fn text(&mut self) -> Option<String> {
        let tagged = self.number()?;
        if tagged & 1 == 0 {
            return Some((tagged >> 1).to_string());
        }
        String::from_utf8(self.0.split_off(..usize::try_from(tagged >> 1).ok()?)?.to_vec()).ok()
    }

    /// Consumes the mark of an absent member, if that comes next.
    pub fn take_absent(&mut self) -> bool {
        self.0.strip_prefix(&[ABSENT]).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn viewer(&mut self) -> Option<ViewerState> {
        let Some(rest) = self.0.strip_prefix(&VIEWER_ID) else { return Some(ViewerState::default()) };
        self.0 = rest;
        serde_json::from_str(&self.text()?).ok()
    }

    pub fn name_mode(&mut self) -> Option<NameMode> {
        match self.count()? {
            0 => Some(NameMode::NotByName),
            1 => Some(NameMode::Qualified),
            2 => Some(NameMode::Plain(None)),
            3 => Some(NameMode::Plain(Some(self.bytes()?))),
            _ => None,
        }
    }
}
