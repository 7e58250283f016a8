//! What a watch does for a client that keeps each cluster's objects apart.
//!
//! Such a client can drop one member's objects, so a member that cannot be followed is listed again alone, and the watch
//! goes on for the others. A bookmark names the member before its objects. The next outcome comes after the last of them.

use super::event_writer::Annotations;
use super::member_watch::WatchState;
use super::merger::Merger;
use crate::api::names::LISTED_CLUSTER_ANNOTATION;
use crate::fleet::route::Target;
use crate::fleet::strictness::Strictness;
use crate::members::{MemberError, MemberErrorKind};

impl Merger {
    /// Whether the watch can go on, although this has ended one member's part in it.
    pub(super) fn can_list_alone(&self, cause: &MemberError) -> bool {
        self.request.read.by_cluster && self.request.strictness() != Strictness::Strict && !cause.is_query_limit()
    }

    pub(super) fn list_again(&mut self, target: Target, cause: &MemberError) {
        self.members.set_outcome(cause.outcome_of(target.member.name()));
        // The user may list the member and not watch it. Another list would end in the same way.
        if cause.kind != MemberErrorKind::Forbidden {
            self.members.insert_unanswered(target, WatchState::Expired);
        }
    }

    /// To be called before a member's initial events. A watch that begins with all of them needs no such bookmark.
    pub(super) fn announce_list(&mut self, cluster: &str) {
        if !self.request.read.by_cluster || self.bookmarks.is_end_pending {
            return;
        }
        let version = self.take_version(None, None);
        self.writer.bookmark(&version, &Annotations::from([(LISTED_CLUSTER_ANNOTATION, cluster.to_owned())]));
        self.members.has_outcome_changed = true;
    }
}
