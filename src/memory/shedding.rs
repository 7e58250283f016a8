//! Aborts requests to get back within the budget, and no more of them than that takes.
//!
//! A shed request takes a moment to release its charges, and the process a moment more to shrink. Meanwhile its memory
//! counts as free, or the same excess would cost another request at every check.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::{MemoryAccount, MemoryBudget, ShedMemory};

/// If a shed request has not ended by then, its memory is no longer expected back.
const MAX_TIME_TO_END: Duration = Duration::from_secs(2);

impl MemoryBudget {
    /// Sheds stalled requests while a user or the server is past its limit. `excess` is by how much the process's real
    /// size is above the budget.
    pub fn enforce(&self, excess: usize) {
        self.is_exceeded.store(excess > 0, Relaxed);

        for user in self.users_over_share() {
            self.shed_down_to(self.share(), Some(&user), MemoryAccount::is_stalled);
        }
        self.make_room(0);
        self.shed_for_size(excess, MemoryAccount::is_stalled);
    }

    /// The last resort: sheds requests that are being read too.
    pub fn shed_any(&self, excess: usize) {
        // A local server may run inside a command that is large for reasons of its own.
        if !self.has_one_user || self.charged() > self.capacity() / 2 {
            self.shed_for_size(excess, |account| account.charged.load(Relaxed) > 0);
        }
    }

    /// Sheds stalled requests until `bytes` more will fit.
    pub(super) fn make_room(&self, bytes: usize) {
        let limit = self.capacity().saturating_sub(bytes);
        if self.charged() > limit {
            self.shed_down_to(limit, None, MemoryAccount::is_stalled);
        }
    }

    /// For a user who waits for room. What others hold beyond their shares must not keep her out, and their callers'
    /// buffers can take seconds to fill, so requests that do not count as stalled yet are shed too.
    pub(super) fn reclaim_shares_for(&self, waiting_user: &str) {
        for user in self.users_over_share().iter().filter(|user| user.as_ref() != waiting_user) {
            self.shed_down_to(self.share(), Some(user), MemoryAccount::is_stalled);
            self.shed_down_to(self.share(), Some(user), |_| true);
        }
    }

    fn users_over_share(&self) -> Vec<Arc<str>> {
        let share = self.share();
        let accounts = self.accounts();
        let over_share = accounts.by_user.iter().filter(|(_, user)| user.usage.charged.load(Relaxed) > share);
        over_share.map(|(name, _)| name.clone()).collect()
    }

    fn shed_down_to(&self, limit: usize, user: Option<&str>, is_eligible: impl Fn(&MemoryAccount) -> bool) {
        let accounts = self.unshed_accounts(user);
        let charged: usize = accounts.iter().map(|account| account.charged.load(Relaxed)).sum();
        self.shed_largest(charged.saturating_sub(limit), accounts, is_eligible);
    }

    fn shed_for_size(&self, excess: usize, is_eligible: impl Fn(&MemoryAccount) -> bool) {
        let excess = excess.saturating_sub(self.bytes_being_freed());
        if excess > 0 {
            self.shed_largest(excess, self.unshed_accounts(None), is_eligible);
        }
    }

    fn bytes_being_freed(&self) -> usize {
        let now = Instant::now();
        let being_freed = &mut self.accounts().being_freed;
        being_freed.retain(|_, memory| memory.expected_until > now);
        being_freed.values().map(|memory| memory.bytes).sum()
    }

    fn unshed_accounts(&self, user: Option<&str>) -> Vec<Arc<MemoryAccount>> {
        let mut accounts = self.accounts_of(user);
        accounts.retain(|account| !account.is_shed());
        accounts
    }

    /// Takes from the users who hold most, and of their requests the largest.
    fn shed_largest(
        &self,
        mut bytes: usize,
        mut accounts: Vec<Arc<MemoryAccount>>,
        is_eligible: impl Fn(&MemoryAccount) -> bool,
    ) {
        accounts.retain(|account| is_eligible(account));
        accounts.sort_by_cached_key(|it| Reverse((it.usage.charged.load(Relaxed), it.charged.load(Relaxed))));
        for account in accounts {
            if bytes == 0 {
                return;
            }
            bytes = bytes.saturating_sub(self.shed(&account));
        }
    }

    /// Returns what the request holds.
    fn shed(&self, account: &MemoryAccount) -> usize {
        let bytes = account.charged.load(Relaxed);
        if account.is_shed.swap(true, Relaxed) {
            return bytes;
        }

        tracing::debug!(user = ?account.user, bytes, "shedding a request");
        let now = Instant::now();
        self.accounts().being_freed.insert(account.id, ShedMemory { bytes, expected_until: now + MAX_TIME_TO_END });
        *account.usage.last_shed() = Some(now);
        self.shed.fetch_add(1, Relaxed);
        account.abort.cancel();
        bytes
    }
}
