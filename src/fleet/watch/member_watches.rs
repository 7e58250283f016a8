//! The members of one watch, each with its version and its task.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::member_watch::{MemberUpdate, MemberWatch, WatchState};
use crate::api::table::Columns;
use crate::fleet::error::FleetError;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::query::MemberQuery;
use crate::fleet::route::Target;
use crate::members::{MemberId, Registry};

pub struct WatchedMember {
    pub target: Target,
    pub name: Arc<str>,
    /// The version of the last event sent to the client. `None` until the member's initial events have been sent.
    pub version: Option<String>,
    /// Whether the client may hold any of the member's objects.
    pub is_known_to_client: bool,
    pub columns: Columns,
    _task: Option<AbortOnDropHandle<()>>,
}

pub struct MemberWatches {
    read: Arc<MemberRequest>,
    registry: Arc<Registry>,
    updates: mpsc::Sender<(MemberId, MemberUpdate)>,
    members: BTreeMap<MemberId, WatchedMember>,
    /// The names of the members whose changes the client is not getting, those that the user may not watch included.
    pub missing: BTreeSet<String>,
}

impl MemberWatches {
    pub fn new(
        read: Arc<MemberRequest>,
        registry: Arc<Registry>,
        updates: mpsc::Sender<(MemberId, MemberUpdate)>,
        missing: BTreeSet<String>,
    ) -> Self {
        Self { read, registry, updates, members: BTreeMap::new(), missing }
    }

    pub fn get(&mut self, id: &MemberId) -> Option<&mut WatchedMember> {
        self.members.get_mut(id)
    }

    pub fn named(&self, name: &str) -> Option<&WatchedMember> {
        self.members.values().find(|member| *member.name == *name)
    }

    /// Adds a member that has not answered yet.
    pub fn insert_unanswered(&mut self, target: Target, state: WatchState) {
        let query = MemberQuery::new(self.read.clone(), &target);
        self.insert(target, Columns::default(), Some((state, query)));
    }

    /// Adds or replaces a member. With no state it gets no task, because its initial events are being sent.
    pub fn insert(&mut self, target: Target, columns: Columns, state: Option<(WatchState, MemberQuery)>) {
        let version = match state.as_ref().map(|(state, _)| state) {
            Some(WatchState::Connecting { version } | WatchState::Streaming { version, .. }) => Some(version.clone()),
            Some(WatchState::Unlisted) | None => None,
        };
        let is_known_to_client = !matches!(state, Some((WatchState::Unlisted, _)));
        let task = state.map(|(state, query)| {
            let watch =
                MemberWatch::new(self.read.clone(), self.registry.clone(), target.clone(), query, self.updates.clone());
            let may_be_missing = self.missing.contains(target.member.name());
            AbortOnDropHandle::new(tokio::spawn(watch.run(state, may_be_missing).instrument(target.member.span())))
        });
        let (id, name) = (target.member.id, target.member.name().into());
        self.members.insert(id, WatchedMember { name, target, version, is_known_to_client, columns, _task: task });
    }

    /// Makes `targets` the members of the watch. Fails if the client would be left with a former member's objects.
    pub fn reconcile(&mut self, targets: Vec<Target>, denied: impl Iterator<Item = String>) -> Result<(), FleetError> {
        let names: BTreeSet<&str> = targets.iter().map(|target| target.member.name()).collect();
        self.missing.retain(|name| names.contains(name.as_str()));
        self.missing.extend(denied);
        let mut former = std::mem::take(&mut self.members);
        for target in targets {
            let is_same = |old: &WatchedMember| {
                old.target.member.record.access == target.member.record.access
                    && old.target.selectors == target.selectors
            };
            match former.remove(&target.member.id) {
                Some(old) if is_same(&old) => {
                    drop(self.members.insert(target.member.id, WatchedMember { target, ..old }))
                }
                Some(old) if old.is_known_to_client => return Err(has_left(&old)),
                _ => self.insert_unanswered(target, WatchState::Unlisted),
            }
        }
        former.values().find(|old| old.is_known_to_client).map_or(Ok(()), |old| Err(has_left(old)))
    }

    pub fn versions(&self) -> Vec<(MemberId, String)> {
        self.members.iter().filter_map(|(id, member)| Some((*id, member.version.clone()?))).collect()
    }
}

fn has_left(member: &WatchedMember) -> FleetError {
    FleetError::expired(format!("cluster {} has left this view: list again", member.name))
}
