//! Merges the members' events into the client's stream.
//!
//! The merger is the only writer of the stream, and runs only while the client reads. Each member has a task
//! (`MemberWatch`) that sends it updates through one small channel, so a slow client makes the members wait and nothing
//! piles up. Every event's version stands for the vector of all members' versions, and a member's entry moves only as its
//! event is written. So a watch that resumes from any event misses nothing and repeats nothing.
//!
//! Each step does the most urgent of these: authorize again and take in changes of membership; send the initial events
//! of members that have been listed; send a bookmark that is due; wait for an update. Initial events have versions that
//! cannot be resumed from, except the last. Whenever the client might hold an object that the stream can no longer
//! correct, the watch ends as expired, and the client lists again. A viewer's stream corrects more: see `viewer`. So
//! does that of a client that keeps clusters apart: see `by_cluster`.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::{BoxFuture, Fuse};
use futures::{FutureExt, StreamExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::bookmarks::Bookmarks;
use super::event_versions::EventVersions;
use super::event_writer::EventWriter;
use super::member_watch::{MemberUpdate, WatchState};
use super::member_watches::MemberWatches;
use super::open::{OpenedMember, OpenedWatch, amid_initial_events};
use super::shared_copies::{MergedEvent, SharedCopies};
use super::viewer::Viewer;
use crate::api::json::JsonError;
use crate::api::outcome::{ClusterOutcome, Reason};
use crate::api::watch::EventType;
use crate::fleet::authorizer::RECHECK_INTERVAL;
use crate::fleet::cursor::{NameMode, VersionVector};
use crate::fleet::error::FleetError;
use crate::fleet::missing::MissingMembers;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{Chunks, FleetRequest};
use crate::fleet::route::{Route, Target};
use crate::fleet::splice::{CopyCount, CopyState, RewriteOptions, Rule, WriteContext};
use crate::fleet::strictness::Strictness;
use crate::members::reader::WatchEvent;
use crate::members::{Member, MemberError, MemberErrorKind, MemberId};

pub(super) const CHUNK_BYTES: usize = 32 << 10;
const UPDATES_IN_FLIGHT: usize = 4;

pub struct Merger {
    pub(super) request: FleetRequest,
    pub(super) rule: Arc<Rule>,
    pub(super) writer: EventWriter,
    pub(super) members: MemberWatches,
    updates: mpsc::Receiver<(MemberId, MemberUpdate)>,
    membership: watch::Receiver<()>,
    /// The members whose initial events are being sent. Other events wait meanwhile, as clients expect.
    pub(super) listed: PagerQueue,
    name_mode: NameMode,
    versions: EventVersions,
    pub(super) shared_copies: Option<SharedCopies>,
    pub(super) viewer: Option<Viewer>,
    pub(super) bookmarks: Bookmarks,
    recheck_due: Instant,
    deadline: Option<Instant>,
    /// Kept across steps, since all watches would contend for the token's lock at every event.
    stopped: Fuse<BoxFuture<'static, ()>>,
    is_finished: bool,
    /// Ends the stream, after the events that were written before it.
    error: Option<FleetError>,
}

impl Merger {
    pub fn new(request: FleetRequest, opened: OpenedWatch) -> Self {
        let OpenedWatch {
            from,
            from_short_version,
            is_bare,
            targets,
            members,
            outcome,
            viewer,
            reservation: _reservation,
        } = opened;
        let read = request.read.clone();
        let registry = request.view.context.registry.clone();
        let (sender, updates) = mpsc::channel(UPDATES_IN_FLIGHT);
        let rewrite = read.rewrite_options(&request.route, matches!(from.name_mode, NameMode::Plain(_)));
        let type_meta = (!read.form.is_table()).then(|| read.type_meta());
        let mut merger = Self {
            rule: Arc::new(RewriteOptions { type_meta, replace_version: true, ..rewrite }.rule()),
            writer: EventWriter::new(read.clone()),
            membership: registry.membership_changes(),
            members: MemberWatches::new(read.clone(), registry, sender, outcome),
            updates,
            listed: PagerQueue::new(Vec::new(), None, 0),
            name_mode: from.name_mode,
            versions: EventVersions::new(&request, is_bare),
            shared_copies: read.is_merged(&request.route).then(|| SharedCopies::new(read.clone(), viewer.is_some())),
            viewer,
            bookmarks: Bookmarks::new(&request.options),
            recheck_due: Instant::now() + RECHECK_INTERVAL.get(),
            deadline: request.options.timeout.map(|timeout| Instant::now() + timeout),
            stopped: request.view.context.stopping.clone().cancelled_owned().boxed().fuse(),
            is_finished: false,
            error: None,
            request,
        };

        if from_short_version {
            merger.bookmarks.version_moved(true);
        }
        // Members may have come or gone since the request was routed.
        merger.membership.mark_changed();
        members.into_iter().for_each(|member| merger.add_member(member));
        let versions = from.by_member();
        for target in targets {
            if merger.members.get(&target.member.id).is_none() {
                let version = versions.get(&target.member.id).map(|version| version.to_string());
                merger.add_unanswered(target, version);
            }
        }
        merger
    }

    pub fn into_stream(self) -> Chunks {
        let next = async |mut merger: Box<Self>| Some((merger.next_chunk().await?, merger));
        futures::stream::unfold(Box::new(self), next).boxed()
    }

    async fn next_chunk(&mut self) -> Option<Result<Bytes, FleetError>> {
        while self.writer.out.is_empty() && !self.is_finished {
            let error = self.step().await.err();
            self.error = if self.bookmarks.is_end_pending { error.map(amid_initial_events) } else { error };
            self.is_finished |= self.error.is_some();
        }
        let chunk = Bytes::from(std::mem::take(&mut self.writer.out));
        if chunk.is_empty() { self.error.take().map(Err) } else { Some(Ok(chunk)) }
    }

    async fn step(&mut self) -> Result<(), FleetError> {
        let now = Instant::now();
        if now >= self.recheck_due {
            return Box::pin(self.recheck()).await;
        }

        if std::mem::take(&mut self.members.has_outcome_changed) {
            self.take_in_outcome();
        }
        if self.viewer.is_some() && Box::pin(self.correct_viewer()).await? {
            return Ok(());
        }

        if !self.listed.pagers.is_empty() {
            return Box::pin(self.send_initial_events()).await;
        }
        self.is_finished = self.deadline.is_some_and(|deadline| now >= deadline);
        let bookmark_due = self.bookmarks.due();
        if self.bookmarks.is_end_pending || bookmark_due.is_some_and(|due| now >= due || self.is_finished) {
            self.write_bookmark();
        }

        if self.is_finished || !self.writer.out.is_empty() {
            return Ok(());
        }
        let wake = [bookmark_due, self.deadline].into_iter().flatten().fold(self.recheck_due, Instant::min);
        tokio::select! {
            biased;
            () = &mut self.stopped => self.deadline = Some(now),
            Ok(()) = self.membership.changed() => self.recheck_due = now,
            Some((id, update)) = self.updates.recv() => return Box::pin(self.handle(id, update)).await,
            () = sleep_until(wake) => {}
        }
        Ok(())
    }

    fn take_in_outcome(&mut self) {
        let outcome = self.members.outcome();
        self.bookmarks.outcome_changed(&outcome);
        if let Some(viewer) = &mut self.viewer {
            viewer.set_placeholders(self.request.placeholders_for(&outcome));
        }
    }

    fn write_bookmark(&mut self) {
        self.bookmarks.version_sent();
        let version = self.versions.whole(&self.members, None, self.vector_without_members());
        self.writer.bookmark(&version, &self.bookmarks.take_annotations());
    }

    /// Decides again which members the user may watch.
    async fn recheck(&mut self) -> Result<(), FleetError> {
        self.recheck_due = Instant::now() + RECHECK_INTERVAL.get();
        let request = &mut self.request;
        let mut denied = MissingMembers::default();
        let authorized = async {
            request.view = request.view.reopen().await?;
            let route = Route::new(&request.view.members, &request.path, &request.options)?;
            self.versions.order = route.member_order();
            let targets = request.view.authorized_targets(&route, "watch", &mut denied).await?;
            targets.iter().for_each(|target| denied.add_answered(target.member.name()));
            denied.check(request.strictness()).map(|()| targets)
        };

        match authorized.await {
            Ok(targets) => {
                let denied = denied.missing.iter().map(|(name, cause)| cause.outcome_of(name));
                self.members.reconcile(targets, denied.collect())
            }
            Err(gone @ (FleetError::NoSuchObject(_) | FleetError::UnknownCluster(_))) => {
                Err(FleetError::expired(gone.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    fn add_member(&mut self, member: OpenedMember) {
        match member {
            OpenedMember::Listed(pager) => {
                self.announce_list(pager.target.member.name());
                self.writer.add_columns(&pager.columns);
                self.members.set_answered(pager.target.member.name());
                self.members.insert(pager.target.clone(), pager.columns.clone(), None);
                if pager.is_empty { self.watch_after_list(*pager) } else { self.listed.pagers.push_back(*pager) }
            }
            OpenedMember::Resumed(resumed) => {
                if let Some(copies) = &mut self.shared_copies {
                    copies.add_resumed(&resumed.target.member.name().into(), resumed.copies);
                }
                self.writer.add_columns(&resumed.columns);
                let state = WatchState::Streaming { version: resumed.version, events: resumed.events };
                self.members.insert(resumed.target, resumed.columns, Some((state, resumed.query)));
            }
        }
    }

    /// `version` is the one at which the client holds the member's objects.
    fn add_unanswered(&mut self, target: Target, version: Option<String>) {
        let is_lost_to_viewer = self.viewer.is_some() && self.members.is_missing(target.member.name());
        match version {
            Some(version) if !is_lost_to_viewer => {
                self.members.insert_unanswered(target, WatchState::Connecting { version })
            }
            _ => self.reload_member(target, version),
        }
    }

    fn watch_after_list(&mut self, pager: Pager) {
        if let Some(viewer) = &mut self.viewer {
            viewer.finish_adding(pager.target.member.name(), pager.version());
        }
        let state = WatchState::Connecting { version: pager.version().to_owned() };
        self.members.insert(pager.target, pager.columns, Some((state, pager.query)));
    }

    async fn send_initial_events(&mut self) -> Result<(), FleetError> {
        if let Some(copies) = &mut self.shared_copies {
            let counted = Box::pin(copies.count_listed(&mut self.listed)).await;
            counted.map_err(|(target, cause)| failed_among_initial_events(&target.member, cause))?;
        }

        self.seek_initial_event().await?;
        while self.writer.out.len() < CHUNK_BYTES {
            let Some(pager) = self.listed.pagers.front_mut() else { break };
            let member = pager.target.member.clone();
            let failed = |cause| failed_among_initial_events(&member, cause);
            if self.viewer.as_ref().is_some_and(Viewer::is_before_first_object) && pager.version().is_empty() {
                Box::pin(reopen_at_version(&self.request, pager)).await.map_err(failed)?;
            }
            let item = match pager.next(&Rule::NONE, |item| item.raw().to_vec()).await {
                Ok(Some(item)) => item,
                Ok(None) => return self.seek_initial_event().await,
                Err(cause) => return self.lose_listed_member(&member, cause),
            };

            let mut is_new = true;
            if let Some(viewer) = self.viewer.as_mut().filter(|_| self.members.get(&member.id).is_some()) {
                self.members.set_version(member.id, pager.version().to_owned());
                is_new = viewer.add_object(member.name(), pager.version(), &item)?;
            }

            // The last initial event needs a version that can be resumed from, so the end is looked for first.
            self.seek_initial_event().await?;
            if is_new {
                self.send(member.id, EventType::Added, &item).await?;
            } else if let Some(copies) = &mut self.shared_copies {
                copies.add_resumed(&member.name().into(), [CopyState::of(&item, self.request.read.form.is_table())]);
            }
        }
        Ok(())
    }

    /// Begins to watch the listed members that have no more items to send, up to the first that has.
    async fn seek_initial_event(&mut self) -> Result<(), FleetError> {
        while let Some(member) = self.listed.pagers.front().map(|pager| pager.target.member.clone()) {
            match self.listed.has_match().await {
                Ok(true) => break,
                Ok(false) => self.listed.finish_member().into_iter().for_each(|pager| self.watch_after_list(pager)),
                Err(cause) => self.lose_listed_member(&member, cause)?,
            }
        }
        Ok(())
    }

    /// `member` is the first of those that have been listed.
    fn lose_listed_member(&mut self, member: &Member, cause: MemberError) -> Result<(), FleetError> {
        if !self.can_list_alone(&cause) {
            return Err(failed_among_initial_events(member, cause));
        }
        self.listed.finish_member().into_iter().for_each(|pager| self.list_again(pager.target, &cause));
        Ok(())
    }

    async fn handle(&mut self, id: MemberId, update: MemberUpdate) -> Result<(), FleetError> {
        let Some(member) = self.members.get(&id) else { return Ok(()) };
        match update {
            // From a task that has been replaced.
            MemberUpdate::Event(_) | MemberUpdate::Present | MemberUpdate::Expired(_) if !member.is_known_to_client => {
            }
            MemberUpdate::Event(WatchEvent { event_type, version, items, columns }) => {
                if let Some(viewer) = &mut self.viewer {
                    let versions = [member.version().unwrap_or_default(), &version];
                    viewer.record_event(&member.name, event_type, &items, versions)?;
                }
                if let Some(columns) = columns {
                    self.writer.add_columns(&columns);
                    member.columns = columns;
                }
                self.members.set_version(id, version);
                self.bookmarks.version_moved(self.versions.are_short(&self.members));
                for item in items {
                    self.send(id, event_type, &item).await?;
                }
            }
            MemberUpdate::Listed(pager) if !member.is_known_to_client => {
                self.viewer.iter_mut().for_each(Viewer::start_adding);
                self.add_member(OpenedMember::Listed(pager));
            }
            MemberUpdate::Missing(cause) if self.request.strictness() == Strictness::Strict => {
                let message = format!("a strict request needs every cluster: cluster {}: {cause}", member.name);
                return Err(FleetError::lost_member(message, &member.name, &cause));
            }
            MemberUpdate::Expired(cause) => return self.handle_expiry(id, cause),
            MemberUpdate::Missing(cause) => {
                let target = member.target.clone();
                let version = member.version().map(str::to_owned);
                self.members.set_outcome(cause.outcome_of(target.member.name()));
                if self.viewer.is_some() && version.is_some() {
                    self.reload_member(target, version);
                }
            }
            MemberUpdate::Present => {
                let name = member.name.clone();
                self.members.set_answered(&name);
            }
            MemberUpdate::NotServed => {
                let outcome = ClusterOutcome::new(&member.name, Reason::NotServed, "");
                self.members.set_outcome(outcome);
            }
            MemberUpdate::Listed(_) => {}
        }
        Ok(())
    }

    /// The member's task has ended, and its changes can no longer be had.
    fn handle_expiry(&mut self, id: MemberId, cause: MemberError) -> Result<(), FleetError> {
        let Some(member) = self.members.get(&id) else { return Ok(()) };
        let target = member.target.clone();
        let version = member.version().map(str::to_owned);
        if self.can_list_alone(&cause) {
            self.list_again(target, &cause);
            return Ok(());
        }

        let cluster = target.member.name();
        // A viewer that lists again does so with a backoff, which a member that keeps expiring needs.
        if self.viewer.as_ref().is_none_or(|viewer| viewer.lists_again) || cause.is_query_limit() {
            let expired = |cause: MemberError| FleetError::cannot_follow(cluster, &cause.message);
            return Err(FleetError::unless_query_limit(cause, expired));
        }
        match cause.kind {
            // The user may list the member and not watch it. A reload would end in the same way.
            MemberErrorKind::Forbidden => self.members.set_outcome(cause.outcome_of(cluster)),
            _ => self.reload_member(target, version),
        }
        Ok(())
    }

    /// Sends what one member's event means for the client, which for a shared name may be another event or none.
    pub(super) async fn send(&mut self, id: MemberId, event_type: EventType, item: &[u8]) -> Result<(), FleetError> {
        if let NameMode::Plain(only_member) = &mut self.name_mode
            && *only_member.get_or_insert(id) != id
        {
            return Err(FleetError::expired("a second cluster has an object of this name: list again"));
        }
        match self.members.get(&id).filter(|_| self.shared_copies.is_some()).map(|member| member.name.clone()) {
            Some(cluster) => Box::pin(self.send_merged(cluster, event_type, item)).await,
            None => self.write(id, event_type, item, None),
        }
    }

    pub(super) async fn send_merged(
        &mut self,
        cluster: Arc<str>,
        event_type: EventType,
        item: &[u8],
    ) -> Result<(), FleetError> {
        let Some(copies) = &mut self.shared_copies else { return Ok(()) };
        let Some(event) = copies.merge(&mut self.members, cluster, event_type, item).await? else { return Ok(()) };
        let MergedEvent { event_type, cluster, item, count } = event;

        self.writer.add_count_column();
        match self.members.named(&cluster).map(|member| member.target.member.id) {
            Some(id) => self.write(id, event_type, &item, Some(count)),
            // The last copy was of a member that has left the fleet.
            None => self.write_own(event_type, &self.rule.clone(), &cluster, &item),
        }
    }

    fn write(
        &mut self,
        id: MemberId,
        event_type: EventType,
        item: &[u8],
        count: Option<CopyCount>,
    ) -> Result<(), FleetError> {
        let rule = self.rule.clone();
        let item = rule.scan(item).map_err(unusable)?.with_count(count);
        let own_version = item.version();
        let version = if self.listed.pagers.is_empty() || self.viewer.is_some() {
            // The last initial event has its list's version, and a copy that takes another's place has no event of its own.
            let is_of_event = self.members.version(&id) == Some(&own_version);
            let differs = !is_of_event && !own_version.is_empty() && event_type != EventType::Deleted;
            self.take_version(Some(id), differs.then_some(own_version))
        } else {
            // Nothing can resume from amid the initial events, so their versions need only differ when the object does.
            let members = vec![(id, own_version)];
            VersionVector { name_mode: self.name_mode, amid_initial_events: true, members, ..VersionVector::default() }
                .encode()
        };

        if let Some(member) = self.members.get(&id) {
            let mapping = self.request.read.cell_mapping(&self.writer.columns, &member.columns, &member.name);
            self.writer.event(
                event_type,
                &item,
                &WriteContext { cluster: &member.name, version: &version, mapping: &mapping },
            );
        }
        Ok(())
    }

    /// The version of the next event, whose object is of the member `own`.
    pub(super) fn take_version(&mut self, own: Option<MemberId>, object_version: Option<String>) -> String {
        let vector = VersionVector { object_version, ..self.vector_without_members() };
        if self.versions.are_short(&self.members) {
            self.bookmarks.version_moved(true);
            return self.versions.short(&self.request, &mut self.members, own, vector);
        }
        self.bookmarks.version_sent();
        self.versions.whole(&self.members, own, vector)
    }

    fn vector_without_members(&self) -> VersionVector {
        let viewer = self.viewer.as_ref().map(|viewer| viewer.state.clone()).unwrap_or_default();
        VersionVector { name_mode: self.name_mode, viewer, ..VersionVector::default() }
    }
}

/// A viewer may resume from any object of a list, which takes the list's version. A custom resource's comes last.
async fn reopen_at_version(request: &FleetRequest, pager: &mut Pager) -> Result<(), MemberError> {
    pager.stop().await?;
    let start = PageStart { version: pager.version().to_owned(), ..PageStart::default() };
    *pager = Pager::open(request.read.clone(), pager.target.clone(), start, PagerQueue::first_page(0, 1, None)).await?;
    Ok(())
}

fn failed_among_initial_events(member: &Member, cause: MemberError) -> FleetError {
    FleetError::unless_query_limit(cause, |cause| {
        let message = format!("cluster {} failed among its initial events: {cause}", member.name());
        FleetError::lost_member(message, member.name(), &cause)
    })
}

pub(super) fn unusable(error: JsonError) -> FleetError {
    FleetError::expired(format!("a cluster sent an unusable object: {error}"))
}
