//! Every interval by which a reflector runs.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Intervals {
    pub min_backoff: Duration,
    pub max_backoff: Duration,
    /// A watch of proven objects that lasted this long ends the backoff.
    pub stable_time: Duration,
    pub max_wait_for_room: Duration,
    /// Between two lists of one object, which show how far the member is.
    pub check: Duration,
    /// A watch that brings nothing for this long has caught up.
    pub quiet_time: Duration,
    pub max_lag: Duration,
    /// Bookmarks come each minute. With none the watch may be dead, and the member may soon compact its version.
    pub max_silence: Duration,
    /// The deletions of Events that expire together have one version, and follow each other within this time.
    pub same_version_time: Duration,
    /// The longest time from one proof to the start of the next.
    pub proof: Duration,
    /// A proxy that ends each watch after seconds must not cause a list each time.
    pub min_time_between_proofs: Duration,
}

impl Default for Intervals {
    fn default() -> Self {
        Self {
            min_backoff: Duration::from_millis(100),
            max_backoff: Duration::from_secs(60),
            stable_time: Duration::from_secs(10),
            max_wait_for_room: Duration::from_secs(3600),
            check: Duration::from_secs(40),
            quiet_time: Duration::from_secs(1),
            max_lag: Duration::from_secs(5),
            max_silence: Duration::from_secs(180),
            same_version_time: Duration::from_millis(100),
            proof: Duration::from_secs(15 * 60),
            min_time_between_proofs: Duration::from_secs(60),
        }
    }
}
