//! The resource version of a fleet: each member's own version.

use std::collections::HashMap;

use super::encoding::{CursorId, Input, NameMode, VIEWER_ID, Writer, decode, is_bare};
use super::member_order::{ByPosition, MAX_MEMBERS_BY_ID, MemberOrder, are_distinct};
use crate::api::error::RequestError;
use crate::fleet::viewer_state::ViewerState;

const BY_ID: &str = "v1.";
const BY_POSITION: &str = "v2.";
const IN_LOG: &str = "v3.";
const WHAT: &str = "resourceVersion";

/// Stands in a vector for the object's own version. A replica that takes it for a member's id answers 410.
const OBJECT_ID: CursorId = [0xff; 6];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VersionVector {
    pub name_mode: NameMode,
    /// Initial events are still being sent, so a watch cannot resume from this version.
    pub amid_initial_events: bool,
    /// An event's own member is always here, so that any replica can write its object.
    pub members: Vec<(CursorId, String)>,
    pub others: Option<OtherMembers>,
    /// The version of the event's object, if its member's is another. A watch resumes from the member's, and a write is
    /// guarded by the object's.
    pub object_version: Option<String>,
    pub viewer: ViewerState,
}

/// The versions of the members that a vector does not name.
#[derive(Clone, Debug, PartialEq)]
pub enum OtherMembers {
    ByPosition(ByPosition<String>),
    /// Only the replica that sent the event has them.
    InLog(LogPosition),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogPosition {
    pub log: u64,
    /// How many changes the log had had.
    pub changes: u64,
}

impl VersionVector {
    pub fn by_member(&self) -> HashMap<CursorId, &str> {
        self.members.iter().map(|(id, version)| (*id, version.as_str())).collect()
    }

    /// Whether only the replica that made the version can expand it.
    pub fn is_short(text: &str) -> bool {
        text.starts_with(IN_LOG)
    }

    /// If there are too many members to name, names only `own`.
    pub fn compact(mut self, order: &MemberOrder, own: Option<CursorId>) -> Self {
        if self.members.len() > MAX_MEMBERS_BY_ID
            && let Some(arranged) = order.arrange(self.members.iter().cloned())
        {
            self.members.retain(|(id, _)| Some(*id) == own);
            self.others = Some(OtherMembers::ByPosition(arranged));
        }
        self
    }

    /// Names every member.
    pub fn expand(
        mut self,
        order: &MemberOrder,
        read_log: impl FnOnce(LogPosition) -> Option<Vec<(CursorId, String)>>,
    ) -> Result<Self, RequestError> {
        let unknown =
            || RequestError::expired("the resourceVersion is of an event that this replica does not remember");
        match self.others.take() {
            None => {}
            Some(OtherMembers::ByPosition(arranged)) => self.members = order.identify(arranged, WHAT)?,
            Some(OtherMembers::InLog(position)) => self.members = read_log(position).ok_or_else(unknown)?,
        }
        Ok(self)
    }

    pub fn encode(&self) -> String {
        let mut out = Writer::default();
        out.count(self.amid_initial_events.into());
        out.name_mode(self.name_mode);
        let prefix = match &self.others {
            None => BY_ID,
            Some(OtherMembers::ByPosition(arranged)) => {
                arranged.write(&mut out, |out, version| out.text(version));
                BY_POSITION
            }
            Some(OtherMembers::InLog(position)) => {
                out.bytes(&position.log.to_le_bytes());
                out.number(position.changes);
                IN_LOG
            }
        };

        out.viewer(&self.viewer);
        let named = self.members.iter().map(|(id, version)| (id, version));
        for (id, version) in named.chain(self.object_version.iter().map(|version| (&OBJECT_ID, version))) {
            out.bytes(id);
            out.text(version);
        }
        out.finish(prefix)
    }

    pub fn decode(text: &str) -> Result<Self, RequestError> {
        if is_bare(text) {
            return Err(RequestError::expired("the resourceVersion is one cluster's, not this fleet's: list again"));
        }
        decode(text, &[BY_ID, BY_POSITION, IN_LOG], WHAT, Self::read)
    }

    fn read(prefix: &str, input: &mut Input<'_>) -> Option<Self> {
        let mut vector = Self { amid_initial_events: input.flag()?, name_mode: input.name_mode()?, ..Self::default() };
        vector.others = match prefix {
            BY_POSITION => Some(OtherMembers::ByPosition(ByPosition::read(input, |input| input.text())?)),
            IN_LOG => {
                let log = u64::from_le_bytes(input.bytes()?);
                Some(OtherMembers::InLog(LogPosition { log, changes: input.number()? }))
            }
            _ => None,
        };

        vector.viewer = input.viewer()?;
        while !input.is_empty() {
            vector.members.push((input.bytes()?, input.text()?));
        }
        vector.object_version = vector.members.pop_if(|(id, _)| *id == OBJECT_ID).map(|(_, version)| version);
        let has_only_members = vector.members.iter().all(|(id, _)| ![OBJECT_ID, VIEWER_ID].contains(id));
        (has_only_members && are_distinct(vector.members.iter().map(|(id, _)| id))).then_some(vector)
    }
}
