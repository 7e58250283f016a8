//! Copies one type of one member from the cache into its stream.
//!
//! | The recorder | Each round |
//! | --- | --- |
//! | Wrote last, and the cache has been current since | Appends the new changes with their times, and extends the span |
//! | Wrote last, and the cache is not current | Ends the span, with the cause |
//! | Finds another replica writing | Stands by |
//! | Finds that replica silent, and was itself current all along | Goes on with its span, from the member's version at the head |
//! | Any other, once the cache is current | Stores what changed during the gap, and begins a span |
//!
//! The cache keeps its latest changes for a few minutes. So a database that fails for less than that costs no gap.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::{Instant, timeout};

use super::clock::{MIN_STEP, Micros, Reading, micros};
use super::member::{MemberHistory, NOT_READY};
use super::position::{Position, Written};
use super::recording::Recording;
use super::store::StoreError;
use crate::cache::Recent;

/// How many times as long a round is while the store fails, or while another replica writes.
const IDLE_FACTOR: u32 = 4;
const CHANGES_AT_ONCE: usize = 2000;
const CLOCK_STEPPED: &str = "kubefan's clock was set, or its machine slept";

pub struct Recorder {
    pub(super) member: Arc<MemberHistory>,
    pub(super) recording: Arc<Recording>,
    pub(super) position: Option<Position>,
    last_reading: Reading,
    /// No span crosses this instant.
    pub(super) clock_stepped_at: Option<Instant>,
    /// A clock that has stepped back repeats the times before this one, so no span may begin at them.
    pub(super) first_unused_time: Micros,
    /// For the next gap, if its span has none.
    pub(super) cause: Option<String>,
}

impl Recorder {
    pub fn new(member: Arc<MemberHistory>, recording: Arc<Recording>) -> Self {
        let last_reading = member.context.clock.read();
        Self {
            member,
            recording,
            position: None,
            last_reading,
            clock_stepped_at: None,
            first_unused_time: 0,
            cause: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            let round_began = Some(Instant::now());
            let problem = Box::pin(self.round()).await.err();
            if let Some(problem) = &problem {
                self.cause.get_or_insert_with(|| problem.to_string());
                if self.recording.progress.borrow().problem.is_none() {
                    tracing::warn!(cause = %problem, "not recorded");
                }
            }

            let is_standing_by = self.position.is_none() && self.recording.progress.borrow().until > 0;
            let pause =
                self.member.context.pace.round * if problem.is_some() || is_standing_by { IDLE_FACTOR } else { 1 };
            self.recording.progress.send_modify(|progress| {
                progress.round_began = round_began;
                progress.problem = problem;
            });
            let _ = timeout(pause, self.recording.wake.notified()).await;
        }
    }

    async fn round(&mut self) -> Result<(), StoreError> {
        self.recording.cached.seen_at(self.member.client.load().health.last_ready());
        while self.append().await? {}
        if self.needs_span() {
            self.resume().await?;
            while self.append().await? {}
        }
        Ok(())
    }

    /// The cache's state, with the clocks as they are just after it was taken.
    pub(super) fn recent(&mut self, max_changes: usize) -> Option<(Recent, Reading)> {
        let recent = self.recording.cached.recent(self.position.as_ref().map(|it| &it.cursor), max_changes);
        let reading = self.member.context.clock.read();
        let last = std::mem::replace(&mut self.last_reading, reading);
        if reading.has_stepped_since(last) {
            self.first_unused_time = last.wall + micros(reading.instant - last.instant);
            self.clock_stepped_at = Some(reading.instant);
            self.cause = Some(CLOCK_STEPPED.to_owned());
        }
        Some((recent?, reading))
    }

    /// From then on no change was missed, and the times of all are known.
    pub(super) fn continuous_since(&self, recent: &Recent) -> Instant {
        self.clock_stepped_at.map_or(recent.current_since, |stepped_at| stepped_at.max(recent.current_since))
    }

    fn continues_span(&self, recent: &Recent) -> bool {
        let since = self.continuous_since(recent);
        recent.changes.is_some() && self.position.as_ref().is_some_and(|it| it.continuous_since == since)
    }

    fn needs_span(&mut self) -> bool {
        self.recent(0).is_some_and(|(recent, _)| recent.interrupted_at.is_none() && !self.continues_span(&recent))
    }

    /// Extends or ends the span. Returns whether more changes are waiting.
    async fn append(&mut self) -> Result<bool, StoreError> {
        let continued = self.recent(CHANGES_AT_ONCE).filter(|(recent, _)| self.continues_span(recent));
        let is_current = continued.as_ref().is_some_and(|(recent, _)| recent.interrupted_at.is_none());
        let cause = if is_current { String::new() } else { self.cause_of_end() };
        let Some(position) = &mut self.position else { return Ok(false) };
        let context = &self.member.context;
        let head = position.writer.head;

        let outcome = match continued {
            Some((recent, reading)) => {
                let is_wanted = self.recording.wanted.load(Relaxed) > head || !is_current;
                let heartbeat = if is_wanted { MIN_STEP } else { micros(context.pace.heartbeat) };
                position.extend(context, recent, reading, heartbeat, cause).await
            }
            None => position.end(context, cause).await,
        };

        let until = position.writer.head;
        match outcome {
            Ok(Written::Nothing) => Ok(false),
            Ok(Written::Part | Written::All) => {
                self.cause = self.cause.take().filter(|_| !is_current);
                self.recording.progress.send_modify(|progress| progress.until = until);
                Ok(outcome == Ok(Written::Part))
            }
            Ok(Written::ByAnother) => {
                self.position = None;
                Ok(false)
            }
            Err(error) => {
                // If only some of the changes were stored, the cursor is behind the head.
                self.position.take_if(|_| until != head);
                Err(error)
            }
        }
    }

    /// Once the span has a cause, only the member's own failure replaces it.
    fn cause_of_end(&self) -> String {
        let written = self.position.as_ref().map_or("", |position| &position.cause);
        let health = self.member.client.load().health.current();
        match () {
            () if !health.ready => format!("{NOT_READY}: {}", health.message),
            () if self.recording.is_current() || !written.is_empty() => written.to_owned(),
            () => format!("it was not being watched: {}", self.recording.cached.status().message),
        }
    }
}
