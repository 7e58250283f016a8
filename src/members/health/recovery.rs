//! What the open watches of one member share when it returns: their turns to reconnect, and what is known of a restore.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// Between two turns in the first second. A turn may cost a review, a list and a watch, and the probe sends requests too.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// The pause is halved each second, down to this.
const MIN_PAUSE: Duration = Duration::from_millis(5);
/// After this long with no turn, the pause is the first again.
const IDLE_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Recovery {
    since_return: Mutex<SinceReturn>,
    expiries: watch::Sender<Expiries>,
}

#[derive(Default)]
struct SinceReturn {
    turns: Option<Turns>,
    /// By type, a version that the member is known to have reached.
    versions: HashMap<String, u64>,
}

#[derive(Clone, Copy)]
struct Turns {
    first: Instant,
    last: Instant,
}

/// The open watches whose clients may hold objects that no event will correct.
pub enum Expiry {
    AllTypes,
    Type(String),
}

/// How many there have been of each.
#[derive(Default)]
struct Expiries {
    of_all_types: u64,
    by_type: HashMap<String, u64>,
}

impl Recovery {
    /// To be called whenever the member becomes ready or ceases to be.
    pub(super) fn reset(&self) {
        *self.since_return() = SinceReturn::default();
    }

    /// Waits until one more watch may reconnect.
    pub async fn turn(&self) {
        let turn = self.reserve_turn();
        if turn > Instant::now() {
            sleep_until(turn).await;
        }
    }

    /// Each watch gets its time at once. In a queue, a busy server's delay in waking one would add up over all of them.
    fn reserve_turn(&self) -> Instant {
        let now = Instant::now();
        let mut since_return = self.since_return();
        let turns = match since_return.turns.filter(|turns| now < turns.last + IDLE_TIME) {
            Some(Turns { first, last }) => {
                let halvings = (last - first).as_secs().min(8);
                let pause = (FIRST_PAUSE / (1 << halvings)).max(MIN_PAUSE);
                Turns { first, last: now.max(last + pause) }
            }
            None => Turns { first: now, last: now },
        };
        since_return.turns.insert(turns).last
    }

    /// Whether the member has been seen at this version of the type, or a later one, since it returned.
    pub fn has_reached(&self, type_name: &str, version: u64) -> bool {
        self.since_return().versions.get(type_name).is_some_and(|reached| *reached >= version)
    }

    pub fn record_version(&self, type_name: String, version: u64) {
        self.since_return().versions.insert(type_name, version);
    }

    pub fn expire(&self, expiry: Expiry) {
        self.expiries.send_modify(|expiries| match expiry {
            Expiry::AllTypes => expiries.of_all_types += 1,
            Expiry::Type(type_name) => *expiries.by_type.entry(type_name).or_default() += 1,
        });
    }

    /// Completes at the first expiry of the type's watches after this call, even one before the future is polled.
    pub fn expired(&self, type_name: String) -> impl Future<Output = ()> + Send + use<> {
        let count = move |it: &Expiries| it.of_all_types + it.by_type.get(&type_name).copied().unwrap_or(0);
        let mut expiries = self.expiries.subscribe();
        let before = count(&expiries.borrow());
        async move {
            let is_member_gone = expiries.wait_for(|expiries| count(expiries) != before).await.is_err();
            if is_member_gone {
                std::future::pending().await
            }
        }
    }

    fn since_return(&self) -> MutexGuard<'_, SinceReturn> {
        self.since_return.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
