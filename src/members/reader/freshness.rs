//! How fresh an answer must be, and how fresh each member's part of it was.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::api::outcome::{ClusterOutcome, Reason};

/// Begins the version and the continue tokens of last known objects. They are good only while the member is down, so a
/// client that holds such objects lists again when it is back.
pub const LAST_KNOWN_PREFIX: &str = "last-known:";
/// Begins the version and the continue tokens of recorded objects.
pub const PAST_PREFIX: &str = "past:";

#[derive(Clone, Copy, Debug, Default)]
pub struct Freshness {
    /// The member must answer.
    pub is_live: bool,
    /// The member must answer lists, so that callers read their own writes.
    pub is_by_name: bool,
    /// Objects of up to this age may stand in for a member that is down.
    pub last_known: Option<Duration>,
    /// The objects are to be those of this past moment.
    pub at: Option<Timestamp>,
}

impl Freshness {
    /// The moment up to which ages count.
    pub fn now(&self) -> Timestamp {
        self.at.unwrap_or_else(Timestamp::now)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum AnswerSource {
    Member,
    Cache,
    LastKnown { last_seen: Timestamp, cause: String },
}

/// For one request, the members that did not answer themselves.
#[derive(Default)]
pub struct AnswerSources(Mutex<BTreeMap<Arc<str>, AnswerSource>>);

impl AnswerSources {
    pub fn record(&self, cluster: &Arc<str>, source: AnswerSource) {
        match source {
            AnswerSource::Member => self.by_cluster().remove(cluster),
            other => self.by_cluster().insert(cluster.clone(), other),
        };
    }

    /// If the member's objects are the last known ones.
    pub fn last_seen(&self, cluster: &str) -> Option<Timestamp> {
        if let AnswerSource::LastKnown { last_seen, .. } = self.by_cluster().get(cluster)? {
            Some(*last_seen)
        } else {
            None
        }
    }

    /// For a member whose objects are in the answer.
    pub fn outcome_of(&self, cluster: &str) -> ClusterOutcome {
        match self.by_cluster().get(cluster) {
            Some(AnswerSource::LastKnown { last_seen, cause }) => {
                let last_seen = Timestamp::from_second(last_seen.as_second()).ok();
                ClusterOutcome { last_seen, ..ClusterOutcome::new(cluster, Reason::LastKnown, cause) }
            }
            _ => ClusterOutcome::new(cluster, Reason::Answered, ""),
        }
    }

    pub fn by_cluster(&self) -> MutexGuard<'_, BTreeMap<Arc<str>, AnswerSource>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
