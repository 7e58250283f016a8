//! The resource versions of a watch's events and bookmarks.
//!
//! The whole vector of a wide fleet is larger than an object. So there an event carries only its own member's version and
//! a position in this replica's `VersionLog`. Bookmarks always carry the whole vector, and one precedes the watch's end.

use super::member_watches::MemberWatches;
use crate::api::client_kind::ClientKind;
use crate::fleet::cursor::{CursorId, MemberOrder, OtherMembers, VersionVector, is_bare};
use crate::fleet::request::FleetRequest;
use crate::fleet::version_log::VersionLog;

pub const MAX_MEMBERS_OF_WHOLE_VERSIONS: usize = 64;

pub struct EventVersions {
    /// The client gave one member's own version, and gets versions of that kind back.
    is_bare: bool,
    may_be_short: bool,
    pub order: MemberOrder,
    log: Option<VersionLog>,
}

impl EventVersions {
    pub fn new(request: &FleetRequest, is_bare: bool) -> Self {
        // A client with no bookmarks resumes from its last event, on whichever replica. kubectl never resumes.
        let may_be_short = request.options.bookmarks || request.options.client == ClientKind::KubectlReader;
        Self { is_bare, may_be_short, order: request.route.member_order(), log: None }
    }

    pub fn are_short(&self, members: &MemberWatches) -> bool {
        self.may_be_short && members.len() > MAX_MEMBERS_OF_WHOLE_VERSIONS
    }

    /// Adds the members' versions to `vector`. `own` is the member of the event's object.
    pub fn whole(&self, members: &MemberWatches, own: Option<CursorId>, vector: VersionVector) -> String {
        let members = members.versions();
        match members.as_slice() {
            [(_, version)] if self.is_bare && is_bare(version) && vector.viewer.is_empty() => version.clone(),
            _ => VersionVector { members, ..vector }.compact(&self.order, own).encode(),
        }
    }

    /// As `whole`.
    pub fn short(
        &mut self,
        request: &FleetRequest,
        members: &mut MemberWatches,
        own: Option<CursorId>,
        vector: VersionVector,
    ) -> String {
        let mut moved = members.take_moved();
        let log = self.log.get_or_insert_with(|| {
            moved.clear();
            request.view.context.version_logs.open(members.versions(), &request.read.memory)
        });
        let position = log.record(moved.into_iter().map(|id| (id, members.version(&id))));
        let own = own.and_then(|id| Some((id, members.version(&id)?.to_owned())));
        VersionVector { members: Vec::from_iter(own), others: Some(OtherMembers::InLog(position)), ..vector }.encode()
    }
}
