//! Waiting on conditions.

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it can allow for a loaded machine.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
/// An attempt is mostly a request on a new TLS connection, which takes CPU time from what is being waited for.
const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(300);

/// Tries until `attempt` succeeds. After a minute, panics with `what` and the last error.
#[track_caller]
pub fn wait_for<T, E: Debug>(what: &str, attempt: impl FnMut() -> Result<T, E>) -> T {
    wait_up_to(TIMEOUT, what, attempt)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()).ok_or(false));
}

#[track_caller]
pub fn eventually_eq<T: PartialEq<W> + Debug, W: Debug>(mut observe: impl FnMut() -> T, wanted: W) {
    wait_for(&format!("{wanted:?}"), || match observe() {
        seen if seen == wanted => Ok(()),
        seen => Err(seen),
    });
}

#[track_caller]
pub(crate) fn wait_up_to<T, E: Debug>(timeout: Duration, what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) if start.elapsed() > timeout => panic!("waited {timeout:?} for {what}; last saw {last:?}"),
            Err(_) => thread::sleep((start.elapsed() / 4).clamp(MIN_PAUSE, MAX_PAUSE)),
        }
    }
}
