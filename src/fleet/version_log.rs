//! What expands the short version of an event: for each watch of a wide fleet, its members' recent versions.
//!
//! A log is a hint that any replica can do without. A client whose version no log covers gets a 410, and lists again.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_util::sync::{CancellationToken, DropGuard};

use super::cursor::{CursorId, LogPosition};
use crate::memory::{Charge, MemoryAccount};

/// More events than the connections between kubefan and a client hold.
pub const MAX_CHANGES: usize = 4096;
/// A client whose connection broke comes back within its longest backoff, which in client-go is 30 s with jitter.
pub const KEPT_AFTER_END: Duration = Duration::from_secs(60);
/// A member's id and version, with its allocation.
const ENTRY_BYTES: usize = 64;

type Shared<T> = Arc<Mutex<T>>;

#[derive(Clone, Default)]
pub struct VersionLogs(Shared<HashMap<u64, Shared<Versions>>>);

/// One watch's.
pub struct VersionLog {
    id: u64,
    versions: Shared<Versions>,
    _ends: DropGuard,
}

struct Versions {
    present: BTreeMap<CursorId, Box<str>>,
    /// For each of the latest changes, the member's version before it.
    replaced: VecDeque<(CursorId, Option<Box<str>>)>,
    changes: u64,
    memory: Charge,
}

impl VersionLogs {
    pub fn open(&self, members: Vec<(CursorId, String)>, account: &MemoryAccount) -> VersionLog {
        let id = fastrand::u64(..);
        let present = members.into_iter().map(|(id, version)| (id, version.into())).collect();
        let memory = account.open_another().charge(0);
        let versions = Arc::new(Mutex::new(Versions { present, replaced: VecDeque::new(), changes: 0, memory }));
        lock(&versions).charge();
        lock(&self.0).insert(id, versions.clone());

        let end = CancellationToken::new();
        let log = VersionLog { id, versions, _ends: end.clone().drop_guard() };
        let logs = self.clone();
        tokio::spawn(async move {
            end.cancelled().await;
            tokio::time::sleep(KEPT_AFTER_END).await;
            lock(&logs.0).remove(&id);
        });
        log
    }

    /// Every member's version at the position.
    pub fn read(&self, position: LogPosition) -> Option<Vec<(CursorId, String)>> {
        let versions = lock(&self.0).get(&position.log)?.clone();
        let versions = lock(&versions);
        let later = usize::try_from(versions.changes.checked_sub(position.changes)?).ok()?;
        let first_later = versions.replaced.len().checked_sub(later)?;

        let mut members = versions.present.clone();
        for (id, before) in versions.replaced.range(first_later..).rev() {
            match before {
                Some(version) => members.insert(*id, version.clone()),
                None => members.remove(id),
            };
        }
        Some(members.into_iter().map(|(id, version)| (id, version.into())).collect())
    }
}

impl VersionLog {
    /// A member with no version is one of which the client holds nothing.
    pub fn record<'a>(&self, moved: impl Iterator<Item = (CursorId, Option<&'a str>)>) -> LogPosition {
        let mut versions = lock(&self.versions);
        for (id, version) in moved {
            let before = match version {
                Some(version) => versions.present.insert(id, version.into()),
                None => versions.present.remove(&id),
            };
            if versions.replaced.len() == MAX_CHANGES {
                versions.replaced.pop_front();
            }
            versions.replaced.push_back((id, before));
            versions.changes += 1;
        }
        versions.charge();
        LogPosition { log: self.id, changes: versions.changes }
    }
}

impl Versions {
    fn charge(&mut self) {
        self.memory.resize((self.present.len() + self.replaced.len()) * ENTRY_BYTES);
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
