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

use super::clock::{Micros, Reading, SECOND, micros, timestamp};
use super::differences::differences;
use super::entry::{Former, Transition};
use super::member::{MemberHistory, NOT_READY, NOT_RECORDING};
use super::recording::Recording;
use super::store::{SpanUpdate, StoreError, Stream, TypeDescription};
use super::stream_writer::StreamWriter;
use crate::api::time::rfc3339;
use crate::cache::{Change, Cursor, Recent};

/// How many times as long a round is while the store fails, or while another replica writes.
const IDLE_FACTOR: u32 = 4;
/// Replicas' clocks may differ by this much.
const MAX_CLOCK_SKEW: Micros = 15 * SECOND;
/// Less than this is an error of rounding between the clocks.
const MIN_STEP: Micros = 100;
const CHANGES_PER_TRANSACTION: usize = 2000;
const CLOCK_STEPPED: &str = "kubefan's clock was set, or its machine slept";
const FELL_BEHIND: &str = "the recorder fell behind";

pub struct Recorder {
    member: Arc<MemberHistory>,
    recording: Arc<Recording>,
    position: Option<Position>,
    last_reading: Reading,
    /// No span crosses this instant.
    clock_stepped_at: Option<Instant>,
    /// A clock that has stepped back repeats the times before this one, so no span may begin at them.
    first_unused_time: Micros,
    /// For the next gap, if its span has none.
    cause: Option<String>,
}

/// Where the recorder stands, for as long as nobody else writes.
struct Position {
    writer: StreamWriter,
    /// After the last change that is stored.
    cursor: Cursor,
    /// The changes up to this version were stored by another replica.
    stored_by_others: u64,
    /// As `continuous_since` was when the span began or was taken over.
    continuous_since: Instant,
    /// The cause that the span has.
    cause: String,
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
    fn recent(&mut self, max_changes: usize) -> Option<(Recent, Reading)> {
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
    fn continuous_since(&self, recent: &Recent) -> Instant {
        self.clock_stepped_at.map_or(recent.current_since, |stepped_at| stepped_at.max(recent.current_since))
    }

    fn continues_span(&self, recent: &Recent) -> bool {
        let since = self.continuous_since(recent);
        recent.changes.is_some() && self.position.as_ref().is_some_and(|it| it.continuous_since == since)
    }

    fn needs_span(&mut self) -> bool {
        self.recent(0).is_some_and(|(recent, _)| recent.interrupted_at.is_none() && !self.continues_span(&recent))
    }

    /// One transaction that extends or ends the span. Returns whether more changes are waiting.
    async fn append(&mut self) -> Result<bool, StoreError> {
        let continued = self.recent(CHANGES_PER_TRANSACTION).filter(|(recent, _)| self.continues_span(recent));
        let cause = self.cause_of_end();
        let Some(position) = &mut self.position else { return Ok(false) };
        let head = position.writer.head;
        let Some((recent, reading)) = continued else {
            if !cause.is_empty() && cause != position.cause {
                let span = SpanUpdate::Extend { cause: cause.clone() };
                position.cause = cause;
                let is_written = position.writer.write_span(&self.member.context, head, span).await?;
                self.position.take_if(|_| !is_written);
            }
            return Ok(false);
        };

        let mut changes = recent.changes.unwrap_or_default();
        let received = changes.len();
        changes.retain(|change| recent.interrupted_at.is_none_or(|interrupted_at| change.at <= interrupted_at));
        let has_more = recent.has_more && changes.len() == received;
        let confirmed = self.member.context.clock.time_of(recent.latest.last_seen);
        let is_wanted = self.recording.wanted.load(Relaxed) > head || recent.interrupted_at.is_some();
        let is_due = confirmed - head >= if is_wanted { MIN_STEP } else { micros(self.member.context.pace.heartbeat) };
        if changes.is_empty() && !is_due && cause == position.cause {
            return Ok(false);
        }

        let mut cursor = position.cursor.clone();
        cursor.advance(changes.len());
        let is_complete = changes.len() == received && !has_more;
        let last_version = changes.last().map_or(position.writer.version, |change| change.version);
        let version = if is_complete { recent.latest.version } else { last_version };
        changes.retain(|change| change.version > position.stored_by_others);
        let transitions = changes.into_iter().map(|change| transition(change, Some(reading))).collect();

        // With an error, the head tells how much was stored, and the next round finds out.
        position.writer.objects = recent.latest.objects.count;
        let until = if has_more { head } else { confirmed };
        let version = version.max(position.stored_by_others);
        let writing =
            position.writer.extend(&self.member.context, &recent.latest.info, transitions, until, version, &cause);
        match writing.await {
            Ok(true) => {}
            Ok(false) => self.position = None,
            Err(error) => {
                self.position.take_if(|position| position.writer.head != head);
                return Err(error);
            }
        }

        let Some(position) = &mut self.position else { return Ok(false) };
        position.cursor = cursor;
        position.cause = cause;
        self.cause = None;
        self.recording.progress.send_modify(|progress| progress.until = position.writer.head);
        Ok(has_more)
    }

    /// Empty while the cache is current. Once there is one, only the member's own failure replaces it.
    fn cause_of_end(&self) -> String {
        let written = self.position.as_ref().map_or("", |position| &position.cause);
        let health = self.member.client.load().health.current();
        match () {
            () if !health.ready => format!("{NOT_READY}: {}", health.message),
            () if self.recording.is_current() || !written.is_empty() => written.to_owned(),
            () => format!("it was not being watched: {}", self.recording.cached.status().message),
        }
    }

    /// Takes over the last span or begins a new one, unless another replica is at work.
    async fn resume(&mut self) -> Result<(), StoreError> {
        let context = self.member.context.clone();
        let _turn = context.resyncs.acquire().await;
        let Some((recent, _)) = self.recent(0) else { return Ok(()) };
        let resource = recent.latest.info.served.path.type_name();
        let Some(stream) = self.find_or_create_stream(&resource, &recent).await? else { return Ok(()) };
        let last = context.database.span_at(stream.id, Micros::MAX).await?;
        if let Some((span, _)) = &last {
            self.recording.progress.send_modify(|progress| progress.until = span.until);
        }

        self.position.take_if(|position| (position.writer.stream, position.writer.head) != (stream.id, stream.head));
        let current = self
            .recent(usize::MAX)
            .filter(|(it, _)| it.interrupted_at.is_none() && it.latest.info == recent.latest.info);
        let Some((recent, reading)) = current else { return Ok(()) };
        let last_used_time = stream.head.max(self.first_unused_time);
        if last_used_time > reading.wall + MAX_CLOCK_SKEW {
            return Err(StoreError::ClockBehind(rfc3339(timestamp(last_used_time))));
        }

        if self.position.is_none() {
            let is_shared = context.database.is_shared();
            let has_ended = last.as_ref().is_some_and(|(span, _)| !span.cause.is_empty());
            let is_busy = last.is_some() && !has_ended && reading.wall - stream.head < micros(context.pace.silence);
            let description = TypeDescription::of(&recent.latest.info);
            let can_take_over = reading.time_of(self.continuous_since(&recent)) <= stream.head
                && last.is_some_and(|(span, recorded)| span.until == stream.head && recorded == description);
            let is_wanted = self.recording.wanted.load(Relaxed) > stream.head;
            let has_taken_over = can_take_over && (is_wanted || !is_busy) && self.take_over(&stream, &recent).await?;
            if has_taken_over || is_busy && (can_take_over || is_shared) {
                self.cause = None;
                return Ok(());
            }
        }
        self.begin_span(&stream, recent, reading).await
    }

    async fn find_or_create_stream(&self, resource: &str, recent: &Recent) -> Result<Option<Stream>, StoreError> {
        let MemberHistory { context, id, .. } = &*self.member;
        if let Some(stream) = context.database.stream(id, resource).await? {
            return Ok(Some(stream));
        }
        // Each of its objects takes a microsecond before the first span.
        let head = context.clock.time_of(recent.latest.last_seen) - recent.latest.objects.count as Micros - MIN_STEP;
        context.database.writer().await.create_stream(id, resource, head).await?;
        context.database.stream(id, resource).await
    }

    /// Returns false if the cache does not have the changes that follow the head.
    async fn take_over(&mut self, stream: &Stream, recent: &Recent) -> Result<bool, StoreError> {
        let cached = &self.recording.cached;
        let Some((cursor, version)) = cached.earliest_cursor_after(stream.version) else { return Ok(false) };
        if version > stream.version {
            // The cache was loaded at a later version. With no difference, the type did not change between the two.
            let Some(found) = cached.snapshot(&recent.latest.info.served.path, Some(version)) else { return Ok(false) };
            if !differences(&self.member.context, stream, &found.snapshot).await?.is_empty() {
                return Ok(false);
            }
        }

        self.position = Some(Position {
            writer: StreamWriter::at_head_of(stream),
            cursor,
            stored_by_others: stream.version,
            continuous_since: self.continuous_since(recent),
            cause: String::new(),
        });
        Ok(true)
    }

    async fn begin_span(&mut self, stream: &Stream, recent: Recent, reading: Reading) -> Result<(), StoreError> {
        let context = self.member.context.clone();
        let continuous_since = self.continuous_since(&recent);
        let since = context.clock.time_of(recent.latest.last_seen);
        let is_seen_since_step = self.clock_stepped_at.is_none_or(|stepped_at| reading.time_of(stepped_at) <= since);
        if since <= stream.head.max(self.first_unused_time) || !is_seen_since_step {
            return Ok(());
        }

        let former = self.position.take();
        let has_fallen_behind = former.as_ref().is_some_and(|it| it.continuous_since == continuous_since);
        let cause = self.cause.as_deref().unwrap_or(if has_fallen_behind { FELL_BEHIND } else { NOT_RECORDING });
        let Recent { latest, changes, end, .. } = recent;
        let mut writer = StreamWriter { objects: latest.objects.count, ..StreamWriter::at_head_of(stream) };
        let is_stored = match changes.zip(former) {
            // The watch has brought each change of the gap, which says more than the difference at its end.
            Some((mut changes, former)) => {
                changes.retain(|change| change.version > former.stored_by_others);
                let transitions = changes.into_iter().map(|change| transition(change, None)).collect();
                writer.write_in_gap(&context, &latest.info, transitions).await?
            }
            None => writer.write_differences(&context, stream, &latest).await?,
        };

        writer.version = latest.version;
        let span = SpanUpdate::Begin { description: TypeDescription::of(&latest.info), cause: cause.to_owned() };
        if is_stored && writer.write_span(&context, since, span).await? {
            context.gaps.fetch_add(stream.start.is_some().into(), Relaxed);
            self.recording.progress.send_modify(|progress| progress.until = writer.head);
            self.position =
                Some(Position { writer, cursor: end, stored_by_others: 0, continuous_since, cause: String::new() });
            self.cause = None;
        }
        Ok(())
    }
}

/// With no reading of the clocks, its time is unknown.
fn transition(change: Change, reading: Option<Reading>) -> Transition {
    Transition {
        key: change.key().to_vec(),
        time: reading.map(|reading| reading.time_of(change.at)),
        version: change.version,
        before: change.before.map(Former::Cached),
        after: change.after,
    }
}
