//! One memory budget for all requests.
//!
//! Each request has a `MemoryAccount`. Before it asks members, it reserves an estimate by its fan-out, which fails if the
//! budget or the user's half of it is spent. Whatever then holds memory for it (a page, a member's watch, a chunk on its
//! way to the caller) owns a `Charge`, which is taken out of the reservation first and released on drop. A charge never
//! fails, since the bytes are there already. Instead, while more is charged than allowed, requests whose callers have
//! stopped reading are shed. Estimates can be wrong, so the server also reports the process's real size.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// A request is stalled once its caller has read nothing for this long.
const STALLED_AFTER: Duration = Duration::from_secs(1);
/// After one of a user's requests is shed, she is refused for this long, unless she reads the rest.
const REFUSED_AFTER_SHEDDING: Duration = Duration::from_secs(5);
/// A dashboard asks for many lists at once, and they end soon. So a few of one user's requests may wait for room.
const MAX_WAIT: Duration = Duration::from_secs(2);
const MAX_WAITING_PER_USER: usize = 16;
const WAIT_STEP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum OverBudget {
    #[error("your requests hold your share of the server's --memory-budget: read or close some, or try again later")]
    User,
    #[error("the server's --memory-budget is spent: try again later")]
    Server,
}

pub struct MemoryBudget {
    /// For the whole process.
    pub limit: usize,
    /// What the process needs with no request.
    idle_size: AtomicUsize,
    charged: AtomicUsize,
    /// The process is larger than the limit, whatever has been charged.
    is_exceeded: AtomicBool,
    shed: AtomicU64,
    /// Wakes when something is reserved.
    pub activity: Notify,
    accounts: Mutex<Accounts>,
}

#[derive(Default)]
struct Accounts {
    next_id: u64,
    by_user: HashMap<Arc<str>, UserAccounts>,
}

#[derive(Default)]
struct UserAccounts {
    usage: Arc<UserUsage>,
    accounts: HashMap<u64, Weak<MemoryAccount>>,
}

#[derive(Default)]
struct UserUsage {
    charged: AtomicUsize,
    waiting: AtomicUsize,
    last_shed: Mutex<Option<Instant>>,
}

impl UserUsage {
    fn last_shed(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_shed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct MemoryAccount {
    budget: Arc<MemoryBudget>,
    user: Arc<str>,
    id: u64,
    usage: Arc<UserUsage>,
    charged: AtomicUsize,
    /// The part of `charged` that is reserved, and that no `Charge` has taken yet.
    reserved: AtomicUsize,
    unread_since: Mutex<Option<Instant>>,
    is_shed: AtomicBool,
    abort: CancellationToken,
}

/// Releases what is left of the reservation on drop.
#[must_use]
pub struct Reservation(Arc<MemoryAccount>);

pub struct Charge {
    account: Arc<MemoryAccount>,
    bytes: usize,
}

impl MemoryBudget {
    /// `usize::MAX` is no limit.
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            idle_size: AtomicUsize::new(0),
            charged: AtomicUsize::new(0),
            is_exceeded: AtomicBool::new(false),
            shed: AtomicU64::new(0),
            activity: Notify::new(),
            accounts: Mutex::default(),
        })
    }

    /// Shedding the request cancels `abort`.
    pub fn open_account(self: &Arc<Self>, user: &str, abort: CancellationToken) -> Arc<MemoryAccount> {
        let accounts = &mut *self.accounts();
        accounts.next_id += 1;
        let (user, id) = (Arc::<str>::from(user), accounts.next_id);
        let of_user = accounts.by_user.entry(user.clone()).or_default();
        let account = Arc::new(MemoryAccount {
            budget: self.clone(),
            user,
            id,
            usage: of_user.usage.clone(),
            charged: AtomicUsize::new(0),
            reserved: AtomicUsize::new(0),
            unread_since: Mutex::default(),
            is_shed: AtomicBool::new(false),
            abort,
        });
        of_user.accounts.insert(id, Arc::downgrade(&account));
        account
    }

    pub fn charged(&self) -> usize {
        self.charged.load(Relaxed)
    }

    pub fn shed_requests(&self) -> u64 {
        self.shed.load(Relaxed)
    }

    pub fn set_idle_size(&self, bytes: usize) {
        self.idle_size.store(bytes, Relaxed);
    }

    /// Sheds stalled requests while a user or the server is past its limit. `excess` is by how much the process's real
    /// size is above the budget.
    pub fn enforce(&self, excess: usize) {
        self.is_exceeded.store(excess > 0, Relaxed);
        let over_share = |(name, user): (&Arc<str>, &UserAccounts)| {
            let excess = user.usage.charged.load(Relaxed).saturating_sub(self.share());
            (excess > 0).then(|| (name.clone(), excess))
        };
        let users: Vec<_> = self.accounts().by_user.iter().filter_map(over_share).collect();
        for (user, excess) in users {
            self.shed_largest(excess, Some(&user), MemoryAccount::is_stalled);
        }
        self.shed_largest(excess.max(self.charged().saturating_sub(self.capacity())), None, MemoryAccount::is_stalled);
    }

    /// The last resort: sheds requests that are being read too.
    pub fn shed_any(&self, bytes: usize) {
        self.shed_largest(bytes, None, |account| account.charged.load(Relaxed) > 0);
    }

    /// Takes from the users who hold most, and of their requests the largest.
    fn shed_largest(&self, mut bytes: usize, user: Option<&str>, is_eligible: impl Fn(&MemoryAccount) -> bool) {
        if bytes == 0 {
            return;
        }
        let mut accounts = self.accounts_of(user);
        accounts.retain(|account| !account.is_shed() && is_eligible(account));
        accounts.sort_by_cached_key(|it| Reverse((it.usage.charged.load(Relaxed), it.charged.load(Relaxed))));
        for account in accounts {
            let charged = account.charged.load(Relaxed);
            tracing::debug!(user = ?account.user, bytes = charged, "shedding a request");
            account.is_shed.store(true, Relaxed);
            account.abort.cancel();
            *account.usage.last_shed() = Some(Instant::now());
            self.shed.fetch_add(1, Relaxed);
            bytes = bytes.saturating_sub(charged);
            if bytes == 0 {
                return;
            }
        }
    }

    /// Dropping an account takes the lock, so the accounts are handed out of it.
    fn accounts_of(&self, user: Option<&str>) -> Vec<Arc<MemoryAccount>> {
        let live = |user: &UserAccounts| user.accounts.values().filter_map(Weak::upgrade).collect::<Vec<_>>();
        let accounts = self.accounts();
        match user {
            Some(user) => accounts.by_user.get(user).map(live).unwrap_or_default(),
            None => accounts.by_user.values().flat_map(live).collect(),
        }
    }

    /// What all requests together may hold.
    fn capacity(&self) -> usize {
        self.limit.saturating_sub(self.idle_size.load(Relaxed)).max(self.limit / 4)
    }

    fn share(&self) -> usize {
        self.capacity() / 2
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl MemoryAccount {
    /// Makes room by shedding stalled requests, or waits briefly for it. No request is too large ever to be admitted.
    pub async fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, OverBudget> {
        // Otherwise a user who reads nothing replaces her shed requests without end, and is never told to slow down.
        let was_just_shed = self.usage.last_shed().is_some_and(|shed| shed.elapsed() < REFUSED_AFTER_SHEDDING);
        if was_just_shed && self.has_stalled_user() {
            return Err(OverBudget::User);
        }
        let bytes = bytes.min(self.budget.share() / 2);
        match self.try_reserve(bytes) {
            Ok(reservation) => Ok(reservation),
            Err(refusal) => Box::pin(self.wait_for_room(bytes, refusal)).await,
        }
    }

    async fn wait_for_room(self: &Arc<Self>, bytes: usize, mut refusal: OverBudget) -> Result<Reservation, OverBudget> {
        let (waiting, deadline) = (Waiting::new(&self.usage), Instant::now() + MAX_WAIT);
        let shed_before = *self.usage.last_shed();
        while waiting.position < MAX_WAITING_PER_USER && Instant::now() < deadline {
            let budget = &self.budget;
            match refusal {
                // Her own unread responses hold her share, and waiting will not free them.
                OverBudget::User if self.has_stalled_user() => break,
                OverBudget::User => {}
                OverBudget::Server => {
                    let needed = (budget.charged() + bytes).saturating_sub(budget.capacity());
                    budget.shed_largest(needed, None, Self::is_stalled);
                }
            }
            sleep(WAIT_STEP).await;
            // The room came from one of her own requests.
            if *self.usage.last_shed() != shed_before {
                break;
            }
            match self.try_reserve(bytes) {
                Ok(reservation) => return Ok(reservation),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    pub fn try_reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, OverBudget> {
        let budget = &self.budget;
        let _one_at_a_time = budget.accounts();
        self.check_share(bytes)?;
        // A process that is too large for reasons of its own must still serve.
        let is_exceeded = budget.is_exceeded.load(Relaxed) && budget.charged() > budget.share() / 2;
        if is_exceeded || budget.charged().saturating_add(bytes) > budget.capacity() {
            return Err(OverBudget::Server);
        }
        self.add(bytes);
        self.reserved.fetch_add(bytes, Relaxed);
        budget.activity.notify_one();
        Ok(Reservation(self.clone()))
    }

    /// Whether the user may hold this much more, whatever other users hold.
    pub fn check_share(&self, bytes: usize) -> Result<(), OverBudget> {
        if self.usage.charged.load(Relaxed).saturating_add(bytes) > self.budget.share() {
            Err(OverBudget::User)
        } else {
            Ok(())
        }
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let mut charge = Charge { account: self.clone(), bytes: 0 };
        charge.resize(bytes);
        charge
    }

    /// Records whether the response is waiting for its caller to read.
    pub fn set_unread(&self, is_unread: bool) {
        *self.unread_since.lock().unwrap_or_else(PoisonError::into_inner) = is_unread.then(Instant::now);
    }

    pub fn is_shed(&self) -> bool {
        self.is_shed.load(Relaxed)
    }

    fn is_stalled(&self) -> bool {
        let since = *self.unread_since.lock().unwrap_or_else(PoisonError::into_inner);
        since.is_some_and(|since| since.elapsed() >= STALLED_AFTER)
    }

    fn has_stalled_user(&self) -> bool {
        let accounts = self.budget.accounts_of(Some(&self.user));
        accounts.iter().any(|account| account.is_stalled() && !account.is_shed())
    }

    fn counters(&self) -> [&AtomicUsize; 3] {
        [&self.charged, &self.usage.charged, &self.budget.charged]
    }

    fn add(&self, bytes: usize) {
        self.counters().into_iter().for_each(|counter| _ = counter.fetch_add(bytes, Relaxed));
    }

    fn release(&self, bytes: usize) {
        self.counters().into_iter().for_each(|counter| _ = counter.fetch_sub(bytes, Relaxed));
    }
}

impl Charge {
    pub fn resize(&mut self, bytes: usize) {
        let account = &self.account;
        if bytes > self.bytes {
            let more = bytes - self.bytes;
            let take = |reserved: usize| Some(reserved.saturating_sub(more));
            let reserved = account.reserved.fetch_update(Relaxed, Relaxed, take).unwrap_or_default();
            account.add(more.saturating_sub(reserved));
        } else if bytes < self.bytes {
            account.release(self.bytes - bytes);
        }
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.release(self.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.release(self.0.reserved.swap(0, Relaxed));
    }
}

impl Drop for MemoryAccount {
    fn drop(&mut self) {
        let by_user = &mut self.budget.accounts().by_user;
        if let Some(user) = by_user.get_mut(&self.user) {
            user.accounts.remove(&self.id);
            if user.accounts.is_empty() {
                by_user.remove(&self.user);
            }
        }
    }
}

/// Counts a request as waiting until it is dropped, which may be because its caller left.
struct Waiting<'a> {
    usage: &'a UserUsage,
    position: usize,
}

impl<'a> Waiting<'a> {
    fn new(usage: &'a UserUsage) -> Self {
        Self { position: usage.waiting.fetch_add(1, Relaxed), usage }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.usage.waiting.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests;
