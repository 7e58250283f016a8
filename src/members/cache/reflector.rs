//! Keeps one store up to date, for as long as its member is one.
//!
//! Each attempt describes the type, lists it unless the watch can go on, and then follows the watch. A member cannot be
//! asked whether a watch has brought everything, so the store is current once it has reached the version of a later list,
//! or the watch has fallen quiet. That is checked again regularly, which also notices a right that was taken away.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::Peekable;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::describe::{Progress, describe, own_request, progress};
use super::error::{CacheError, parse_version};
use super::load::{Loaded, Loader};
use super::object::{CachedObject, Row};
use super::store::{CacheState, Store};
use super::type_info::{ServedType, TypeInfo};
use crate::api::watch::EventType;
use crate::members::client::MemberClient;
use crate::members::error::MemberError;
use crate::members::reader::{MemberReader, WatchError, WatchEvent, WatchStream};

const MIN_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// An attempt that was current for this long ends the backoff.
const STABLE_TIME: Duration = Duration::from_secs(10);
const MAX_WAIT_FOR_ROOM: Duration = Duration::from_secs(3600);
const CHECK_INTERVAL: Duration = Duration::from_secs(40);
const QUIET_TIME: Duration = Duration::from_secs(1);
const MAX_LAG: Duration = Duration::from_secs(5);
/// Bookmarks come each minute. With none the watch may be dead, and the version may soon be compacted on the member.
const MAX_SILENCE: Duration = Duration::from_secs(180);
/// The deletions of Events that expire together have one version, and follow each other within this time.
const SAME_VERSION_TIME: Duration = Duration::from_millis(100);

pub struct Reflector {
    pub store: Arc<Store>,
    pub loader: Loader,
    /// The types that the operator named before this one.
    pub earlier_types: Vec<String>,
}

/// What an attempt passes on to the next.
#[derive(Default)]
struct Attempts {
    must_list: bool,
    was_forbidden: bool,
    current_since: Option<Instant>,
}

impl Reflector {
    /// `clients` brings each new credential for the member.
    pub async fn run(self, mut clients: watch::Receiver<MemberClient>) {
        let (mut attempts, mut backoff) = (Attempts::default(), MIN_BACKOFF);
        loop {
            let client = clients.borrow_and_update().clone();
            tokio::select! {
                () = Box::pin(self.attempt_and_wait(&client, &mut attempts, &mut backoff)) => {}
                Ok(()) = clients.changed() => {
                    self.store.seen_at(client.health.last_ready());
                    self.store.set_state(CacheState::Loading, "its credential has changed");
                    backoff = MIN_BACKOFF;
                }
            }
        }
    }

    async fn attempt_and_wait(&self, client: &MemberClient, attempts: &mut Attempts, backoff: &mut Duration) {
        let (changed, health) = (client.health.changed(), client.health.current());
        if !health.ready {
            if health.is_credential_rejected() {
                self.store.clear();
            }
            if health.is_probed() {
                self.store.set_state(CacheState::Failed, &format!("it is not ready: {}", health.message));
            }
            self.store.trim_history();
            *backoff = MIN_BACKOFF;
            let _ = timeout(CHECK_INTERVAL, changed).await;
            return;
        }
        let error = tokio::select! {
            Err(error) = Box::pin(self.attempt(client, attempts)) => error,
            cause = client.health.wait_until_unready() => CacheError::Interrupted(cause),
        };
        if attempts.current_since.take().is_some_and(|since| since.elapsed() >= STABLE_TIME) {
            *backoff = MIN_BACKOFF;
        }
        self.store.seen_at(client.health.last_ready());
        attempts.must_list |= matches!(error, CacheError::Outdated(_));
        attempts.was_forbidden = matches!(error, CacheError::Forbidden(_));
        let had_objects = self.report(&error);

        let changed = client.health.changed();
        let delay = std::mem::replace(backoff, (*backoff * 2).min(MAX_BACKOFF));
        match error {
            _ if !client.health.current().ready => {}
            // The former objects may have been what took the room.
            CacheError::DoesNotFit { .. } if had_objects => sleep(delay).await,
            CacheError::DoesNotFit { bytes, loaded } => self.wait_for_room(bytes, loaded, delay).await,
            CacheError::Interrupted(MemberError { retry_after: Some(asked), .. }) => sleep(delay.max(asked)).await,
            CacheError::Unsupported(_) => _ = timeout(MAX_BACKOFF, changed).await,
            _ => _ = timeout(delay, changed).await,
        }
    }

    /// Until there is room for `bytes`. The type may also have shrunk, which only a load shows. So the wait ends in any case,
    /// after a second for each object that the last one loaded in vain.
    async fn wait_for_room(&self, bytes: usize, loaded: usize, delay: Duration) {
        let deadline = Instant::now() + Duration::from_secs(loaded as u64).min(MAX_WAIT_FOR_ROOM);
        sleep(delay).await;
        while Instant::now() < deadline && !self.loader.usage.has_room_to_load(bytes + bytes / 4) {
            sleep(QUIET_TIME).await;
        }
    }

    /// Returns whether the store had objects.
    fn report(&self, error: &CacheError) -> bool {
        let had_objects = self.store.latest().is_some();
        let state = match error {
            CacheError::NotServed => CacheState::NotServed,
            CacheError::Forbidden(_) => CacheState::Forbidden,
            CacheError::DoesNotFit { .. } => CacheState::DoesNotFit,
            CacheError::Unsupported(_) => CacheState::Unsupported,
            CacheError::Outdated(_) | CacheError::Interrupted(_) => CacheState::Failed,
        };
        // Members end watches regularly.
        let (cause, is_routine) = (error.to_string(), had_objects && state == CacheState::Failed);
        if self.store.set_state(state, &cause) && state != CacheState::NotServed && !is_routine {
            tracing::warn!(cause, "not cached");
        }
        tracing::debug!(cause, "not current");
        if state != CacheState::Failed {
            self.store.clear();
        }
        had_objects
    }

    fn resolve(&self, client: &MemberClient) -> Result<ServedType, CacheError> {
        let health = client.health.current();
        let resolve = |name: &str| ServedType::resolve(name, health.catalog.as_ref()?, health.git_version());
        let served = resolve(&self.store.type_name).ok_or(CacheError::NotServed)?;
        if served.path.is("", "secrets") {
            return Err(CacheError::Unsupported("Secrets are never cached"));
        }
        if self.earlier_types.iter().any(|name| resolve(name).as_ref() == Some(&served)) {
            return Err(CacheError::Unsupported("--cache names this type twice"));
        }
        Ok(served)
    }

    /// Ends only with an error.
    async fn attempt(&self, client: &MemberClient, attempts: &mut Attempts) -> Result<(), CacheError> {
        let (info, mut target) = Box::pin(describe(client, self.resolve(client)?)).await?;
        // A credential that may list and not watch would otherwise load everything at each attempt.
        if attempts.was_forbidden {
            drop(client.watch(&own_request(&info.served.path), &Arc::default(), &target.version.to_string()).await?);
        }
        // A version that went back means a restored etcd, in which the same version may be another object.
        let known = self.store.latest().filter(|known| *known.info == info && known.version <= target.version);
        let (info, version) = match known {
            Some(known) if !attempts.must_list => (known.info, known.version),
            known => {
                let (info, known) =
                    known.map_or_else(|| (Arc::new(info), Default::default()), |it| (it.info, it.objects));
                let loaded = Box::pin(self.loader.load(client, &info, &known, target.count.unwrap_or(0))).await?;
                let version = loaded.snapshot.version;
                self.store.replace(loaded.snapshot);
                attempts.must_list = false;
                target = Box::pin(progress(client, &info.served)).await?;
                (info, version)
            }
        };
        let events = client.watch(&own_request(&info.served.path), &Arc::default(), &version.to_string()).await?;
        self.follow(client, &info, events.peekable(), (version, target), attempts).await
    }

    async fn follow(
        &self,
        client: &MemberClient,
        info: &Arc<TypeInfo>,
        mut events: Peekable<WatchStream>,
        (mut version, first_check): (u64, Progress),
        attempts: &mut Attempts,
    ) -> Result<(), CacheError> {
        // The member's version at the last check and when that was, until the watch is known to have caught up with it.
        let mut target = Some((first_check.version, Instant::now()));
        let (mut last_event, mut check_at, mut relist_at) = (Instant::now(), Instant::now() + CHECK_INTERVAL, None);
        let mut check: Option<BoxFuture<'_, (u64, Result<Progress, CacheError>)>> = None;
        let mut relist: Option<BoxFuture<'_, Result<Loaded, CacheError>>> = None;
        let mut health_changed = Box::pin(client.health.changed());
        let mut is_quiet = false;
        loop {
            match target {
                Some((wanted, _)) if version >= wanted || is_quiet => {
                    target = None;
                    attempts.current_since.get_or_insert_with(Instant::now);
                    self.set_current();
                }
                Some((_, since)) if since.elapsed() > MAX_LAG => {
                    _ = self.store.set_state(CacheState::Loading, "its watch lags behind")
                }
                _ => {}
            }
            let quiet_at = target.map(|(_, since)| since.max(last_event) + QUIET_TIME);
            let wake_at = [quiet_at, relist_at].into_iter().flatten().fold(check_at, Instant::min);
            is_quiet = false;
            tokio::select! {
                biased;
                Some((version_before, outcome)) = OptionFuture::from(check.as_mut()) => {
                    check = None;
                    let Some(progress) = checked(outcome, info, version_before)? else { continue };
                    target = target.or(Some((progress.version, Instant::now())));
                    let has_other_count = progress.count.is_some_and(|count| count != self.store.status().objects);
                    if progress.version > version && (has_other_count || last_event.elapsed() > MAX_SILENCE) {
                        relist_at = Some(Instant::now() + MAX_LAG);
                    }
                }
                () = &mut health_changed => {
                    health_changed = Box::pin(client.health.changed());
                    if self.resolve(client)? != info.served {
                        return Err(CacheError::Outdated("it serves the type in another way now".to_owned()));
                    }
                }
                event = events.next() => {
                    version = version.max(self.apply(info, event, &mut events).await?);
                    (last_event, relist_at, relist) = (Instant::now(), None, None);
                    tokio::task::coop::consume_budget().await;
                }
                Some(loaded) = OptionFuture::from(relist.as_mut()) => {
                    let Loaded { snapshot, is_unchanged } = loaded?;
                    if !is_unchanged {
                        return Err(CacheError::Outdated("its watch has missed changes".to_owned()));
                    }
                    self.store.apply(snapshot.version, Vec::new());
                    (version, last_event, relist) = (version.max(snapshot.version), Instant::now(), None);
                }
                () = sleep_until(wake_at) => is_quiet = quiet_at.is_some_and(|at| at <= Instant::now()),
            }
            if relist_at.take_if(|at| *at <= Instant::now()).is_some() && relist.is_none() {
                let known = self.store.latest().map(|latest| latest.objects).unwrap_or_default();
                relist = Some(async move { self.loader.load(client, info, &known, 0).await }.boxed());
            }
            if check_at <= Instant::now() {
                check_at = Instant::now() + CHECK_INTERVAL;
                self.store.trim_history();
                check.get_or_insert_with(|| {
                    progress(client, &info.served).map(move |outcome| (version, outcome)).boxed()
                });
            }
        }
    }

    fn set_current(&self) {
        let message = match self.store.latest().is_some_and(|latest| latest.has_cells) {
            true => "its watch is up to date",
            false => {
                "its watch is up to date. Tables are read live, since it is not known which cells tell elapsed time"
            }
        };
        self.store.set_state(CacheState::Current, message);
        self.store.seen_at(Timestamp::now());
    }

    /// Returns the event's version.
    async fn apply(
        &self,
        info: &TypeInfo,
        event: Option<Result<WatchEvent, WatchError>>,
        events: &mut Peekable<WatchStream>,
    ) -> Result<u64, CacheError> {
        let mut event = match event {
            Some(Ok(event)) => event,
            Some(Err(WatchError::Permanent(error))) => return Err(CacheError::Outdated(error.message)),
            Some(Err(WatchError::Disconnected(error) | WatchError::Transient(error))) => return Err(error.into()),
            None => return Err(CacheError::Interrupted(MemberError::unavailable("it ended the watch"))),
        };
        if event.columns.as_ref().is_some_and(|columns| *columns != info.columns) {
            return Err(CacheError::Outdated("its columns have changed".to_owned()));
        }
        let is_deleted = event.event_type == EventType::Deleted;
        if is_deleted && info.served.path.resource == "events" {
            let is_same = |next: &Result<WatchEvent, _>| next.as_ref().is_ok_and(|it| it.version == event.version);
            while let Ok(Some(Ok(next))) = timeout(SAME_VERSION_TIME, Pin::new(&mut *events).next_if(is_same)).await {
                event.items.extend(next.items);
            }
        }
        let (version, Loader { usage, dictionaries, .. }) = (parse_version(&event.version)?, &self.loader);
        let mut changes = Vec::with_capacity(event.items.len());
        for json in &event.items {
            let row = Row::parse(json, info.served.is_namespaced)?;
            let known = self.store.latest().map(|latest| latest.objects).unwrap_or_default();
            let object = (!is_deleted)
                .then(|| CachedObject::new(&row, info, dictionaries, usage, known.neighbours(row.key.as_bytes())));
            changes.push((row.key, object.transpose()?));
        }
        let has_grown = !is_deleted && !changes.is_empty();
        self.store.apply(version, changes);
        drop(dictionaries.train_if_due());
        if has_grown && usage.is_exceeded() {
            return Err(CacheError::DoesNotFit { bytes: self.store.status().bytes, loaded: 0 });
        }
        Ok(version)
    }
}

/// `None` if the check failed in a way that says nothing about the watch. `version` is the store's before the check.
fn checked(
    outcome: Result<Progress, CacheError>,
    info: &TypeInfo,
    version: u64,
) -> Result<Option<Progress>, CacheError> {
    match outcome {
        Ok(progress) if progress.columns != info.columns => {
            Err(CacheError::Outdated("its columns have changed".to_owned()))
        }
        Ok(progress) if progress.version < version => Err(CacheError::Outdated("its version has gone back".to_owned())),
        Ok(progress) => Ok(Some(progress)),
        Err(CacheError::Interrupted(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
