//! Keeps one store equal to its member, for as long as the member is one.
//!
//! | State | What happens | Next |
//! | --- | --- | --- |
//! | `Down` | Nothing is sent until the member is ready | `Loading` or `Resuming` |
//! | `Loading` | A list replaces the objects, and a watch is opened from its version | `Following` |
//! | `Resuming` | A watch is opened from the store's version | `Following` |
//! | `Following` | A `Follower` applies the watch, and runs the checks and the `Proof` | `Failed` |
//! | `Failed` | The error decides what is still known of the objects, and how long to back off | `Loading` or `Resuming` |
//!
//! Any error leads to `Failed`, and a member that is not ready to `Down`. These invariants hold:
//!
//! - The store is current only in `Following`, and only if its objects have been listed or proven since the last outage.
//!   An outage is a member that is not ready, or a watch that cannot be opened again. Until then the member answers.
//! - No event postpones a proof. One is made after each outage, soon after a watch ends, and at a fixed interval.
//! - Objects that fail a proof are dropped at once. The open watches of them end with a 410 after the next attempt to load,
//!   so that their clients list from the cache and not all from the member.
//! - A member that returns gets one watch and one list. It gets a second watch only if it refuses the old version, and a
//!   second list only if the proof fails.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::describe::{Described, describe, has_same_crd, own_request};
use super::error::CacheError;
use super::follower::{CachedType, Follower};
use super::proof::Proof;
use super::store::Snapshot;
use super::type_info::{ServedType, TypeInfo};
use super::upstream::Upstream;
use crate::client::Backoff;
use crate::members::MemberError;
use crate::members::cache::CacheState;
use crate::members::health::Expiry;
use crate::query::HealthCheck;

pub struct Reflector {
    cached: CachedType,
    /// The types that the operator named before this one.
    earlier_types: Vec<String>,
    objects: Objects,
    backoff: Backoff,
    was_forbidden: bool,
    /// The open watches that are to get a 410 when the next attempt to load has ended.
    expiry: Option<Expiry>,
}

enum State {
    Down,
    Loading,
    Resuming,
    Following(Box<Follower>),
    Failed(CacheError),
}

/// What is known of the store's objects.
enum Objects {
    /// There are none, or the member may serve their type in another way now.
    Undescribed,
    /// No watch can go on from their version.
    Expired,
    /// A watch can go on from their version.
    Resumable(Box<Proof>),
}

impl Reflector {
    pub fn new(cached: CachedType, earlier_types: Vec<String>) -> Self {
        let backoff = Backoff::new(cached.intervals.min_backoff, cached.intervals.max_backoff);
        Self { cached, earlier_types, objects: Objects::Undescribed, backoff, was_forbidden: false, expiry: None }
    }

    /// `upstreams` brings each new credential for the member.
    pub async fn run(mut self, mut upstreams: watch::Receiver<Upstream>) {
        loop {
            let upstream = upstreams.borrow_and_update().clone();
            tokio::select! {
                () = self.run_with(&upstream) => {}
                Ok(()) = upstreams.changed() => {
                    self.cached.store.seen_at(upstream.health.last_ready());
                    self.cached.store.set_state(CacheState::Loading, "its credential has changed");
                    self.cached.store.set_awaited(true);
                    self.backoff.reset();
                }
            }
        }
    }

    async fn run_with(&mut self, upstream: &Upstream) {
        let mut state = self.first_state(upstream);
        loop {
            let next = match state {
                State::Down => Ok(self.wait_while_down(upstream).await),
                State::Loading => {
                    let next = while_ready(upstream, Box::pin(self.load(upstream))).await;
                    if let Some(expiry) = self.expiry.take() {
                        upstream.health.recovery.expire(expiry);
                    }
                    next
                }
                State::Resuming => {
                    let next = while_ready(upstream, Box::pin(self.resume(upstream))).await;
                    next.inspect_err(|_| self.require_proof())
                }
                State::Following(follower) => Err(Box::pin(self.follow(upstream, follower)).await),
                State::Failed(error) => Ok(Box::pin(self.back_off(upstream, error)).await),
            };
            state = next.unwrap_or_else(State::Failed);
        }
    }

    fn first_state(&self, upstream: &Upstream) -> State {
        match self.objects {
            _ if !upstream.health.current().ready => State::Down,
            Objects::Undescribed | Objects::Expired => State::Loading,
            Objects::Resumable(_) => State::Resuming,
        }
    }

    async fn wait_while_down(&mut self, upstream: &Upstream) -> State {
        let changed = upstream.health.changed();
        let health = upstream.health.current();
        self.require_proof();
        self.backoff.reset();
        self.cached.store.set_awaited(true);
        if health.is_credential_rejected() {
            self.drop_objects();
        }

        if !health.ready {
            if health.is_probed() {
                self.cached.store.set_state(CacheState::Failed, &format!("it is not ready: {}", health.message));
            }
            self.cached.store.trim_history();
            let _ = timeout(self.cached.intervals.check, changed).await;
        }
        self.first_state(upstream)
    }

    async fn load(&mut self, upstream: &Upstream) -> Result<State, CacheError> {
        let former = self.cached.store.latest();
        let TypeToLoad { info, count } = self.type_to_load(upstream, former.as_ref()).await?;
        let former_version = former.as_ref().map(|former| former.version);
        let reusable = former.filter(|former| former.info == info).map(|former| former.objects).unwrap_or_default();
        let loaded = self.cached.loader.load(&*upstream.reader, &info, &reusable, count).await?;
        drop(reusable);

        if former_version.is_some_and(|version| version > loaded.snapshot.version) {
            self.expiry = Some(Expiry::AllTypes);
        }
        let CachedType { store, intervals, .. } = &self.cached;
        store.replace(loaded.snapshot, former_version.is_some() || self.expiry.is_some());
        self.objects = Objects::Resumable(Box::new(Proof::proven(*intervals)));

        // After a slow list the watch has much to catch up with, and only a check shows when it has.
        let is_recent = loaded.listed_at.elapsed() <= intervals.max_lag;
        let first_check = if is_recent { intervals.check } else { Duration::ZERO };
        let follower = Follower::open(&self.cached, upstream, first_check).await;
        let follower = follower.inspect_err(|_| self.require_proof())?;
        if is_recent {
            follower.set_current();
        }
        Ok(State::Following(Box::new(follower)))
    }

    async fn type_to_load(&self, upstream: &Upstream, former: Option<&Snapshot>) -> Result<TypeToLoad, CacheError> {
        let served = self.resolve(upstream)?;
        if let (Objects::Expired, Some(former)) = (&self.objects, former) {
            check_type(upstream, &former.info, &served).await?;
            return Ok(TypeToLoad { info: former.info.clone(), count: former.objects.count });
        }

        let health = HealthCheck::new(&self.cached.loader.health_rules, served.group_kind(), served.has_status);
        let Described { info, progress } = describe(&*upstream.reader, served, health).await?;
        // A credential that may list and not watch would otherwise load everything at each attempt.
        if self.was_forbidden {
            let read = own_request(&info.served.path);
            drop(upstream.reader.watch(&read, &Arc::default(), &progress.version.to_string()).await?);
        }
        Ok(TypeToLoad { info: Arc::new(info), count: progress.count.unwrap_or(0) })
    }

    async fn resume(&self, upstream: &Upstream) -> Result<State, CacheError> {
        let info = self.cached.store.latest().map(|latest| latest.info);
        let (Objects::Resumable(proof), Some(info)) = (&self.objects, info) else { return Ok(State::Loading) };
        check_type(upstream, &info, &self.resolve(upstream)?).await?;
        // A proof also shows that the watch has caught up.
        let first_check = if proof.is_proven() { Duration::ZERO } else { self.cached.intervals.check };
        Ok(State::Following(Box::new(Follower::open(&self.cached, upstream, first_check).await?)))
    }

    async fn follow(&mut self, upstream: &Upstream, mut follower: Box<Follower>) -> CacheError {
        let intervals = self.cached.intervals;
        let Objects::Resumable(proof) = &mut self.objects else { return CacheError::not_listed() };
        let Err(error) = while_ready(upstream, follower.follow(proof)).await;
        if proof.is_proven() && follower.opened_at.elapsed() >= intervals.stable_time {
            self.backoff.reset();
        }

        // kube-apiserver ends the watches of a custom resource when its CRD changes. Without the CRD, that is the only sign.
        let may_be_redefined = self.cached.store.latest().is_some_and(|latest| latest.info.cell_rules.is_none());
        if !follower.is_established || may_be_redefined && proof.is_proven() {
            self.require_proof();
        } else {
            proof.bring_forward(intervals.min_time_between_proofs);
        }
        error
    }

    async fn back_off(&mut self, upstream: &Upstream, error: CacheError) -> State {
        let intervals = self.cached.intervals;
        let had_objects = self.cached.store.latest().is_some();
        let changed = upstream.health.changed();
        let delay = self.backoff.next_delay();
        self.cached.store.seen_at(upstream.health.last_ready());
        // Dropping the objects ends their watches, which must find at once that they are to wait.
        self.cached.store.set_awaited(true);
        let state = self.record(&error);

        let is_ready = upstream.health.current().ready;
        let may_recover_soon = state == CacheState::Failed && delay <= intervals.quiet_time;
        self.cached.store.set_awaited(may_recover_soon || !is_ready);
        match error {
            _ if !is_ready => return State::Down,
            // The former objects may have been what took the room.
            CacheError::DoesNotFit { .. } if had_objects => sleep(delay).await,
            CacheError::DoesNotFit { bytes, loaded } => self.wait_for_room(bytes, loaded, delay).await,
            CacheError::Interrupted(MemberError { retry_after: Some(asked), .. }) => {
                self.require_proof();
                sleep(delay.max(asked)).await;
            }
            CacheError::Unsupported(_) => _ = timeout(intervals.max_backoff, changed).await,
            _ => _ = timeout(delay, changed).await,
        }
        self.first_state(upstream)
    }

    /// Takes in what the error says of the objects, and returns the state that it shows.
    fn record(&mut self, error: &CacheError) -> CacheState {
        let path = self.cached.store.latest().map(|latest| latest.info.served.path.clone());
        let state = match error {
            CacheError::NotServed => CacheState::NotServed,
            CacheError::Forbidden(_) => CacheState::Forbidden,
            CacheError::DoesNotFit { .. } => CacheState::DoesNotFit,
            CacheError::Unsupported(_) => CacheState::Unsupported,
            _ => CacheState::Failed,
        };

        match error {
            CacheError::Interrupted(_) => {}
            CacheError::Expired(_) if matches!(self.objects, Objects::Undescribed) => {}
            CacheError::Expired(_) => self.objects = Objects::Expired,
            CacheError::TypeChanged(_) => self.objects = Objects::Undescribed,
            CacheError::Differs => {
                self.expiry = path.map(|path| Expiry::Type(path.type_name()));
                self.drop_objects();
            }
            CacheError::Restored(_) => {
                self.expiry = Some(Expiry::AllTypes);
                self.drop_objects();
            }
            _ => self.drop_objects(),
        }
        self.was_forbidden = state == CacheState::Forbidden;

        // Members end watches regularly, and the objects are then kept.
        let is_routine = self.cached.store.latest().is_some() || state == CacheState::NotServed;
        let cause = error.to_string();
        if self.cached.store.set_state(state, &cause) && !is_routine {
            tracing::warn!(cause, "not cached");
        }
        tracing::debug!(cause, "not current");
        state
    }

    /// Until there is room for `bytes`. The type may also have shrunk, which only a load shows. So the wait ends in any case,
    /// after a second for each object that the last one loaded in vain.
    async fn wait_for_room(&self, bytes: usize, loaded: usize, delay: Duration) {
        let CachedType { loader, intervals, .. } = &self.cached;
        let deadline = Instant::now() + Duration::from_secs(loaded as u64).min(intervals.max_wait_for_room);
        sleep(delay).await;
        while Instant::now() < deadline && !loader.usage.has_room_to_load(bytes + bytes / 4) {
            sleep(intervals.quiet_time).await;
        }
    }

    fn require_proof(&mut self) {
        if let Objects::Resumable(proof) = &mut self.objects {
            **proof = Proof::unproven(self.cached.intervals);
        }
    }

    fn drop_objects(&mut self) {
        self.cached.store.clear();
        self.objects = Objects::Undescribed;
    }

    fn resolve(&self, upstream: &Upstream) -> Result<ServedType, CacheError> {
        let served = upstream.resolve(&self.cached.store.type_name)?;
        if served.path.is("", "secrets") {
            return Err(CacheError::Unsupported("Secrets are never cached"));
        }
        if self.earlier_types.iter().any(|name| upstream.resolve(name).is_ok_and(|earlier| earlier == served)) {
            return Err(CacheError::Unsupported("--cache names this type twice"));
        }
        Ok(served)
    }
}

struct TypeToLoad {
    info: Arc<TypeInfo>,
    /// How many objects the member is thought to have.
    count: usize,
}

/// Checks what can be checked without a list. The columns come with the next list or event.
async fn check_type(upstream: &Upstream, info: &TypeInfo, served: &ServedType) -> Result<(), CacheError> {
    let is_same = info.served == *served && has_same_crd(&*upstream.reader, info).await?;
    is_same.then_some(()).ok_or(CacheError::TypeChanged("it serves the type in another way now"))
}

async fn while_ready<T>(
    upstream: &Upstream,
    work: impl Future<Output = Result<T, CacheError>>,
) -> Result<T, CacheError> {
    tokio::select! {
        outcome = work => outcome,
        cause = upstream.health.wait_until_unready() => Err(CacheError::Interrupted(cause)),
    }
}
