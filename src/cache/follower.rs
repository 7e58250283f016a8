//! Applies one watch to a store, and decides whether the store is current.
//!
//! It is current while its `Proof` holds and the watch keeps up. A member cannot be asked whether a watch has brought
//! everything. So a `Check` regularly lists one object, and the watch has caught up once it reaches that list's version or
//! falls quiet. The check also notices a right that was taken away, and brings the proof forward if it finds a hint that
//! changes were missed.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::Peekable;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until, timeout};

use super::describe::{Progress, own_request, progress};
use super::error::{CacheError, parse_version};
use super::intervals::Intervals;
use super::load::Loader;
use super::object::{CachedObject, Row};
use super::proof::Proof;
use super::store::{Snapshot, Store};
use super::type_info::TypeInfo;
use super::upstream::Upstream;
use crate::api::watch::EventType;
use crate::members::cache::CacheState;
use crate::members::reader::{WatchError, WatchEvent, WatchStream};
use crate::members::{MemberError, MemberErrorKind};

/// What a store's reflector and its followers all work with.
#[derive(Clone)]
pub struct CachedType {
    pub store: Arc<Store>,
    pub loader: Loader,
    pub intervals: Intervals,
}

pub struct Follower {
    cached: CachedType,
    upstream: Upstream,
    info: Arc<TypeInfo>,
    events: Peekable<WatchStream>,
    check: Check,
    pub opened_at: Instant,
    /// When the last event or bookmark came. At first, when the watch was opened.
    quiet_since: Instant,
    /// A member refuses a version by an error event, after it has accepted the request. So a watch is known to work only
    /// once it has brought something else, or has stayed open for a while.
    pub is_established: bool,
}

enum Check {
    Due(Instant),
    Asking {
        answer: BoxFuture<'static, Result<Progress, CacheError>>,
        /// The store's version when the member was asked.
        version_before: u64,
    },
    CatchingUp {
        progress: Progress,
        since: Instant,
    },
}

impl Follower {
    /// Watches from the store's version. The first check is made after `first_check`.
    pub async fn open(cached: &CachedType, upstream: &Upstream, first_check: Duration) -> Result<Self, CacheError> {
        let Snapshot { info, version, .. } = stored(&cached.store)?;
        let read = own_request(&info.served.path);
        let events = upstream.reader.watch(&read, &Arc::default(), &version.to_string()).await.map_err(watch_error)?;
        Ok(Self {
            cached: cached.clone(),
            upstream: upstream.clone(),
            info,
            events: events.peekable(),
            check: Check::Due(Instant::now() + first_check),
            opened_at: Instant::now(),
            quiet_since: Instant::now(),
            is_established: false,
        })
    }

    pub async fn follow(&mut self, proof: &mut Proof) -> Result<Infallible, CacheError> {
        let health = self.upstream.health.clone();
        let mut health_changed = Box::pin(health.changed());
        loop {
            self.advance_check(proof)?;
            self.advance_proof(proof)?;

            let deadline = self.deadline(proof);
            // Events come last but for the timer, so that a busy watch holds up no verdict.
            tokio::select! {
                biased;
                answer = self.check.answer() => self.take_answer(answer, proof)?,
                listed = proof.listed() => proof.compare(listed, &stored(&self.cached.store)?)?,
                () = &mut health_changed => {
                    health_changed = Box::pin(health.changed());
                    if self.upstream.resolve(&self.cached.store.type_name)? != self.info.served {
                        return Err(CacheError::TypeChanged("it serves the type in another way now"));
                    }
                }
                event = self.events.next() => self.apply(event, proof).await?,
                () = sleep_until(deadline) => {}
            }
        }
    }

    pub fn set_current(&self) {
        let store = &self.cached.store;
        let message = match store.latest().is_some_and(|latest| latest.has_cells) {
            true => "its watch is up to date",
            false => {
                "its watch is up to date. Tables are read live, since it is not known which cells tell elapsed time"
            }
        };
        store.set_state(CacheState::Current, message);
        store.seen_at(Timestamp::now());
    }

    /// When there is something to do, unless an event or an answer comes first.
    fn deadline(&self, proof: &Proof) -> Instant {
        let Intervals { quiet_time, check, .. } = self.cached.intervals;
        let of_check = match self.check {
            Check::Due(due) => due,
            Check::Asking { .. } => Instant::now() + check,
            Check::CatchingUp { since, .. } => since.max(self.quiet_since) + quiet_time,
        };
        let of_proof = if self.is_established { proof.deadline() } else { Some(self.opened_at + quiet_time) };
        of_proof.map_or(of_check, |of_proof| of_proof.min(of_check))
    }

    fn advance_proof(&mut self, proof: &mut Proof) -> Result<(), CacheError> {
        let CachedType { store, loader, intervals } = &self.cached;
        self.is_established |= self.opened_at.elapsed() >= intervals.quiet_time;
        // If the member refuses the watch, the type is loaded, and a list for the proof would have been in vain.
        if !self.is_established {
            return Ok(());
        }
        let was_proven = proof.is_proven();
        if !was_proven {
            store.set_state(CacheState::Loading, "it is being compared with the member");
        }
        let Some(listed_version) = proof.advance(&self.upstream, loader, &stored(store)?)? else { return Ok(()) };

        if self.quiet_since.elapsed() > intervals.max_silence {
            store.apply(listed_version, Vec::new());
            self.quiet_since = Instant::now();
        }
        if !was_proven {
            self.set_current();
        }
        Ok(())
    }

    fn advance_check(&mut self, proof: &mut Proof) -> Result<(), CacheError> {
        let CachedType { store, intervals, .. } = &self.cached;
        match &self.check {
            Check::Due(due) if *due <= Instant::now() => {
                store.trim_history();
                let reader = self.upstream.reader.clone();
                let info = self.info.clone();
                let answer = async move { progress(&*reader, &info.served).await }.boxed();
                self.check = Check::Asking { answer, version_before: stored(store)?.version };
            }
            Check::CatchingUp { progress, since } => {
                let version = stored(store)?.version;
                let is_quiet = self.quiet_since.max(*since).elapsed() >= intervals.quiet_time;
                if version >= progress.version || is_quiet {
                    if self.may_have_missed_changes(progress, version) {
                        proof.bring_forward(Duration::ZERO);
                    }
                    if proof.is_proven() {
                        self.set_current();
                    }
                    self.check = Check::Due(*since + intervals.check);
                } else if since.elapsed() > intervals.max_lag {
                    store.set_state(CacheState::Loading, "its watch lags behind");
                }
            }
            Check::Due(_) | Check::Asking { .. } => {}
        }
        Ok(())
    }

    /// `version` is the store's, which has caught up with `progress`.
    fn may_have_missed_changes(&self, progress: &Progress, version: u64) -> bool {
        let then = self.cached.store.snapshot(&self.info.served.path, Some(progress.version.min(version)));
        let counts = progress.count.zip(then.map(|found| found.snapshot.objects.count));
        let is_silent = progress.version > version && self.quiet_since.elapsed() > self.cached.intervals.max_silence;
        is_silent || counts.is_some_and(|(listed, stored)| listed != stored)
    }

    fn take_answer(&mut self, answer: Result<Progress, CacheError>, proof: &Proof) -> Result<(), CacheError> {
        let Check::Asking { version_before, .. } = self.check else { return Ok(()) };
        // A failed check says nothing about the watch, but a resumed watch waits for a check to become current.
        let is_needed = proof.is_proven() && self.cached.store.status().state != CacheState::Current;
        self.check = match answer {
            Ok(progress) if progress.columns != self.info.columns => {
                return Err(CacheError::TypeChanged("its columns have changed"));
            }
            Ok(progress) if progress.version < version_before => {
                return Err(CacheError::Restored("its version has gone back"));
            }
            Ok(progress) => Check::CatchingUp { progress, since: Instant::now() },
            Err(CacheError::Interrupted(_)) if !is_needed => Check::Due(Instant::now() + self.cached.intervals.check),
            Err(error) => return Err(error),
        };
        Ok(())
    }

    async fn apply(
        &mut self,
        event: Option<Result<WatchEvent, WatchError>>,
        proof: &mut Proof,
    ) -> Result<(), CacheError> {
        let mut event = match event {
            Some(Ok(event)) => event,
            Some(Err(WatchError::Permanent(error))) => return Err(CacheError::Expired(error.message)),
            Some(Err(WatchError::Disconnected(error) | WatchError::Transient(error))) => {
                return Err(watch_error(error));
            }
            None => return Err(CacheError::Interrupted(MemberError::unavailable("it ended the watch"))),
        };

        if event.columns.as_ref().is_some_and(|columns| *columns != self.info.columns) {
            return Err(CacheError::TypeChanged("its columns have changed"));
        }
        let is_deleted = event.event_type == EventType::Deleted;
        if is_deleted && self.info.served.path.resource == "events" {
            self.add_events_of_same_version(&mut event).await;
        }

        let CachedType { store, loader: Loader { usage, dictionaries, .. }, .. } = &self.cached;
        let version = parse_version(&event.version)?;
        let mut changes = Vec::with_capacity(event.items.len());
        for json in &event.items {
            let row = Row::parse(json, self.info.served.is_namespaced)?;
            let known = stored(store)?.objects;
            let neighbours = known.neighbours(row.key.as_bytes());
            let object = (!is_deleted).then(|| CachedObject::new(&row, &self.info, dictionaries, usage, neighbours));
            proof.observe(version, &row.key, (!is_deleted).then_some(row.digest));
            changes.push((row.key, object.transpose()?));
        }

        let has_grown = !is_deleted && !changes.is_empty();
        store.apply(version, changes);
        drop(dictionaries.train_if_due());
        if has_grown && usage.is_exceeded() {
            return Err(CacheError::DoesNotFit { bytes: store.status().bytes, loaded: 0 });
        }

        self.quiet_since = Instant::now();
        self.is_established = true;
        tokio::task::coop::consume_budget().await;
        Ok(())
    }

    async fn add_events_of_same_version(&mut self, event: &mut WatchEvent) {
        let is_same = |next: &Result<WatchEvent, _>| next.as_ref().is_ok_and(|it| it.version == event.version);
        let wait = self.cached.intervals.same_version_time;
        while let Ok(Some(Ok(next))) = timeout(wait, Pin::new(&mut self.events).next_if(is_same)).await {
            event.items.extend(next.items);
        }
    }
}

impl Check {
    /// Completes only while the member is being asked. Safe to cancel.
    async fn answer(&mut self) -> Result<Progress, CacheError> {
        match self {
            Self::Asking { answer, .. } => answer.await,
            Self::Due(_) | Self::CatchingUp { .. } => std::future::pending().await,
        }
    }
}

fn stored(store: &Store) -> Result<Snapshot, CacheError> {
    store.latest().ok_or_else(CacheError::not_listed)
}

/// A 504 is how kube-apiserver refuses a version that it has not reached. After a restore it may not for days.
fn watch_error(error: MemberError) -> CacheError {
    if error.kind == MemberErrorKind::Timeout { CacheError::Expired(error.message) } else { error.into() }
}
