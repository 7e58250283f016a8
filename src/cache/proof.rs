//! Proves that a store equals its member, while the watch goes on changing both.
//!
//! Versions and counts prove nothing. After etcd is restored from a snapshot, the member uses the same versions again for
//! other changes, and a CRD's new default changes objects with no new version. So the member is listed, and each object's
//! digest is compared with the store's.
//!
//! The list is of one version, and the watch may be before or after it:
//!
//! - An object that the watch changed after the list's version is not compared. Its event was the whole object.
//! - Any other difference must be removed by an event up to that version. The proof holds as soon as none is left. It
//!   fails if one is left when the watch reaches that version or falls silent.
//!
//! So no event delays the verdict, however busy the member is.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::describe::describe;
use super::error::CacheError;
use super::intervals::Intervals;
use super::load::{ListedDigests, Loader};
use super::object::Digest;
use super::store::Snapshot;
use super::upstream::Upstream;
use crate::members::MemberError;

/// It outlives a watch that ends and is resumed at once, so a list may take longer than a proxy lets a watch last.
pub struct Proof {
    intervals: Intervals,
    /// When the store was last shown to equal the member. `None` if there has been an outage since.
    proven_at: Option<Instant>,
    state: ProofState,
}

enum ProofState {
    Due(Instant),
    Listing(Listing),
    Comparing(Comparison),
}

struct Listing {
    task: AbortOnDropHandle<Result<ListedDigests, CacheError>>,
    /// The store's version when the list was requested.
    version_before: u64,
    /// By key, the version of each deletion since. The store itself has the versions of other changes.
    deletions: HashMap<Digest, u64>,
}

struct Comparison {
    listed: ListedDigests,
    differing_keys: HashSet<Digest>,
    /// When the list ended, or the last event came.
    quiet_since: Instant,
}

impl Proof {
    /// For a store that has just been listed.
    pub fn proven(intervals: Intervals) -> Self {
        // The jitter keeps the members that were loaded together from being listed together.
        let due = Instant::now() + intervals.proof.mul_f64(1.0 - fastrand::f64() / 4.0);
        Self { intervals, proven_at: Some(Instant::now()), state: ProofState::Due(due) }
    }

    pub fn unproven(intervals: Intervals) -> Self {
        Self { intervals, proven_at: None, state: ProofState::Due(Instant::now()) }
    }

    pub fn is_proven(&self) -> bool {
        self.proven_at.is_some()
    }

    /// Makes it due as soon as `pause` has passed since the last proof.
    pub fn bring_forward(&mut self, pause: Duration) {
        if let (ProofState::Due(due), Some(proven_at)) = (&mut self.state, self.proven_at) {
            *due = (proven_at + pause).min(*due);
        }
    }

    /// When `advance` has something to do, unless an event or the list comes first.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.state {
            ProofState::Due(due) => Some(*due),
            ProofState::Listing(_) => None,
            ProofState::Comparing(comparison) => Some(comparison.quiet_since + self.intervals.max_lag),
        }
    }

    /// Completes when the list has ended. Its result is for `compare`. Safe to cancel.
    pub async fn listed(&mut self) -> Result<ListedDigests, CacheError> {
        let ProofState::Listing(listing) = &mut self.state else { return std::future::pending().await };
        (&mut listing.task).await.map_err(|_| MemberError::unavailable("the server is stopping"))?
    }

    pub fn compare(&mut self, listed: Result<ListedDigests, CacheError>, stored: &Snapshot) -> Result<(), CacheError> {
        let retry = ProofState::Due(Instant::now() + self.intervals.min_time_between_proofs);
        let ProofState::Listing(listing) = std::mem::replace(&mut self.state, retry) else { return Ok(()) };
        let may_wait = self.proven_at.is_some_and(|at| at.elapsed() < self.intervals.proof * 2);
        let listed = match listed {
            Ok(listed) => listed,
            Err(CacheError::Interrupted(_) | CacheError::Expired(_)) if may_wait => return Ok(()),
            Err(error) => {
                *self = Self::unproven(self.intervals);
                return Err(error);
            }
        };

        if listed.version < listing.version_before {
            return Err(CacheError::Restored("its version has gone back"));
        }
        let differing_keys = differing_keys(&listed, stored, &listing.deletions);
        self.state = ProofState::Comparing(Comparison { listed, differing_keys, quiet_since: Instant::now() });
        Ok(())
    }

    /// To be called for each change that the store takes. With no digest, the object was deleted.
    pub fn observe(&mut self, version: u64, key: &str, object: Option<Digest>) {
        match &mut self.state {
            ProofState::Listing(listing) if object.is_none() => {
                listing.deletions.insert(Digest::of(key.as_bytes()), version);
            }
            ProofState::Comparing(comparison) if version <= comparison.listed.version => {
                let key = Digest::of(key.as_bytes());
                comparison.quiet_since = Instant::now();
                if comparison.listed.objects.get(&key).copied() == object {
                    comparison.differing_keys.remove(&key);
                } else {
                    comparison.differing_keys.insert(key);
                }
            }
            _ => {}
        }
    }

    /// Starts the list when it is due, and gives the verdict when there is one. Returns the list's version if the proof
    /// has just been found to hold.
    pub fn advance(
        &mut self,
        upstream: &Upstream,
        loader: &Loader,
        stored: &Snapshot,
    ) -> Result<Option<u64>, CacheError> {
        let is_at_deadline = self.deadline().is_some_and(|deadline| deadline <= Instant::now());
        match &self.state {
            ProofState::Due(_) if is_at_deadline => {
                self.state = ProofState::Listing(self.start_list(upstream.clone(), loader.clone(), stored));
                Ok(None)
            }
            ProofState::Comparing(comparison) if comparison.differing_keys.is_empty() => {
                let version = comparison.listed.version;
                *self = Self::proven(self.intervals);
                Ok(Some(version))
            }
            ProofState::Comparing(comparison) if is_at_deadline || stored.version >= comparison.listed.version => {
                Err(match self.is_proven() {
                    true => CacheError::Differs,
                    false => CacheError::Restored("its objects are not those that its watch leads to"),
                })
            }
            _ => Ok(None),
        }
    }

    fn start_list(&self, upstream: Upstream, loader: Loader, stored: &Snapshot) -> Listing {
        let info = Arc::clone(&stored.info);
        // A member that has just returned gets no request that can wait.
        let checks_type = self.is_proven();
        let list = async move {
            if checks_type && describe(&*upstream.reader, info.served.clone(), info.health.clone()).await?.info != *info
            {
                return Err(CacheError::TypeChanged("it serves the type in another way now"));
            }
            loader.digests(&*upstream.reader, &info).await
        };
        let task = AbortOnDropHandle::new(tokio::spawn(list.in_current_span()));
        Listing { task, version_before: stored.version, deletions: HashMap::new() }
    }
}

fn differing_keys(listed: &ListedDigests, stored: &Snapshot, deletions: &HashMap<Digest, u64>) -> HashSet<Digest> {
    let is_deleted_later = |key: &Digest| deletions.get(key).is_some_and(|version| *version > listed.version);
    let mut differing: HashSet<Digest> = listed.objects.keys().copied().filter(|key| !is_deleted_later(key)).collect();
    for object in stored.objects.iter() {
        let key = Digest::of(object.key());
        if object.version > listed.version || listed.objects.get(&key) == Some(&object.digest) {
            differing.remove(&key);
        } else {
            differing.insert(key);
        }
    }
    differing
}
