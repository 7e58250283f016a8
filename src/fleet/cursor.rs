//! Resource versions and continue tokens. They hold all the state of a list or watch, so any replica can go on with it.
//!
//! Both are a letter, a format number, a dot and base64url. They come from the caller, so they grant nothing: they
//! only say where to resume on members for which the request is authorized.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use prost::encoding::{decode_varint, encode_varint};

use super::viewer_state::ViewerState;
use crate::api::error::RequestError;

/// Keeps the longest token within a URL.
pub const MAX_MEMBERS: usize = 2000;
const VERSION_PREFIX: &str = "v1.";
const TOKEN_PREFIX: &str = "c2.";

/// Stands in a vector for the object's own version. A replica that takes it for a member's id answers 410.
const OBJECT_ID: CursorId = [0xff; 6];

/// Stands for a viewer's state, as JSON, in a vector or a token.
const VIEWER_ID: CursorId = [0xfe; 6];

pub type CursorId = [u8; 6];

/// The resource version of a fleet: each member's own version.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VersionVector {
    pub name_mode: NameMode,
    /// Initial events are still being sent, so a watch cannot resume from this version.
    pub amid_initial_events: bool,
    pub members: Vec<(CursorId, String)>,
    /// The version of the event's object, if its member's is another. A watch resumes from the member's, and a write is
    /// guarded by the object's.
    pub object_version: Option<String>,
    pub viewer: ViewerState,
}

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContinueToken {
    pub name_mode: NameMode,
    pub members: Vec<MemberProgress>,
    /// A checksum of what the first page asked for.
    pub query: u32,
    /// The position in the first unfinished member. In a sorted list, its token is the position in the whole.
    pub position: PagePosition,
    /// The size to expect of a member that sends no `remainingItemCount`.
    pub typical_size: usize,
    pub viewer: ViewerState,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberProgress {
    pub id: CursorId,
    pub version: String,
    /// `None` is an unknown number above zero.
    pub remaining: Option<usize>,
    /// The member is asked for its columns on every page, so that all pages have the same.
    pub supplies_columns: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PagePosition {
    /// The member's own token, or nothing for its start.
    pub token: String,
    /// How many items after that have been sent.
    pub skip: usize,
}

/// Whether the text is a single cluster's version.
pub fn is_bare(version: &str) -> bool {
    !version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit())
}

impl VersionVector {
    pub fn by_member(&self) -> HashMap<CursorId, &str> {
        self.members.iter().map(|(id, version)| (*id, version.as_str())).collect()
    }

    pub fn encode(&self) -> String {
        let mut out = Writer(vec![u8::from(self.amid_initial_events)]);
        out.name_mode(self.name_mode);
        out.viewer(&self.viewer);
        for (id, version) in &self.members {
            out.0.extend(id);
            out.text(version);
        }

        if let Some(version) = &self.object_version {
            out.0.extend(OBJECT_ID);
            out.text(version);
        }
        out.finish(VERSION_PREFIX)
    }

    pub fn decode(text: &str) -> Result<Self, RequestError> {
        if is_bare(text) {
            return Err(RequestError::expired("the resourceVersion is one cluster's, not this fleet's: list again"));
        }
        decode(text, VERSION_PREFIX, "resourceVersion", |input| {
            let mut vector =
                Self { amid_initial_events: input.flag()?, name_mode: input.name_mode()?, ..Self::default() };
            vector.viewer = input.viewer()?;
            while !input.0.is_empty() {
                vector.members.push((input.bytes()?, input.text()?));
            }
            vector.object_version = vector.members.pop_if(|(id, _)| *id == OBJECT_ID).map(|(_, version)| version);
            let has_only_members = vector.members.iter().all(|(id, _)| ![OBJECT_ID, VIEWER_ID].contains(id));
            (has_only_members && are_distinct(vector.members.iter().map(|(id, _)| id))).then_some(vector)
        })
    }
}

impl ContinueToken {
    pub fn encode(&self) -> String {
        let mut out = Writer(self.query.to_le_bytes().into());
        out.name_mode(self.name_mode);
        out.text(&self.position.token);
        out.count(self.position.skip);
        out.count(self.typical_size);
        out.viewer(&self.viewer);

        for member in &self.members {
            out.0.extend(member.id);
            out.text(&member.version);
            out.count(
                member.remaining.map_or(0, |count| count.min(MAX_REMAINING) + 1) << 1
                    | usize::from(member.supplies_columns),
            );
        }
        out.finish(TOKEN_PREFIX)
    }

    pub fn decode(text: &str) -> Result<Self, RequestError> {
        decode(text, TOKEN_PREFIX, "continue token", |input| {
            let query = u32::from_le_bytes(input.bytes()?);
            let name_mode = input.name_mode()?;
            let position = PagePosition { token: input.text()?, skip: input.count()? };
            let mut token = Self { name_mode, query, position, typical_size: input.count()?, ..Self::default() };
            token.viewer = input.viewer()?;
            while !input.0.is_empty() {
                let id = input.bytes()?;
                let version = input.text()?;
                let packed = input.count()?;
                let remaining = (packed >> 1).checked_sub(1);
                let supplies_columns = packed & 1 == 1;
                token.members.push(MemberProgress { id, version, remaining, supplies_columns });
            }

            let is_unfinished = token.members.iter().any(|member| member.remaining != Some(0));
            let has_only_members = token.members.iter().all(|member| member.id != VIEWER_ID);
            (is_unfinished && has_only_members && are_distinct(token.members.iter().map(|member| &member.id)))
                .then_some(token)
        })
    }
}

fn decode<T>(
    text: &str,
    prefix: &str,
    what: &str,
    read: impl FnOnce(&mut Input<'_>) -> Option<T>,
) -> Result<T, RequestError> {
    let malformed = || RequestError::malformed(format!("the {what} is not one that kubefan made"));
    let Some(encoded) = text.strip_prefix(prefix) else {
        let format = text.strip_prefix(&prefix[..1]).and_then(|rest| rest.split_once('.'));
        return Err(match format {
            Some((number, _)) if is_bare(number) => {
                RequestError::expired(format!("the {what} is of another release: list again"))
            }
            _ => malformed(),
        });
    };
    URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|bytes| read(&mut Input(&bytes))).ok_or_else(malformed)
}

fn are_distinct<'a>(ids: impl ExactSizeIterator<Item = &'a CursorId>) -> bool {
    let count = ids.len();
    count <= MAX_MEMBERS && ids.collect::<HashSet<_>>().len() == count
}

/// Counts stay far from overflow, whatever a member or a caller claims.
const MAX_COUNT: usize = 1 << 30;
const MAX_REMAINING: usize = MAX_COUNT / 4;

struct Writer(Vec<u8>);

impl Writer {
    fn count(&mut self, count: usize) {
        encode_varint(count.min(MAX_COUNT) as u64, &mut self.0);
    }

    /// Versions are opaque, but nearly always numbers, which take half the space as varints.
    fn text(&mut self, text: &str) {
        let is_canonical = is_bare(text) && !text.starts_with('0');
        match text.parse::<u64>().ok().filter(|number| is_canonical && number >> 63 == 0) {
            Some(number) => encode_varint(number << 1, &mut self.0),
            None => {
                encode_varint((text.len() as u64) << 1 | 1, &mut self.0);
                self.0.extend(text.bytes());
            }
        }
    }

    fn name_mode(&mut self, name_mode: NameMode) {
        match name_mode {
            NameMode::NotByName => self.0.push(0),
            NameMode::Qualified => self.0.push(1),
            NameMode::Plain(None) => self.0.push(2),
            NameMode::Plain(Some(id)) => self.0.extend([3].into_iter().chain(id)),
        }
    }

    fn viewer(&mut self, viewer: &ViewerState) {
        if !viewer.is_empty() {
            self.0.extend(VIEWER_ID);
            self.text(&serde_json::json!(viewer).to_string());
        }
    }

    fn finish(self, prefix: &str) -> String {
        let mut text = prefix.to_owned();
        URL_SAFE_NO_PAD.encode_string(self.0, &mut text);
        text
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn count(&mut self) -> Option<usize> {
        usize::try_from(decode_varint(&mut self.0).ok()?).ok().filter(|count| *count <= MAX_COUNT)
    }

    fn flag(&mut self) -> Option<bool> {
        self.count().filter(|flag| *flag <= 1).map(|flag| flag == 1)
    }

    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn text(&mut self) -> Option<String> {
        let tagged = decode_varint(&mut self.0).ok()?;
        if tagged & 1 == 0 {
            return Some((tagged >> 1).to_string());
        }
        String::from_utf8(self.0.split_off(..usize::try_from(tagged >> 1).ok()?)?.to_vec()).ok()
    }

    fn viewer(&mut self) -> Option<ViewerState> {
        let Some(rest) = self.0.strip_prefix(&VIEWER_ID) else { return Some(ViewerState::default()) };
        self.0 = rest;
        serde_json::from_str(&self.text()?).ok()
    }

    fn name_mode(&mut self) -> Option<NameMode> {
        match self.count()? {
            0 => Some(NameMode::NotByName),
            1 => Some(NameMode::Qualified),
            2 => Some(NameMode::Plain(None)),
            3 => Some(NameMode::Plain(Some(self.bytes()?))),
            _ => None,
        }
    }
}
