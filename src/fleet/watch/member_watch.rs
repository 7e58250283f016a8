//! One member's part in a watch: a task that reconnects for as long as the client stays.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use crate::fleet::fan_out::{MemberFailure, classify};
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::members::reader::{WatchError, WatchEvent, WatchStream};
use crate::members::{MemberError, MemberErrorKind, MemberId, Registry};

const MIN_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(3);
const BACKOFF_WHEN_FORBIDDEN: Duration = Duration::from_secs(30);

/// What a member's watch tells the merger.
pub enum MemberUpdate {
    Event(WatchEvent),
    /// A member that had no version yet has answered a list. Its task has ended.
    Listed(Box<Pager>),
    /// The member cannot be read just now. Its task keeps trying.
    Unavailable(MemberError),
    /// The member's changes can no longer be had, so the client must list again. Its task has ended.
    Expired(MemberError),
}

pub enum WatchState {
    /// The member has no version in the watch yet.
    Unlisted,
    Connecting {
        version: String,
    },
    Streaming {
        version: String,
        events: WatchStream,
    },
}

pub struct MemberWatch {
    pub read: Arc<MemberRequest>,
    pub registry: Arc<Registry>,
    pub target: Target,
    pub updates: mpsc::Sender<(MemberId, MemberUpdate)>,
}

impl MemberWatch {
    pub async fn run(mut self, mut state: WatchState) {
        let mut backoff = MIN_BACKOFF;
        loop {
            self.adopt_rotated_credential();
            let health = self.target.member.health_state.clone();
            let health_changed = health.changed();
            let started = Instant::now();
            let (next, delay) = match state {
                WatchState::Unlisted => match Box::pin(self.list()).await {
                    Some(delay) => (WatchState::Unlisted, delay.max(backoff)),
                    None => return,
                },
                WatchState::Connecting { version } => match Box::pin(self.connect(&version)).await {
                    Ok(Some(events)) => (WatchState::Streaming { version, events }, Duration::ZERO),
                    Ok(None) => (WatchState::Connecting { version }, backoff),
                    Err(cause) => return self.send(MemberUpdate::Expired(cause)).await,
                },
                WatchState::Streaming { mut version, events } => match self.forward(events, &mut version).await {
                    Err(cause) => return self.send(MemberUpdate::Expired(cause)).await,
                    Ok(()) if started.elapsed() < MAX_BACKOFF => (WatchState::Connecting { version }, backoff),
                    Ok(()) => {
                        backoff = MIN_BACKOFF;
                        (WatchState::Connecting { version }, Duration::ZERO)
                    }
                },
            };
            state = next;
            if !delay.is_zero() {
                backoff = (backoff * 2).min(MAX_BACKOFF);
                let _ = timeout(delay, health_changed).await;
            }
        }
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

    /// Returns the least delay before the next attempt, or `None` after a success.
    async fn list(&self) -> Option<Duration> {
        let health = self.target.member.health();
        if !health.is_probed() || (health.ready && !self.read.is_served_by(&self.target.member)) {
            return Some(MAX_BACKOFF);
        }
        let first_page = PagerQueue::first_page(0, 1, None);
        match Pager::open(self.read.clone(), self.target.clone(), PageStart::default(), first_page).await {
            Ok(pager) => self.send(MemberUpdate::Listed(Box::new(pager))).await,
            Err(error) => {
                let delay =
                    if error.kind == MemberErrorKind::Forbidden { BACKOFF_WHEN_FORBIDDEN } else { Duration::ZERO };
                self.send(MemberUpdate::Unavailable(error)).await;
                return Some(delay);
            }
        }
        None
    }

    /// `None` after a transient failure.
    async fn connect(&self, version: &str) -> Result<Option<WatchStream>, MemberError> {
        let Target { member, selectors } = &self.target;
        let error = match member.reader.watch(&self.read, selectors, version).await {
            Ok(events) => return Ok(Some(events)),
            Err(error) => error,
        };
        match classify(&self.read, member, error).await {
            MemberFailure::Missing(cause) if cause.is_transient() => self.send(MemberUpdate::Unavailable(cause)).await,
            MemberFailure::Missing(cause) => return Err(cause),
            MemberFailure::NotServed | MemberFailure::NoSuchObject => {
                return Err(MemberError::expired("it no longer serves the type"));
            }
        }
        Ok(None)
    }

    /// Forwards events until the stream ends, and keeps `version` at the last one.
    async fn forward(&self, mut events: WatchStream, version: &mut String) -> Result<(), MemberError> {
        loop {
            match events.next().await {
                Some(Ok(event)) => {
                    version.clone_from(&event.version);
                    self.send(MemberUpdate::Event(event)).await;
                }
                None => return Ok(()),
                Some(Err(WatchError::Permanent(error))) => return Err(error),
                Some(Err(WatchError::Transient(error))) => {
                    tracing::debug!(cause = error.message, "the watch broke");
                    return Ok(());
                }
            }
        }
    }

    /// Waits while the client is slow, which in turn makes the member wait.
    async fn send(&self, update: MemberUpdate) {
        let _ = self.updates.send((self.target.member.id, update)).await;
    }
}
