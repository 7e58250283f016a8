//! How a recorder that has no open span gets one: from another replica, or after a gap.

use std::sync::atomic::Ordering::Relaxed;

use super::clock::{MIN_STEP, Micros, Reading, SECOND, micros, timestamp};
use super::differences::differences;
use super::member::{MemberHistory, NOT_RECORDING};
use super::position::Position;
use super::recorder::Recorder;
use super::store::{Span, SpanUpdate, StoreError, Stream, TypeDescription};
use super::stream_writer::StreamWriter;
use super::transition::Transition;
use crate::api::time::rfc3339;
use crate::cache::Recent;

/// A record that reaches further into the future is reported.
const MAX_CLOCK_SKEW: Micros = 15 * SECOND;

impl Recorder {
    /// Takes over the last span or begins a new one, unless another replica is at work.
    pub(super) async fn resume(&mut self) -> Result<(), StoreError> {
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

        if self.position.is_none() && self.takes_over_or_stands_by(&stream, last, &recent, reading).await? {
            self.cause = None;
            return Ok(());
        }
        self.begin_span(&stream, recent, reading).await
    }

    /// For a stream that another process wrote last. Returns false if there is a gap to close.
    async fn takes_over_or_stands_by(
        &mut self,
        stream: &Stream,
        last: Option<(Span, TypeDescription)>,
        recent: &Recent,
        reading: Reading,
    ) -> Result<bool, StoreError> {
        let context = &self.member.context;
        let is_shared = context.database.is_shared();
        let Some((span, description)) = last else { return Ok(false) };
        let is_being_written = span.cause.is_empty() && reading.wall - stream.head < micros(context.pace.silence);
        let can_take_over = reading.time_of(self.continuous_since(recent)) <= stream.head
            && span.until == stream.head
            && description == TypeDescription::of(&recent.latest.info);

        let is_wanted = self.recording.wanted.load(Relaxed) > stream.head;
        if can_take_over && (is_wanted || !is_being_written) && self.take_over(stream, recent).await? {
            return Ok(true);
        }
        Ok(is_being_written && (can_take_over || is_shared))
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
        let cause = self.cause.as_deref().unwrap_or(match &former {
            None => NOT_RECORDING,
            Some(former) if former.continuous_since == continuous_since => "the recorder fell behind",
            Some(_) => "its watch was interrupted",
        });
        let Recent { latest, changes, end, .. } = recent;
        let mut writer = StreamWriter { objects: latest.objects.count, ..StreamWriter::at_head_of(stream) };
        let is_stored = match changes.zip(former) {
            // The watch has brought each change of the gap, which says more than the difference at its end.
            Some((mut changes, former)) => {
                changes.retain(|change| change.version > former.stored_by_others);
                let transitions = changes.into_iter().map(|change| Transition::of(change, None)).collect();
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
