//! Resource versions and continue tokens. They hold all the state of a list or watch, so any replica can go on with it.
//!
//! Both are a letter, a format number, a dot and base64url. They come from the caller, so they only ever say where to
//! resume on members that the request has been granted by other means.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use prost::encoding::{decode_varint, encode_varint};

use crate::api::status::Status;

/// Keeps the longest token within a URL.
pub const MAX_MEMBERS: usize = 2000;
const VERSION_PREFIX: &str = "v1.";
const TOKEN_PREFIX: &str = "c1.";

pub type Id = [u8; 6];

/// Where a list or a watch stands on each member.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vector {
    pub naming: Naming,
    /// Initial events are still being sent, so there is no resuming from here.
    pub loading: bool,
    pub members: Vec<(Id, String)>,
}

/// How a request for one plain name was answered, which its watch must keep to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Naming {
    /// The request was for no such name.
    #[default]
    Usual,
    /// Several members had it.
    Qualified,
    /// No member had it, or this one alone.
    Plain(Option<Id>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Token {
    pub naming: Naming,
    pub members: Vec<Progress>,
    /// Where the first unfinished member stands.
    pub position: Position,
    /// The size to expect of a member that does not tell its own.
    pub typical: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub id: Id,
    pub version: String,
    /// `None` is an unknown number above zero.
    pub left: Option<usize>,
    /// The member is asked for its columns on every page, so that all pages have the same.
    pub gives_columns: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    /// The member's own token, or nothing for its start.
    pub token: String,
    /// How many items after that were already given.
    pub skip: usize,
}

/// Whether the text is a single cluster's version.
pub fn is_bare(version: &str) -> bool {
    !version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit())
}

impl Vector {
    pub fn version_of(&self, wanted: &Id) -> Option<&str> {
        self.members.iter().find(|(id, _)| id == wanted).map(|(_, version)| version.as_str())
    }

    pub fn encode(&self) -> String {
        let mut out = Writer(vec![u8::from(self.loading)]);
        out.naming(self.naming);
        for (id, version) in &self.members {
            out.0.extend(id);
            out.text(version);
        }
        out.finish(VERSION_PREFIX)
    }

    pub fn decode(text: &str) -> Result<Self, Status> {
        if is_bare(text) {
            return Err(Status::expired("the resourceVersion is one cluster's, not this fleet's: list again"));
        }
        open(text, VERSION_PREFIX, "resourceVersion", |input| {
            let mut vector = Self { loading: input.flag()?, naming: input.naming()?, members: Vec::new() };
            while !input.0.is_empty() {
                vector.members.push((input.id()?, input.text()?));
            }
            are_distinct(vector.members.iter().map(|(id, _)| id)).then_some(vector)
        })
    }
}

impl Token {
    pub fn encode(&self) -> String {
        let mut out = Writer(Vec::new());
        out.naming(self.naming);
        out.text(&self.position.token);
        out.count(self.position.skip);
        out.count(self.typical);
        for member in &self.members {
            out.0.extend(member.id);
            out.text(&member.version);
            out.count(member.left.map_or(0, |left| left.min(MAX_LEFT) + 1) << 1 | usize::from(member.gives_columns));
        }
        out.finish(TOKEN_PREFIX)
    }

    pub fn decode(text: &str) -> Result<Self, Status> {
        open(text, TOKEN_PREFIX, "continue token", |input| {
            let naming = input.naming()?;
            let position = Position { token: input.text()?, skip: input.count()? };
            let mut token = Self { naming, position, typical: input.count()?, members: Vec::new() };
            while !input.0.is_empty() {
                let (id, version, packed) = (input.id()?, input.text()?, input.count()?);
                let (left, gives_columns) = ((packed >> 1).checked_sub(1), packed & 1 == 1);
                token.members.push(Progress { id, version, left, gives_columns });
            }
            let is_unfinished = token.members.iter().any(|member| member.left != Some(0));
            (is_unfinished && are_distinct(token.members.iter().map(|member| &member.id))).then_some(token)
        })
    }
}

fn open<T>(text: &str, prefix: &str, what: &str, read: impl FnOnce(&mut Input<'_>) -> Option<T>) -> Result<T, Status> {
    let malformed = || Status::bad_request(format!("the {what} is not one that kubefan made"));
    let Some(encoded) = text.strip_prefix(prefix) else {
        let format = text.strip_prefix(&prefix[..1]).and_then(|rest| rest.split_once('.'));
        return Err(match format {
            Some((number, _)) if is_bare(number) => {
                Status::expired(format!("the {what} is of another release: list again"))
            }
            _ => malformed(),
        });
    };
    URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|bytes| read(&mut Input(&bytes))).ok_or_else(malformed)
}

fn are_distinct<'a>(ids: impl ExactSizeIterator<Item = &'a Id>) -> bool {
    let count = ids.len();
    count <= MAX_MEMBERS && ids.collect::<std::collections::HashSet<_>>().len() == count
}

/// Counts stay far from overflow, whatever a member or a caller claims.
const MAX_COUNT: usize = 1 << 30;
const MAX_LEFT: usize = MAX_COUNT / 4;

struct Writer(Vec<u8>);

impl Writer {
    fn count(&mut self, count: usize) {
        encode_varint(count.min(MAX_COUNT) as u64, &mut self.0);
    }

    /// Versions are opaque, but nearly always numbers, which take half the room as such.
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

    fn naming(&mut self, naming: Naming) {
        match naming {
            Naming::Usual => self.0.push(0),
            Naming::Qualified => self.0.push(1),
            Naming::Plain(None) => self.0.push(2),
            Naming::Plain(Some(holder)) => self.0.extend([3].into_iter().chain(holder)),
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

    fn id(&mut self) -> Option<Id> {
        self.0.split_off(..size_of::<Id>())?.try_into().ok()
    }

    fn text(&mut self) -> Option<String> {
        let tagged = decode_varint(&mut self.0).ok()?;
        if tagged & 1 == 0 {
            return Some((tagged >> 1).to_string());
        }
        String::from_utf8(self.0.split_off(..usize::try_from(tagged >> 1).ok()?)?.to_vec()).ok()
    }

    fn naming(&mut self) -> Option<Naming> {
        match self.count()? {
            0 => Some(Naming::Usual),
            1 => Some(Naming::Qualified),
            2 => Some(Naming::Plain(None)),
            3 => Some(Naming::Plain(Some(self.id()?))),
            _ => None,
        }
    }
}
