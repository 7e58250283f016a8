//! What the records of all members share.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::clock::Clock;
use super::config::StoreLocation;
use super::store::Database;
use crate::api::interval::Interval;

/// Each holds a list of the objects that differ.
const RESYNCS_AT_ONCE: usize = 2;

/// The intervals by which a recorder runs.
#[derive(Clone, Copy)]
pub struct Pace {
    pub round: Duration,
    /// A span with no changes is extended this often. After a crash, the gap begins up to this much too early.
    pub heartbeat: Duration,
    /// A writer that has not moved the head for this long is taken to be gone.
    pub silence: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        let [heartbeat, silence] = [4, 15].map(|seconds| Interval::from_secs(seconds).get());
        Self { round: Duration::from_millis(500), heartbeat, silence }
    }
}

pub struct Context {
    pub pace: Pace,
    pub database: Database,
    pub clock: Clock,
    pub resyncs: Semaphore,
    /// How many versions this process has stored, and how many gaps it has closed.
    pub versions: AtomicU64,
    pub gaps: AtomicU64,
}

impl Context {
    pub fn new(location: StoreLocation, clock: Clock, pace: Pace) -> Self {
        Self {
            pace,
            database: Database::new(location),
            clock,
            resyncs: Semaphore::new(RESYNCS_AT_ONCE),
            versions: AtomicU64::new(0),
            gaps: AtomicU64::new(0),
        }
    }
}
