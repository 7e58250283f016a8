//! How many requests may be in flight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::api::user::UserInfo;
use crate::server::error::LimitError;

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
    was_used: bool,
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
    pub fn admit(&self, user: &UserInfo, is_long_running: bool) -> Result<Permit, LimitError> {
        let pool = if is_long_running { &self.watches } else { &self.requests };
        let what = pool.what;
        let share = pool.capacity.div_ceil(2);
        let mut taken = pool.taken();
        let own = taken.by_user.get(&user.name).copied().unwrap_or_default();
        if pool.capacity > 0 && (own >= share || taken.total >= pool.capacity) {
            let who = if own >= share { format!("you have {own}") } else { format!("there are {}", taken.total) };
            let message =
                format!("{who} {what} in flight, which is the most that --max-{what}-inflight allows: try again later");
            return Err(LimitError::TooManyRequests(message));
        }

        taken.total += 1;
        taken.was_used = true;
        taken.by_user.insert(user.name.clone(), own + 1);
        Ok(Permit { pool: pool.clone(), user: user.name.clone() })
    }

    /// Whether any request has been in flight since the last call.
    pub fn were_used(&self) -> bool {
        let was_used = |pool: &Arc<Pool>| {
            let taken = &mut *pool.taken();
            std::mem::replace(&mut taken.was_used, taken.total > 0)
        };
        was_used(&self.requests) | was_used(&self.watches)
    }

    pub fn requests_in_flight(&self) -> usize {
        self.requests.taken().total
    }

    pub fn watches_in_flight(&self) -> usize {
        self.watches.taken().total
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
