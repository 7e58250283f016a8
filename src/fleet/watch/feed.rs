//! One member's part in a watch, which outlives its connections.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::event::{Break, Event, Events};
use crate::api::status::Status;
use crate::client::RequestClass;
use crate::fleet::pager::{Pager, Start};
use crate::fleet::read::{Failure, Read};
use crate::fleet::route::Target;
use crate::fleet::sequence::Sequence;
use crate::members::{MemberId, Registry};

/// A member checks a caller's rights only when a watch begins, so it is made to begin again this often.
const IMPERSONATED_SECONDS: &str = "45";
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const PAUSE_WHEN_FORBIDDEN: Duration = Duration::from_secs(30);

pub enum News {
    Event(Event),
    /// A member that had no version yet has answered a list. Its feed has ended.
    Arrived(Box<Pager>),
    /// It cannot be reached just now.
    Down(Status),
    /// Its changes can no longer be had, so the client must list again.
    Lost(Status),
}

pub enum State {
    /// The member has no version in the watch yet.
    Absent,
    Connecting {
        version: String,
    },
    Streaming {
        version: String,
        events: Box<Events>,
    },
}

pub struct Feed {
    pub read: Arc<Read>,
    pub registry: Arc<Registry>,
    pub target: Target,
    pub news: mpsc::Sender<(MemberId, News)>,
}

pub async fn connect(read: &Read, target: &Target, version: &str) -> Result<Events, Status> {
    let query =
        target.selectors.clone().with("watch", true).with("allowWatchBookmarks", true).with("resourceVersion", version);
    let query = query
        .with("timeoutSeconds", if target.member.record.access.impersonates() { IMPERSONATED_SECONDS } else { "" });
    let reader = read
        .fetch(&target.member, query, &read.form.media_type(false), RequestClass::LongRunning, read.patience)
        .await?;
    Ok(Events::new(reader, read.form.is_table()))
}

impl Feed {
    pub async fn run(mut self, mut state: State) {
        let mut pause = FIRST_PAUSE;
        loop {
            self.follow_record();
            let link = self.target.member.link.clone();
            let changed = link.changed();
            let started = Instant::now();
            let (next, wait) = match state {
                State::Absent => match Box::pin(self.arrive()).await {
                    Some(wait) => (State::Absent, wait.max(pause)),
                    None => return,
                },
                State::Connecting { version } => match Box::pin(self.reconnect(&version)).await {
                    Ok(Some(events)) => (State::Streaming { version, events: Box::new(events) }, Duration::ZERO),
                    Ok(None) => (State::Connecting { version }, pause),
                    Err(lost) => return self.tell(News::Lost(lost)).await,
                },
                State::Streaming { mut version, events } => match self.relay(events, &mut version).await {
                    Err(lost) => return self.tell(News::Lost(lost)).await,
                    Ok(()) if started.elapsed() < LONGEST_PAUSE => (State::Connecting { version }, pause),
                    Ok(()) => {
                        pause = FIRST_PAUSE;
                        (State::Connecting { version }, Duration::ZERO)
                    }
                },
            };
            state = next;
            if !wait.is_zero() {
                pause = (pause * 2).min(LONGEST_PAUSE);
                let _ = timeout(wait, changed).await;
            }
        }
    }

    /// Takes up a rotated credential. Any other change to the record is the merger's to judge.
    fn follow_record(&mut self) {
        let known = &self.target.member;
        let current = self.registry.snapshot().member(known.name()).cloned();
        if let Some(member) =
            current.filter(|member| member.id == known.id && member.record.access == known.record.access)
        {
            self.target.member = member;
        }
    }

    /// Returns how long to wait at least before the next attempt, or `None` after a success.
    async fn arrive(&self) -> Option<Duration> {
        let health = self.target.member.health();
        if !health.is_probed() || (health.ready && !self.read.is_served_by(&self.target.member)) {
            return Some(LONGEST_PAUSE);
        }
        match Pager::open(self.read.clone(), self.target.clone(), Start::default(), Sequence::opening(0, 1, None)).await
        {
            Ok(pager) => self.tell(News::Arrived(Box::new(pager))).await,
            Err(status) => {
                let wait = if status.code == StatusCode::FORBIDDEN { PAUSE_WHEN_FORBIDDEN } else { Duration::ZERO };
                self.tell(News::Down(status)).await;
                return Some(wait);
            }
        }
        None
    }

    async fn reconnect(&self, version: &str) -> Result<Option<Events>, Status> {
        let status = match connect(&self.read, &self.target, version).await {
            Ok(events) => return Ok(Some(events)),
            Err(status) => status,
        };
        match self.read.explain(&self.target.member, status).await {
            Failure::Missing(cause) if cause.is_passing() => self.tell(News::Down(cause)).await,
            Failure::Missing(cause) => return Err(cause),
            Failure::NotServed | Failure::NoSuchObject => return Err(Status::expired("it no longer serves the type")),
        }
        Ok(None)
    }

    async fn relay(&self, mut events: Box<Events>, version: &mut String) -> Result<(), Status> {
        loop {
            match events.next().await {
                Ok(Some(event)) => {
                    version.clone_from(&event.version);
                    self.tell(News::Event(event)).await;
                }
                Ok(None) => return Ok(()),
                Err(Break::Lasting(status)) => return Err(status),
                Err(Break::Passing(status)) => {
                    tracing::debug!(cluster = self.target.member.name(), cause = status.message, "a watch broke");
                    return Ok(());
                }
            }
        }
    }

    /// Waits while the client is slow, which in turn makes the member wait.
    async fn tell(&self, news: News) {
        let _ = self.news.send((self.target.member.id, news)).await;
    }
}
