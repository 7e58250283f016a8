//! Shares the processors among queries, so that none holds up a probe or another user.
//!
//! Light work runs on the threads that serve requests, in slices of about a millisecond. Between two slices a request
//! queues behind its own user's, so a user with many queries gets no more turns than a user with a few.
//!
//! Work that does not fit in a slice gets a thread of its own, which the operating system can interrupt. One user gets
//! threads for half of the processors, and the rest of her work waits.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{block_in_place, yield_now};

/// In bytes read, as `Work` counts.
pub const SLICE_WORK: usize = 1 << 20;

pub static PROCESSORS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
/// Enough for at least four users, so that a short job seldom waits for another user's long one.
static THREADS: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(4 * threads_per_user())));

fn threads_per_user() -> usize {
    PROCESSORS.div_ceil(2)
}

pub(super) struct UserTurns {
    slices: Semaphore,
    threads: Arc<Semaphore>,
}

impl Default for UserTurns {
    fn default() -> Self {
        Self { slices: Semaphore::new(*PROCESSORS), threads: Arc::new(Semaphore::new(threads_per_user())) }
    }
}

/// One request's.
pub struct Turns {
    user: Arc<UserTurns>,
    spent_in_slice: AtomicUsize,
}

/// The right to one job on a thread of its own.
pub struct ThreadTurn {
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

impl Turns {
    pub(super) fn new(user: Arc<UserTurns>) -> Self {
        Self { user, spent_in_slice: AtomicUsize::new(0) }
    }

    /// Called for most items, so it takes no lock. Two tasks of one request may lose each other's update, which only
    /// lengthens a slice.
    pub fn spend(&self, work: usize) {
        self.spent_in_slice.store(self.spent_in_slice.load(Relaxed).saturating_add(work), Relaxed);
    }

    pub fn is_slice_spent(&self) -> bool {
        self.spent_in_slice.load(Relaxed) >= SLICE_WORK
    }

    /// The permit is not held during the slice, which may wait for a member.
    pub async fn next_slice(&self) {
        let _permit = self.user.slices.acquire().await;
        yield_now().await;
        self.spent_in_slice.store(0, Relaxed);
    }

    pub async fn thread(&self) -> ThreadTurn {
        let of_user = self.user.threads.clone().acquire_owned().await.ok();
        let of_server = THREADS.clone().acquire_owned().await.ok();
        ThreadTurn { _permits: [of_user, of_server] }
    }
}

impl ThreadTurn {
    /// The runtime's other tasks move to another thread meanwhile.
    pub fn run<T>(self, job: impl FnOnce() -> T) -> T {
        block_in_place(job)
    }
}
