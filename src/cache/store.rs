//! One type of one member: its objects, their latest changes, and whether they are current.
//!
//! The reflector is the only writer. Readers hold the lock just long enough to take a snapshot or one change.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::error::parse_version;
use super::history::{Change, History};
use super::object::CachedObject;
use super::selection::Selection;
use super::sorted_objects::SortedObjects;
use super::type_info::TypeInfo;
use super::usage::{Held, Usage};
use crate::api::path::ResourcePath;
use crate::api::watch::EventType;
use crate::members::cache::{CacheState, CacheStatus};

/// To undo more for each page would cost more than to ask the member.
const MAX_CHANGES_UNDONE: usize = 20_000;
/// Of a `TypeInfo`, most of which is the columns' descriptions.
const TYPE_INFO_BYTES: usize = 8 << 10;

pub struct Found {
    pub snapshot: Snapshot,
    /// Whether the store is following its member.
    pub is_current: bool,
}

pub struct Store {
    pub type_name: String,
    usage: Arc<Usage>,
    state_changed: watch::Sender<()>,
    /// Whether it is about to become current, so that watches had better wait for it than go to the member.
    is_awaited: watch::Sender<bool>,
    inner: Mutex<Inner>,
}

struct Inner {
    state: CacheState,
    message: String,
    /// When it last became current.
    current_since: Instant,
    /// When it was last current.
    interrupted_at: Instant,
    contents: Option<Contents>,
}

struct Contents {
    latest: Snapshot,
    history: History,
    /// A watch from an earlier version may have had objects that were wrong, which the member would not correct.
    expired_before: u64,
    subscribers: Vec<Weak<Subscriber>>,
    /// Tells these contents from those of another load.
    identity: Arc<Held>,
}

#[derive(Clone)]
pub struct Snapshot {
    pub info: Arc<TypeInfo>,
    pub objects: SortedObjects,
    pub version: u64,
    /// Whether every object's cells can be told.
    pub has_cells: bool,
    /// When the member last showed that the objects are current.
    pub last_seen: Timestamp,
}

/// One watch's place in the history. The store moves it past the changes that do not concern it, so those wake nobody.
pub struct Subscriber {
    selection: Selection,
    pub wake: Notify,
    next: AtomicU64,
    identity: Weak<Held>,
}

/// A place in the history of one load.
#[derive(Clone)]
pub struct Cursor {
    identity: Weak<Held>,
    number: u64,
}

/// What a recorder needs to know of a store, all of one instant.
pub struct Recent {
    pub latest: Snapshot,
    /// After the change that led to `latest`.
    pub end: Cursor,
    pub current_since: Instant,
    /// Set unless the store is current.
    pub interrupted_at: Option<Instant>,
    /// The first ones after the cursor. `None` if they are gone.
    pub changes: Option<Vec<Change>>,
    pub has_more: bool,
}

impl Cursor {
    pub fn advance(&mut self, changes: usize) {
        self.number += changes as u64;
    }
}

pub enum Next {
    Event {
        event_type: EventType,
        version: u64,
        object: Arc<CachedObject>,
    },
    /// It has every change up to this version. `interrupted_at` is set if later ones may be missing.
    Nothing {
        version: u64,
        interrupted_at: Option<Instant>,
    },
    /// The changes that it needs are gone.
    Lost,
}

impl Store {
    pub fn new(type_name: &str, usage: Arc<Usage>, state_changed: watch::Sender<()>) -> Self {
        let state = CacheState::Loading;
        let message = "it is being listed, or waits for its turn".to_owned();
        let now = Instant::now();
        let inner = Mutex::new(Inner { state, message, current_since: now, interrupted_at: now, contents: None });
        Self { type_name: type_name.to_owned(), usage, state_changed, is_awaited: watch::Sender::new(true), inner }
    }

    pub fn status(&self) -> CacheStatus {
        let inner = self.inner();
        let latest = inner.contents.as_ref().map(|contents| &contents.latest);
        CacheStatus {
            type_name: self.type_name.clone(),
            state: inner.state,
            message: inner.message.clone(),
            objects: latest.map_or(0, |latest| latest.objects.count),
            bytes: latest.map_or(0, |latest| latest.objects.bytes),
            last_seen: latest.filter(|_| inner.state != CacheState::Current).map(|latest| latest.last_seen),
        }
    }

    pub fn latest(&self) -> Option<Snapshot> {
        self.inner().contents.as_ref().map(|contents| contents.latest.clone())
    }

    /// The objects of the path's type at a version, or else the latest.
    pub fn snapshot(&self, path: &ResourcePath, version: Option<u64>) -> Option<Found> {
        let inner = self.inner();
        let Contents { latest, history, .. } = inner.contents.as_ref().filter(|it| it.latest.info.served.has(path))?;
        let version = Some(version.unwrap_or(latest.version)).filter(|version| *version <= latest.version)?;
        let later = history.starting_at(history.number_after(version)?).filter(|it| it.len() <= MAX_CHANGES_UNDONE)?;
        let later: Vec<Change> = later.cloned().collect();
        let mut snapshot = Snapshot { version, ..latest.clone() };
        let is_current = inner.state == CacheState::Current;
        drop(inner);
        for change in later.iter().rev() {
            snapshot.objects.set(change.key(), change.before.clone());
        }
        Some(Found { snapshot, is_current })
    }

    /// Whether a watch from this version can be served.
    pub fn covers(&self, path: &ResourcePath, is_table: bool, version: &str) -> bool {
        self.inner().number_after(path, is_table, version).is_some()
    }

    /// Whether a watch from this version must be refused, without asking the member.
    pub fn has_expired(&self, version: &str) -> bool {
        let inner = self.inner();
        let contents = inner.contents.as_ref().filter(|_| inner.state == CacheState::Current);
        contents.is_some_and(|contents| parse_version(version).is_ok_and(|version| version < contents.expired_before))
    }

    pub fn set_awaited(&self, is_awaited: bool) {
        self.is_awaited.send_if_modified(|known| std::mem::replace(known, is_awaited) != is_awaited);
    }

    /// Completes when the store is current, or is not about to be.
    pub async fn settled(&self) {
        let _ = self.is_awaited.subscribe().wait_for(|is_awaited| !is_awaited).await;
    }

    pub fn subscribe(
        &self,
        path: &ResourcePath,
        is_table: bool,
        version: &str,
        selection: Selection,
    ) -> Option<(Arc<Subscriber>, Snapshot)> {
        let inner = &mut *self.inner();
        let next = inner.number_after(path, is_table, version)?.into();
        let Contents { latest, subscribers, identity, .. } = inner.contents.as_mut()?;
        let subscriber =
            Arc::new(Subscriber { selection, wake: Notify::new(), next, identity: Arc::downgrade(identity) });
        if subscribers.len() == subscribers.capacity() {
            subscribers.retain(|subscriber| subscriber.strong_count() > 0);
            subscribers.reserve(subscribers.len());
        }
        subscribers.push(Arc::downgrade(&subscriber));
        Some((subscriber, latest.clone()))
    }

    pub fn next(&self, subscriber: &Subscriber) -> Next {
        let inner = self.inner();
        let contents = inner.contents.as_ref().filter(|it| Arc::as_ptr(&it.identity) == subscriber.identity.as_ptr());
        let Some(Contents { latest, history, .. }) = contents else { return Next::Lost };
        let Some(changes) = history.starting_at(subscriber.next.load(Relaxed)) else { return Next::Lost };
        for change in changes {
            subscriber.next.fetch_add(1, Relaxed);
            if let Some((event_type, object)) = event(change, &subscriber.selection) {
                return Next::Event { event_type, version: change.version, object: object.clone() };
            }
        }
        let interrupted_at = (inner.state != CacheState::Current).then_some(inner.interrupted_at);
        Next::Nothing { version: latest.version, interrupted_at }
    }

    /// It has about `max_changes`, and never only some of one version.
    pub fn recent(&self, cursor: Option<&Cursor>, max_changes: usize) -> Option<Recent> {
        let inner = self.inner();
        let Contents { latest, history, identity, .. } = inner.contents.as_ref()?;
        let cursor = cursor.filter(|cursor| cursor.identity.as_ptr() == Arc::as_ptr(identity));
        let mut has_more = false;
        let changes = cursor.and_then(|cursor| history.starting_at(cursor.number)).map(|later| {
            let mut taken: Vec<Change> = Vec::new();
            for change in later {
                has_more = taken.len() >= max_changes && taken.last().is_none_or(|last| last.version != change.version);
                if has_more {
                    break;
                }
                taken.push(change.clone());
            }
            taken
        });

        Some(Recent {
            latest: latest.clone(),
            end: Cursor { identity: Arc::downgrade(identity), number: history.end() },
            current_since: inner.current_since,
            interrupted_at: (inner.state != CacheState::Current).then_some(inner.interrupted_at),
            changes,
            has_more,
        })
    }

    /// The place after this version. If the objects were loaded at a later one, the place after that. Returns which it is.
    pub fn earliest_cursor_after(&self, version: u64) -> Option<(Cursor, u64)> {
        let inner = self.inner();
        let Contents { history, identity, .. } = inner.contents.as_ref()?;
        let known = version.max(history.since_version());
        let number = history.number_after(known).filter(|number| known == version || *number == 0)?;
        Some((Cursor { identity: Arc::downgrade(identity), number }, known))
    }

    /// Replaces everything with a new list, and ends the watches.
    pub fn replace(&self, latest: Snapshot, expires_earlier_versions: bool) {
        let contents = Contents {
            history: History::new(latest.version, &self.usage),
            expired_before: if expires_earlier_versions { latest.version } else { 0 },
            subscribers: Vec::new(),
            identity: Arc::new(self.usage.hold(TYPE_INFO_BYTES)),
            latest,
        };
        let former = self.inner().contents.replace(contents);
        former.iter().for_each(Contents::wake_all);
    }

    pub fn clear(&self) {
        let former = self.inner().contents.take();
        former.iter().for_each(Contents::wake_all);
    }

    /// Applies all changes of one version at once: each key's new object, or none. With no change it is a bookmark.
    pub fn apply(&self, version: u64, changes: Vec<(String, Option<Arc<CachedObject>>)>) {
        let inner = &mut *self.inner();
        let Some(contents) = inner.contents.as_mut().filter(|it| version >= it.latest.version) else { return };
        if changes.is_empty() {
            contents.wake_all();
        }

        let Contents { latest, history, subscribers, .. } = contents;
        latest.version = version;
        if inner.state == CacheState::Current {
            latest.last_seen = Timestamp::now();
        }

        self.usage.events.fetch_add(changes.len() as u64, Relaxed);
        for (key, after) in changes {
            latest.has_cells &= after.as_ref().is_none_or(|after| after.has_cells);
            let before = latest.objects.set(key.as_bytes(), after.clone());
            let number = history.end();
            let change = Change { version, before, after, at: Instant::now() };
            subscribers.retain(|subscriber| {
                let Some(subscriber) = subscriber.upgrade() else { return false };
                if subscriber.next.load(Relaxed) == number && event(&change, &subscriber.selection).is_none() {
                    subscriber.next.store(number + 1, Relaxed);
                } else {
                    subscriber.wake.notify_one();
                }
                true
            });
            history.push(change);
        }
        history.trim();
    }

    pub fn trim_history(&self) {
        self.inner().contents.iter_mut().for_each(|contents| contents.history.trim());
    }

    /// Records that the member was seen to be ready at that time. That counts only while the store is current.
    pub fn seen_at(&self, time: Timestamp) {
        let inner = &mut *self.inner();
        if let Some(contents) = inner.contents.as_mut().filter(|_| inner.state == CacheState::Current) {
            contents.latest.last_seen = contents.latest.last_seen.max(time);
        }
    }

    /// With objects that are not current, `Loading` and `Failed` become `LastKnown`. Returns whether the state changed.
    pub fn set_state(&self, state: CacheState, message: &str) -> bool {
        let inner = &mut *self.inner();
        let is_last_known = matches!(state, CacheState::Loading | CacheState::Failed)
            && inner.contents.is_some()
            && matches!(inner.state, CacheState::Current | CacheState::LastKnown);
        let state = if is_last_known { CacheState::LastKnown } else { state };
        if state == CacheState::Current {
            self.set_awaited(false);
        }

        if (state, message) == (inner.state, &inner.message) {
            return false;
        }
        match (inner.state == CacheState::Current, state == CacheState::Current) {
            (true, false) => inner.interrupted_at = Instant::now(),
            (false, true) => inner.current_since = Instant::now(),
            _ => {}
        }
        inner.contents.iter().for_each(Contents::wake_all);
        message.clone_into(&mut inner.message);
        self.state_changed.send_replace(());
        std::mem::replace(&mut inner.state, state) != state
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn number_after(&self, path: &ResourcePath, is_table: bool, version: &str) -> Option<u64> {
        let Contents { latest, history, .. } = self.contents.as_ref().filter(|_| self.state == CacheState::Current)?;
        let is_served = latest.info.served.has(path) && (latest.has_cells || !is_table);
        history.number_after(parse_version(version).ok().filter(|version| is_served && *version <= latest.version)?)
    }
}

impl Contents {
    fn wake_all(&self) {
        self.subscribers.iter().filter_map(Weak::upgrade).for_each(|subscriber| subscriber.wake.notify_one());
    }
}

/// As from kube-apiserver, an object that is deleted or stops matching is sent as it was before.
fn event<'a>(change: &'a Change, selection: &Selection) -> Option<(EventType, &'a Arc<CachedObject>)> {
    let matching = |object: &'a Option<Arc<CachedObject>>| object.as_ref().filter(|object| selection.matches(object));
    match (matching(&change.before), matching(&change.after)) {
        (None, None) => None,
        (None, Some(after)) => Some((EventType::Added, after)),
        (Some(_), Some(after)) => Some((EventType::Modified, after)),
        (Some(before), None) => Some((EventType::Deleted, before)),
    }
}
