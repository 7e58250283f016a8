//! The members of one watch, each with its version and its task.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::member_watch::{MemberUpdate, MemberWatch, WatchState};
use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::api::table::Columns;
use crate::fleet::error::FleetError;
use crate::fleet::member_query::MemberQuery;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::route::Target;
use crate::members::{MemberId, Registry};

pub struct WatchedMember {
    pub target: Target,
    pub name: Arc<str>,
    /// The version of the last event sent to the client. `None` until the member's initial events have been sent.
    version: Option<String>,
    /// Whether the client may hold any of the member's objects.
    pub is_known_to_client: bool,
    pub columns: Columns,
    _task: Option<AbortOnDropHandle<()>>,
}

impl WatchedMember {
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }
}

pub struct MemberWatches {
    read: Arc<MemberRequest>,
    registry: Arc<Registry>,
    updates: mpsc::Sender<(MemberId, MemberUpdate)>,
    members: BTreeMap<MemberId, WatchedMember>,
    /// Those whose version has changed since `take_moved`.
    moved: BTreeSet<MemberId>,
    /// By name, those that the user may not watch included.
    outcomes: BTreeMap<String, ClusterOutcome>,
    /// Whether `outcomes` has changed since this was last reset.
    pub has_outcome_changed: bool,
}

impl MemberWatches {
    pub fn new(
        read: Arc<MemberRequest>,
        registry: Arc<Registry>,
        updates: mpsc::Sender<(MemberId, MemberUpdate)>,
        outcome: Outcome,
    ) -> Self {
        let outcomes = outcome.clusters.into_iter().map(|cluster| (cluster.name.clone(), cluster)).collect();
        Self {
            read,
            registry,
            updates,
            members: BTreeMap::new(),
            moved: BTreeSet::new(),
            outcomes,
            has_outcome_changed: true,
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.outcomes.values().cloned().collect()
    }

    /// Why the client gets nothing from the member, if that is so.
    pub fn cause(&self, name: &str) -> Option<&str> {
        self.outcomes.get(name).filter(|outcome| is_left_out(outcome.reason)).map(|outcome| outcome.message.as_str())
    }

    pub fn is_missing(&self, name: &str) -> bool {
        self.outcomes.get(name).is_some_and(|outcome| outcome.reason.is_missing())
    }

    /// A cause that is only worded anew is no change.
    pub fn set_outcome(&mut self, outcome: ClusterOutcome) {
        if self.outcomes.get(&outcome.name).is_none_or(|known| known.reason != outcome.reason) {
            self.outcomes.insert(outcome.name.clone(), outcome);
            self.has_outcome_changed = true;
        }
    }

    /// Records that the client gets the member's changes, or its last known state.
    pub fn set_answered(&mut self, name: &str) {
        self.set_outcome(self.read.sources.outcome_of(name));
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
        let version = state.as_ref().and_then(|(state, _)| state.version()).map(str::to_owned);
        let is_known_to_client = state.is_none() || version.is_some();
        let task = state.map(|(state, query)| {
            let watch =
                MemberWatch::new(self.read.clone(), self.registry.clone(), target.clone(), query, self.updates.clone());
            let may_be_missing = self.cause(target.member.name()).is_some();
            AbortOnDropHandle::new(tokio::spawn(watch.run(state, may_be_missing).instrument(target.member.span())))
        });
        let id = target.member.id;
        self.moved.insert(id);
        let name = target.member.name().into();
        self.members.insert(id, WatchedMember { name, target, version, is_known_to_client, columns, _task: task });
    }

    /// Makes `targets` the members of the watch. Fails if the client would be left with a former member's objects.
    pub fn reconcile(&mut self, targets: Vec<Target>, denied: Vec<ClusterOutcome>) -> Result<(), FleetError> {
        let allowed = targets.iter().map(|target| target.member.name());
        let names: BTreeSet<&str> = allowed.chain(denied.iter().map(|outcome| outcome.name.as_str())).collect();
        let count = self.outcomes.len();
        self.outcomes.retain(|name, _| names.contains(name.as_str()));
        self.has_outcome_changed |= self.outcomes.len() < count;
        denied.into_iter().for_each(|outcome| self.set_outcome(outcome));

        // A client that keeps clusters apart drops a former member's objects itself.
        let by_cluster = self.read.by_cluster;
        let would_linger = |old: &WatchedMember| old.is_known_to_client && !by_cluster;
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
                Some(old) if would_linger(&old) => return Err(has_left(&old)),
                _ => self.insert_unanswered(target, WatchState::Unlisted),
            }
        }
        former.values().find(|old| would_linger(old)).map_or(Ok(()), |old| Err(has_left(old)))
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn version(&self, id: &MemberId) -> Option<&str> {
        self.members.get(id)?.version()
    }

    pub fn set_version(&mut self, id: MemberId, version: String) {
        if let Some(member) = self.members.get_mut(&id) {
            member.version = Some(version);
            self.moved.insert(id);
        }
    }

    pub fn take_moved(&mut self) -> BTreeSet<MemberId> {
        std::mem::take(&mut self.moved)
    }

    pub fn versions(&self) -> Vec<(MemberId, String)> {
        self.members.iter().filter_map(|(id, member)| Some((*id, member.version.clone()?))).collect()
    }
}

/// Whether the client gets nothing from the member, although it may have objects.
pub fn is_left_out(reason: Reason) -> bool {
    !matches!(reason, Reason::Answered | Reason::NotServed | Reason::LastKnown)
}

fn has_left(member: &WatchedMember) -> FleetError {
    FleetError::expired(format!("cluster {} has left this view: list again", member.name))
}
