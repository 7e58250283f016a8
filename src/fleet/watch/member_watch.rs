//! One member's part in a watch: a task that reconnects for as long as the client stays.
//!
//! The member counts as missing from the moment that a list or a connection fails. A stream that fails after it began is
//! simply opened again, since one such failure is common. Only when streams keep failing for the member timeout does the
//! member count as missing. It is back when a stream brings a new event, or lasts clearly longer than those that failed.
//!
//! Only the first connection after the watch's own list is made at once. Any other is prepared by `Reconnect`, since all
//! watches of a member lose it together.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TrySendError;
use tokio::time::{Instant, sleep, timeout};

use super::reconnect::Reconnect;
use crate::client::Backoff;
use crate::fleet::fan_out::{MemberFailure, classify};
use crate::fleet::member_query::MemberQuery;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::members::reader::{WatchError, WatchEvent, WatchStream, cost};
use crate::members::{MemberError, MemberErrorKind, MemberId, Registry};
use crate::memory::Charge;

const MIN_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(3);
const BACKOFF_WHEN_FORBIDDEN: Duration = Duration::from_secs(30);
/// A stream that ends sooner, with no event, has failed.
const MIN_STREAM_TIME: Duration = Duration::from_secs(2);
const MAX_PROBATION: Duration = Duration::from_secs(60);

/// What a member's watch tells the merger.
pub enum MemberUpdate {
    Event(WatchEvent),
    /// A member that had no version yet has answered a list. Its task has ended.
    Listed(Box<Pager>),
    /// The client is not getting the member's changes. Its task keeps trying.
    Missing(MemberError),
    /// The member is not missing, or no longer.
    Present,
    /// A member that had no version yet has turned out to lack the type.
    NotServed,
    /// The member's changes can no longer be had, so the client must list again. Its task has ended.
    Expired(MemberError),
}

pub enum WatchState {
    /// The member has no version in the watch yet.
    Unlisted,
    /// The same, since its version has expired. A pause keeps a member that always expires from being listed all the time.
    Expired,
    Connecting {
        version: String,
    },
    Streaming {
        version: String,
        events: WatchStream,
    },
}

impl WatchState {
    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Connecting { version } | Self::Streaming { version, .. } => Some(version),
            Self::Unlisted | Self::Expired => None,
        }
    }
}

pub struct MemberWatch {
    read: Arc<MemberRequest>,
    registry: Arc<Registry>,
    target: Target,
    query: MemberQuery,
    updates: mpsc::Sender<(MemberId, MemberUpdate)>,
    memory: Charge,
    backoff: Backoff,
    /// Whether the merger may believe that the member is missing.
    may_be_missing: bool,
    failing_streams: Option<FailingStreams>,
    /// The member has just been listed for this watch, and has not been watched yet.
    is_after_list: bool,
}

#[derive(Clone, Copy)]
struct FailingStreams {
    since: Instant,
    /// How long a stream with no event must last to count as working.
    probation: Duration,
}

/// How long to wait before the next attempt, besides the backoff.
type Delay = Option<Duration>;

impl MemberWatch {
    pub fn new(
        read: Arc<MemberRequest>,
        registry: Arc<Registry>,
        target: Target,
        query: MemberQuery,
        updates: mpsc::Sender<(MemberId, MemberUpdate)>,
    ) -> Self {
        let memory = read.memory.charge(cost::STREAM_BYTES);
        Self {
            read,
            registry,
            target,
            query,
            updates,
            memory,
            backoff: Backoff::new(MIN_BACKOFF, MAX_BACKOFF),
            may_be_missing: false,
            failing_streams: None,
            is_after_list: false,
        }
    }

    pub async fn run(mut self, mut state: WatchState, may_be_missing: bool) {
        self.may_be_missing = may_be_missing;
        self.is_after_list = !may_be_missing && matches!(state, WatchState::Connecting { .. });
        let mut expired = self.expired();
        let last_update = loop {
            let health = self.target.member.health_state.clone();
            self.adopt_rotated_credential();
            if !Arc::ptr_eq(&health, &self.target.member.health_state) {
                expired = self.expired();
            }

            let can_expire = state.version().is_some() && self.read.freshness.at.is_none();
            let next = tokio::select! {
                biased;
                () = &mut expired, if can_expire => ControlFlow::Break(MemberUpdate::Expired(MemberError::expired(
                    "its objects have changed with no event, as after a restore from a backup",
                ))),
                next = self.step(state) => next,
            };

            match next {
                ControlFlow::Continue(next) => state = next,
                ControlFlow::Break(update) => break update,
            }
        };
        self.send(last_update).await;
    }

    /// Completes when the cache has found that the client may hold wrong objects.
    fn expired(&self) -> BoxFuture<'static, ()> {
        self.target.member.health_state.recovery.expired(self.read.path.type_name()).boxed()
    }

    /// Returns the next state after any backoff, or the update with which the task ends.
    async fn step(&mut self, state: WatchState) -> ControlFlow<MemberUpdate, WatchState> {
        let health = self.target.member.health_state.clone();
        let health_changed = health.changed();
        let is_past = self.read.freshness.at.is_some();
        let (state, delay) = match state {
            WatchState::Unlisted => match Box::pin(self.list()).await {
                Ok(pager) => return ControlFlow::Break(MemberUpdate::Listed(pager)),
                Err(delay) => (WatchState::Unlisted, Some(delay)),
            },
            WatchState::Expired => (WatchState::Unlisted, Some(MIN_STREAM_TIME)),
            WatchState::Connecting { version } => match Box::pin(self.connect(&version)).await {
                Ok(events) => (WatchState::Streaming { version, events }, None),
                Err(cause) if cause.is_transient() => {
                    (WatchState::Connecting { version }, Some(self.report_missing(cause).await))
                }
                Err(cause) => return ControlFlow::Break(MemberUpdate::Expired(cause)),
            },
            WatchState::Streaming { version, events } if self.query.needs_list() => {
                match Box::pin(self.list_matching(&version)).await {
                    Ok(()) => (WatchState::Streaming { version, events }, None),
                    Err(cause) if cause.is_transient() => {
                        (WatchState::Connecting { version }, Some(self.report_missing(cause).await))
                    }
                    Err(cause) => return ControlFlow::Break(MemberUpdate::Expired(cause)),
                }
            }
            WatchState::Streaming { mut version, events } => {
                // A member whose etcd is down keeps its streams open. A viewer must not take their silence for health.
                let needs_ready_member =
                    self.read.is_viewers_list && self.read.freshness.last_known.is_none() && !is_past;
                let ending = tokio::select! {
                    ending = self.stream(events, &mut version) => ending,
                    cause = Box::pin(health.wait_until_unready()), if needs_ready_member => {
                        Ok(Some(self.report_missing(cause).await))
                    }
                };
                match ending {
                    Ok(delay) => (WatchState::Connecting { version }, delay),
                    Err(cause) => return ControlFlow::Break(MemberUpdate::Expired(cause)),
                }
            }
        };

        if let Some(delay) = delay {
            // A change of health ends the backoff, but not a delay that the member asked for.
            let backoff = timeout(self.backoff.next_delay(), health_changed).map(drop);
            Box::pin(futures::future::join(sleep(delay), backoff)).await;
        }
        ControlFlow::Continue(state)
    }

    fn reconnect(&self) -> Reconnect<'_> {
        Reconnect { target: &self.target, query: &self.query, is_missing: self.may_be_missing }
    }

    /// The merger deals with any other change to the member's record.
    fn adopt_rotated_credential(&mut self) {
        let known = &self.target.member;
        let current = self.registry.snapshot().member(known.name()).cloned();
        if let Some(member) =
            current.filter(|member| member.id == known.id && member.record.access == known.record.access)
        {
            self.target.member = member;
        }
    }

    /// The error is the delay before the next attempt.
    async fn list(&mut self) -> Result<Box<Pager>, Duration> {
        let health = self.target.member.health();
        let path = &self.read.path;
        if !health.is_probed() || (health.ready && !self.read.is_served_by(&self.target.member)) {
            // A member that has the type under another version, or as an orphan, stays as it is.
            let lacks_type = health.catalog.as_ref().is_some_and(|catalog| {
                catalog.preferred(&path.group, &path.resource).is_none()
                    && !catalog.orphans.contains(&self.read.api_version)
            });
            if lacks_type && std::mem::take(&mut self.may_be_missing) {
                self.send(MemberUpdate::NotServed).await;
            }
            self.backoff = Backoff::new(MAX_BACKOFF, MAX_BACKOFF);
            return Err(Duration::ZERO);
        }

        self.reconnect().before_list().await;
        let first_page = PagerQueue::first_page(0, 1, None);
        match Pager::open(self.read.clone(), self.target.clone(), PageStart::default(), first_page).await {
            Ok(pager) => Ok(Box::new(pager)),
            Err(error) => Err(self.report_missing(error).await),
        }
    }

    /// Learns which objects matched the filter at `version`, which are those that the client holds.
    async fn list_matching(&mut self, version: &str) -> Result<(), MemberError> {
        let _permit = self.read.filter_lists.acquire().await;
        let start = PageStart { version: version.to_owned(), ..PageStart::default() };
        let mut pager =
            Pager::open(self.read.clone(), self.target.clone(), start, PagerQueue::first_page(0, 1, None)).await?;
        pager.query.set_resuming(true);
        let mut queue = PagerQueue::new(vec![pager], None, 0);
        queue.seek(&mut |_| Ok(false)).await?;
        queue.finish_member().into_iter().for_each(|pager| self.query = pager.query);
        self.query.set_resuming(false);
        Ok(())
    }

    async fn connect(&mut self, version: &str) -> Result<WatchStream, MemberError> {
        if !std::mem::take(&mut self.is_after_list) {
            self.reconnect().before_watch(version).await?;
        }
        let member = &self.target.member;
        let error = match self.query.watch(member, version).await {
            Ok(events) => return Ok(events),
            Err(error) => error,
        };

        Err(match classify(&self.read, member, error).await {
            MemberFailure::Missing(cause) => cause,
            MemberFailure::NotServed | MemberFailure::NoSuchObject => {
                MemberError::expired("it no longer serves the type")
            }
        })
    }

    /// Forwards events until the stream ends, and keeps `version` at the last one.
    async fn stream(&mut self, mut events: WatchStream, version: &mut String) -> Result<Delay, MemberError> {
        let started = Instant::now();
        let mut has_progressed = false;
        let ending = loop {
            let is_on_probation = self.may_be_missing || self.failing_streams.is_some();
            let probation = self.failing_streams.map_or(MIN_STREAM_TIME, |failing| failing.probation);
            let probation_left = is_on_probation.then(|| probation.saturating_sub(started.elapsed()));
            let next = match probation_left.into_iter().chain(self.query.time_until_event()).min() {
                None => events.next().await,
                Some(wait) => match Box::pin(timeout(wait, events.next())).await {
                    Ok(next) => next,
                    Err(_) if probation_left == Some(wait) => {
                        self.report_present().await;
                        continue;
                    }
                    Err(_) => Some(Ok(self.query.take_event_of_time(version))),
                },
            };

            match next {
                Some(Ok(event)) => {
                    if event.version != *version {
                        has_progressed = true;
                        version.clone_from(&event.version);
                        self.report_present().await;
                    }
                    match self.query.changes_events() {
                        true => Box::pin(self.send_filtered(event)).await?,
                        false => self.send(MemberUpdate::Event(event)).await,
                    }
                }
                Some(Err(error)) => break Some(error),
                None => break None,
            }
        };

        drop(events);
        let lasted = started.elapsed();
        let cause = match ending {
            Some(WatchError::Permanent(error)) => return Err(error),
            Some(WatchError::Transient(error)) => error,
            _ if lasted >= MIN_STREAM_TIME => {
                self.report_present().await;
                self.backoff = Backoff::new(MIN_BACKOFF, MAX_BACKOFF);
                return Ok(None);
            }
            _ if has_progressed => return Ok(Some(Duration::ZERO)),
            Some(WatchError::Disconnected(error)) => error,
            None => MemberError::bad_response("it ends each watch at once, with no event"),
        };
        Ok(Some(Box::pin(self.stream_failed(cause, started, has_progressed)).await))
    }

    async fn send_filtered(&mut self, event: WatchEvent) -> Result<(), MemberError> {
        // Its labels may have changed, and a query can read them.
        let member = self.registry.snapshot().member(self.target.member.name()).unwrap_or(&self.target.member).clone();
        for event in self.query.filter_event(event, &member).await? {
            self.send(MemberUpdate::Event(event)).await;
        }
        Ok(())
    }

    /// Returns the delay before the next attempt.
    async fn stream_failed(&mut self, cause: MemberError, started: Instant, has_progressed: bool) -> Duration {
        tracing::debug!(cause = cause.message, "the watch failed");
        let health = self.target.member.health_state.clone();
        health.watch_failures.fetch_add(1, Ordering::Relaxed);
        let since = self.failing_streams.map_or_else(Instant::now, |failing| failing.since);
        let probation = (started.elapsed() * 2).clamp(MIN_STREAM_TIME, MAX_PROBATION);
        self.failing_streams = Some(FailingStreams { since, probation });
        if has_progressed {
            self.backoff = Backoff::new(MIN_BACKOFF, MAX_BACKOFF);
        }

        let delay = cause.retry_after.unwrap_or_default();
        if since.elapsed() + delay >= self.read.timeout {
            health.report_failing_watches(&self.read.path.type_name(), &cause);
            self.report_missing(cause).await;
        }
        delay
    }

    /// Returns the delay before the next attempt.
    async fn report_missing(&mut self, cause: MemberError) -> Duration {
        let delay = match cause.kind {
            MemberErrorKind::Forbidden => BACKOFF_WHEN_FORBIDDEN,
            _ => cause.retry_after.unwrap_or_default(),
        };
        self.may_be_missing = true;
        self.send(MemberUpdate::Missing(cause)).await;
        delay
    }

    async fn report_present(&mut self) {
        self.failing_streams = None;
        if std::mem::take(&mut self.may_be_missing) {
            self.send(MemberUpdate::Present).await;
        }
    }

    /// Waits while the client is slow, which in turn makes the member wait once it has filled its window.
    async fn send(&mut self, update: MemberUpdate) {
        let Err(TrySendError::Full(message)) = self.updates.try_send((self.target.member.id, update)) else { return };
        let held = if let MemberUpdate::Event(event) = &message.1 { event.items.iter().map(Vec::len).sum() } else { 0 };
        self.memory.resize(cost::STREAM_BYTES + cost::WATCH_WINDOW_BYTES + held);
        let _ = Box::pin(self.updates.send(message)).await;
        self.memory.resize(cost::STREAM_BYTES);
    }
}
