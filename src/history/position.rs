//! Where a recorder stands in the cache and in its stream, for as long as nobody else writes there.

use tokio::time::Instant;

use super::clock::{Micros, Reading};
use super::context::Context;
use super::store::{SpanUpdate, StoreError};
use super::stream_writer::StreamWriter;
use super::transition::Transition;
use crate::cache::{Cursor, Recent};

pub struct Position {
    pub writer: StreamWriter,
    /// After the last change that is stored.
    pub cursor: Cursor,
    /// The changes up to this version were stored by another replica.
    pub stored_by_others: u64,
    /// As the recorder's `continuous_since` was when the span began or was taken over.
    pub continuous_since: Instant,
    /// The cause that the span has.
    pub cause: String,
}

#[derive(PartialEq)]
pub enum Written {
    Nothing,
    /// More changes are waiting.
    Part,
    All,
    /// Another writer has moved the head, so this position no longer holds.
    ByAnother,
}

impl Position {
    /// Stores the changes that came while the cache was current. With none, it writes only if the span would grow by
    /// `heartbeat`, or if the cause is new.
    pub async fn extend(
        &mut self,
        context: &Context,
        recent: Recent,
        reading: Reading,
        heartbeat: Micros,
        cause: String,
    ) -> Result<Written, StoreError> {
        let Recent { latest, interrupted_at, changes, has_more, .. } = recent;
        let mut changes = changes.unwrap_or_default();
        let received = changes.len();
        changes.retain(|change| interrupted_at.is_none_or(|interrupted_at| change.at <= interrupted_at));
        let last_seen = context.clock.time_of(latest.last_seen);
        if changes.is_empty() && last_seen - self.writer.head < heartbeat && cause == self.cause {
            return Ok(Written::Nothing);
        }

        let count = changes.len();
        let is_part = has_more && count == received;
        let until = if is_part { self.writer.head } else { last_seen };
        let version = match changes.last() {
            _ if count == received && !has_more => latest.version,
            Some(last) => last.version,
            None => self.writer.version,
        };
        changes.retain(|change| change.version > self.stored_by_others);
        let transitions = changes.into_iter().map(|change| Transition::of(change, Some(reading))).collect();

        self.writer.objects = latest.objects.count;
        let version = version.max(self.stored_by_others);
        if !self.writer.extend(context, &latest.info, transitions, until, version, &cause).await? {
            return Ok(Written::ByAnother);
        }
        self.cursor.advance(count);
        self.cause = cause;
        Ok(if is_part { Written::Part } else { Written::All })
    }

    /// Gives the span its cause, if that is new.
    pub async fn end(&mut self, context: &Context, cause: String) -> Result<Written, StoreError> {
        if cause.is_empty() || cause == self.cause {
            return Ok(Written::Nothing);
        }
        let span = SpanUpdate::Extend { cause: cause.clone() };
        if !self.writer.write_span(context, self.writer.head, span).await? {
            return Ok(Written::ByAnother);
        }
        self.cause = cause;
        Ok(Written::All)
    }
}
