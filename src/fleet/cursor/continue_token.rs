//! Where a paged list of a fleet goes on.

use super::encoding::{CursorId, Input, MAX_COUNT, NameMode, VIEWER_ID, Writer, decode};
use super::member_order::{ByPosition, MAX_MEMBERS_BY_ID, MemberOrder, are_distinct};
use crate::api::error::RequestError;
use crate::fleet::viewer_state::ViewerState;

const BY_ID: &str = "c2.";
const BY_POSITION: &str = "c3.";
const WHAT: &str = "continue token";

const MAX_REMAINING: usize = MAX_COUNT / 4;
/// Takes two bytes. By position, a larger count is written as unknown.
const MAX_REMAINING_BY_POSITION: usize = 8190;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContinueToken {
    pub name_mode: NameMode,
    /// In order of name.
    pub members: Vec<MemberProgress>,
    /// A checksum of what the first page asked for.
    pub query: u32,
    /// The position in the first unfinished member. In a sorted list, its token is the position in the whole.
    pub position: PagePosition,
    /// The size to expect of a member that sends no `remainingItemCount`.
    pub typical_size: usize,
    pub viewer: ViewerState,
}

#[derive(Clone, Debug, Default, PartialEq)]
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

impl ContinueToken {
    pub fn encode(&self, order: &MemberOrder) -> String {
        let mut out = Writer::default();
        out.bytes(&self.query.to_le_bytes());
        out.name_mode(self.name_mode);
        out.text(&self.position.token);
        out.count(self.position.skip);
        out.count(self.typical_size);
        out.viewer(&self.viewer);

        if self.members.len() > MAX_MEMBERS_BY_ID
            && let Some(arranged) = order.arrange(self.members.iter().map(|member| (member.id, member)))
        {
            arranged.write(&mut out, |out, member| {
                member.write(out, member.remaining.filter(|count| *count <= MAX_REMAINING_BY_POSITION));
            });
            return out.finish(BY_POSITION);
        }

        for member in &self.members {
            out.bytes(&member.id);
            member.write(&mut out, member.remaining.map(|count| count.min(MAX_REMAINING)));
        }
        out.finish(BY_ID)
    }

    pub fn decode(text: &str, order: &MemberOrder) -> Result<Self, RequestError> {
        let (mut token, arranged) = decode(text, &[BY_ID, BY_POSITION], WHAT, Self::read)?;
        if let Some(arranged) = arranged {
            let members = order.identify(arranged, WHAT)?.into_iter();
            token.members = members.map(|(id, progress)| MemberProgress { id, ..progress }).collect();
        }

        let is_unfinished = token.members.iter().any(|member| member.remaining != Some(0));
        let has_only_members = token.members.iter().all(|member| member.id != VIEWER_ID);
        if !(is_unfinished && has_only_members && are_distinct(token.members.iter().map(|member| &member.id))) {
            return Err(RequestError::malformed("the continue token is not one that kubefan made"));
        }
        Ok(token)
    }

    fn read(prefix: &str, input: &mut Input<'_>) -> Option<(Self, Option<ByPosition<MemberProgress>>)> {
        let query = u32::from_le_bytes(input.bytes()?);
        let name_mode = input.name_mode()?;
        let position = PagePosition { token: input.text()?, skip: input.count()? };
        let mut token = Self { name_mode, query, position, typical_size: input.count()?, ..Self::default() };
        token.viewer = input.viewer()?;
        if prefix == BY_POSITION {
            let arranged = ByPosition::read(input, MemberProgress::read)?;
            return input.is_empty().then_some((token, Some(arranged)));
        }

        while !input.is_empty() {
            token.members.push(MemberProgress { id: input.bytes()?, ..MemberProgress::read(input)? });
        }
        Some((token, None))
    }
}

impl MemberProgress {
    fn write(&self, out: &mut Writer, remaining: Option<usize>) {
        out.text(&self.version);
        out.count(remaining.map_or(0, |count| count + 1) << 1 | usize::from(self.supplies_columns));
    }

    /// All but the id.
    fn read(input: &mut Input<'_>) -> Option<Self> {
        let version = input.text()?;
        let packed = input.count()?;
        let remaining = (packed >> 1).checked_sub(1);
        Some(Self { version, remaining, supplies_columns: packed & 1 == 1, ..Self::default() })
    }
}
