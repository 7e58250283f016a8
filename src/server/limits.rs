//! How large a request may be, and how many may be in flight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::StatusCode;
use http::request::Parts;
use serde_json::json;

use crate::api::status::Status;
use crate::members::Caller;

/// Twice the longest continue token, and within the 64 KiB that hyper reads.
const MAX_URL_BYTES: usize = 60 << 10;
const MAX_HEADER_BYTES: usize = 256 << 10;
/// What a connection reads of a request's head. Past this the refusal is the protocol's own, with no `Status`.
pub const MAX_HEAD_BYTES: usize = 512 << 10;
/// The hub sends a header for each of a caller's groups.
pub const MAX_HEADERS: usize = 2000;

pub struct Limits {
    requests: Arc<Pool>,
    watches: Arc<Pool>,
}

struct Pool {
    what: &'static str,
    /// Zero for no limit.
    capacity: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_user: HashMap<String, usize>,
}

pub struct Permit {
    pool: Arc<Pool>,
    user: String,
}

impl Limits {
    pub fn new(requests: usize, watches: usize) -> Self {
        let pool = |what, capacity| Arc::new(Pool { what, capacity, taken: Mutex::default() });
        Self { requests: pool("requests", requests), watches: pool("watches", watches) }
    }

    /// Refuses at once and never queues. One user gets half of the capacity.
    pub(super) fn admit(&self, caller: &Caller, is_long_running: bool) -> Result<Permit, Status> {
        let pool = if is_long_running { &self.watches } else { &self.requests };
        let (what, share) = (pool.what, pool.capacity.div_ceil(2));
        let mut taken = pool.taken();
        let own = taken.by_user.get(&caller.name).copied().unwrap_or_default();
        if pool.capacity > 0 && (own >= share || taken.total >= pool.capacity) {
            let who = if own >= share { format!("you have {own}") } else { format!("there are {}", taken.total) };
            let message =
                format!("{who} {what} in flight, which is the most that --max-{what}-inflight allows: try again later");
            return Err(
                Status::new(StatusCode::TOO_MANY_REQUESTS, message).with_details(json!({"retryAfterSeconds": 1}))
            );
        }
        taken.total += 1;
        taken.by_user.insert(caller.name.clone(), own + 1);
        Ok(Permit { pool: pool.clone(), user: caller.name.clone() })
    }

    /// Requests, and watches.
    pub(super) fn in_flight(&self) -> (usize, usize) {
        (self.requests.taken().total, self.watches.taken().total)
    }
}

impl Pool {
    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.pool.taken();
        taken.total -= 1;
        match taken.by_user.get_mut(&self.user) {
            Some(own) if *own > 1 => *own -= 1,
            _ => drop(taken.by_user.remove(&self.user)),
        }
    }
}

pub fn check_size(head: &Parts) -> Result<(), Status> {
    if head.uri.path_and_query().is_some_and(|url| url.as_str().len() > MAX_URL_BYTES) {
        return Err(Status::new(StatusCode::URI_TOO_LONG, format!("a URL may have {} KiB", MAX_URL_BYTES >> 10)));
    }
    if head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>() > MAX_HEADER_BYTES {
        let message = format!("a request's headers may have {} KiB", MAX_HEADER_BYTES >> 10);
        return Err(Status::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, message));
    }
    Ok(())
}
