//! One member's record: who may read it, and which moments it covers.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::time::{sleep, timeout};

use super::clock::{Micros, timestamp};
use super::context::Context;
use super::recording::Recording;
use super::store::{Span, Stream, TypeDescription};
use crate::api::path::{ResourcePath, api_version};
use crate::api::request_info::attributes;
use crate::api::time::{rfc3339, rfc3339_rounded_up};
use crate::cache::ServedType;
use crate::members::cache::CacheState;
use crate::members::client::MemberClient;
use crate::members::reader::ReadRequest;
use crate::members::{MemberError, MemberErrorKind};

/// For a moment that has passed and is not yet stored.
const MAX_WAIT_FOR_RECORDER: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
pub const NOT_RECORDING: &str = "kubefan was not recording";
/// Begins the cause of a gap that is an outage of the member.
pub const NOT_READY: &str = "it was not ready";

pub struct MemberHistory {
    pub context: Arc<Context>,
    /// The member's id in the store. Another cluster under the same name has another.
    pub id: String,
    pub client: ArcSwap<MemberClient>,
    pub recordings: Vec<Arc<Recording>>,
}

impl MemberHistory {
    /// `None` if the member is not known to serve the type, or if the type is not recorded.
    pub fn recording_of(&self, path: &ResourcePath) -> Option<&Arc<Recording>> {
        let catalog = self.client.load().health.current().catalog.clone()?;
        self.recordings.iter().find(|recording| {
            let served = ServedType::resolve(&recording.cached.type_name, &catalog, "");
            served.is_some_and(|served| served.path.is(&path.group, &path.resource))
        })
    }

    /// The present rights decide. `live` is the client through which the caller would read the member itself.
    pub async fn authorize(
        &self,
        live: &MemberClient,
        read: &ReadRequest,
        verb: &str,
        name: Option<&str>,
    ) -> Result<(), MemberError> {
        let health = live.health.probed(read.timeout).await;
        if health.is_credential_rejected() {
            return Err(MemberError::unavailable(&health.message));
        }
        let status = self.recording_of(&read.path).map(|recording| recording.cached.status());
        if let Some(status) = status.filter(|status| status.state == CacheState::Forbidden) {
            return Err(MemberError::unavailable(status.message));
        }
        if !live.access.impersonates() {
            return Ok(());
        }

        let access = attributes(verb, &read.path, name).into();
        let review = Box::pin(live.allows(&read.user, &access, read.timeout)).await;
        if review.map_err(|error| error.context("it cannot say whether you may read its past"))? {
            return Ok(());
        }
        let place = read.path.namespace.as_ref().map_or("at the cluster scope".to_owned(), |it| format!("in {it}"));
        Err(MemberError::forbidden(format!("its RBAC does not let you {verb} {} {place}", read.path.type_name())))
    }

    /// Waits briefly if the moment is so recent that only the cache knows it.
    pub async fn wait_for(&self, path: &ResourcePath, time: Micros) {
        let Some(recording) = self.recording_of(path) else { return };
        let health = self.client.load().health.clone();
        let is_pending = || {
            let progress = recording.progress.borrow();
            let is_expected = matches!(
                recording.cached.status().state,
                CacheState::Current | CacheState::Loading | CacheState::LastKnown
            );
            progress.until < time && progress.problem.is_none() && is_expected && health.current().ready
        };
        if !is_pending() {
            return;
        }

        let wait = async {
            // Until its cache is current, a recorder does not know how far the record reaches.
            let stream = self.context.database.stream(&self.id, &path.type_name()).await;
            if stream.is_err() || stream.is_ok_and(|it| it.is_some_and(|it| it.start.is_some() && it.head >= time)) {
                return;
            }

            // A quiet watch shows nothing, so the member must be seen to be there.
            if self.context.clock.time_of(health.last_ready()) < time {
                health.request_probe();
            }
            recording.wanted.fetch_max(time, Ordering::Relaxed);
            recording.flush().await;
            while is_pending() {
                sleep(POLL_INTERVAL).await;
                recording.flush().await;
            }
        };
        let _ = timeout(MAX_WAIT_FOR_RECORDER, wait).await;
    }

    /// Waits briefly until the changes that were received up to this time are stored.
    pub async fn flush(&self, path: &ResourcePath, time: Micros) {
        let Some(recording) = self.recording_of(path).filter(|it| it.progress.borrow().until < time) else { return };
        match recording.is_following(self.context.clock.read()) {
            true => _ = timeout(MAX_WAIT_FOR_RECORDER, recording.flush()).await,
            false => self.wait_for(path, time).await,
        }
    }

    /// Fails unless the stream has a span.
    pub async fn stream(&self, path: &ResourcePath) -> Result<(Stream, Micros), MemberError> {
        let catalog = self.client.load().health.current().catalog.clone();
        let is_served = catalog.map(|catalog| catalog.preferred(&path.group, &path.resource).is_some());
        if is_served == Some(true) && self.recording_of(path).is_none() {
            return Err(MemberError::unavailable(format!("{} are not recorded", path.type_name())));
        }

        // A type that the member no longer serves still has its past.
        let stream = self.context.database.stream(&self.id, &path.type_name()).await?;
        if let Some(started) = stream.and_then(|stream| Some((stream.clone(), stream.start?))) {
            return Ok(started);
        }
        if is_served == Some(false) {
            return Err(MemberError::new(MemberErrorKind::NotFound, "it does not serve the type"));
        }
        Err(MemberError::unavailable(format!("it has no record of {} yet: {}", path.type_name(), self.obstacle(path))))
    }

    /// Fails unless the moment is within a span.
    pub async fn stream_at(&self, path: &ResourcePath, time: Micros) -> Result<(Stream, TypeDescription), MemberError> {
        let (stream, start) = self.stream(path).await?;
        let found = self.context.database.span_at(stream.id, time).await?.filter(|_| time >= start);
        let Some((span, description)) = found else { return Err(before_start(start)) };
        if time > span.until {
            let spans = self.context.database.spans_from(stream.id, time).await?;
            let next = spans.get(1).map(|next| next.since);
            let end = next.map_or("on".to_owned(), |next| format!("to {}", rfc3339_rounded_up(timestamp(next))));
            let cause = self.cause_of_gap(path, &span, next.is_none());
            let from = rfc3339(timestamp(span.until));
            return Err(MemberError::unavailable(format!("its record has a gap from {from} {end}: {cause}")));
        }

        if description.version != path.version {
            let recorded = api_version(&path.group, &description.version);
            let message = format!("its {} are recorded as {recorded}, not as {}", path.type_name(), path.api_version());
            return Err(MemberError::new(MemberErrorKind::Incompatible, message));
        }
        if !description.is_namespaced && path.namespace.is_some() {
            let message = format!("its {} are recorded as cluster-scoped", path.type_name());
            return Err(MemberError::new(MemberErrorKind::Incompatible, message));
        }
        Ok((stream, description))
    }

    /// To be called after versions have been read, since retention may have deleted some of them meanwhile.
    pub async fn check_is_kept(&self, path: &ResourcePath, read: &Stream, time: Micros) -> Result<(), MemberError> {
        let (stream, start) = self.stream(path).await?;
        if stream.id == read.id && start <= time { Ok(()) } else { Err(before_start(start)) }
    }

    /// Of the gap after this span.
    pub fn cause_of_gap(&self, path: &ResourcePath, span: &Span, is_open: bool) -> String {
        match span.cause.as_str() {
            "" if is_open => self.obstacle(path),
            "" => NOT_RECORDING.to_owned(),
            cause => cause.to_owned(),
        }
    }

    /// Why nothing is being recorded now.
    fn obstacle(&self, path: &ResourcePath) -> String {
        let health = self.client.load().health.current();
        let Some(recording) = self.recording_of(path).filter(|_| health.ready) else {
            return match health.ready {
                true => "it does not serve the type".to_owned(),
                false => format!("{NOT_READY}: {}", health.message),
            };
        };
        let problem = recording.progress.borrow().problem.as_ref().map(ToString::to_string);
        match recording.cached.status() {
            status if status.state != CacheState::Current => status.message,
            _ => problem.unwrap_or_else(|| "the recorder has not caught up".to_owned()),
        }
    }
}

fn before_start(start: Micros) -> MemberError {
    MemberError::unavailable(format!("its record begins at {}", rfc3339_rounded_up(timestamp(start))))
}
