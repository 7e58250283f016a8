//! Compares the process's real size with the budget, and returns freed memory to the system.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use super::system::{release_free_memory, resident_size};
use crate::members::Member;
use crate::server::state::Server;

/// The server with no member and no request, and what each member adds.
const BASE_BYTES: usize = 24 << 20;
const MEMBER_BYTES: usize = 80 << 10;
/// What an agent's tunnel adds to that.
const TUNNEL_BYTES: usize = 128 << 10;
const BUSY_INTERVAL: Duration = Duration::from_millis(25);
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
/// This far above the budget, requests are shed although they are being read.
const HARD_EXCESS: usize = 64 << 20;
/// Returning memory takes the allocator's locks, and the next request may need the pages again.
const RELEASE_INTERVAL: Duration = Duration::from_secs(10);
const RELEASE_INTERVAL_WHEN_EXCEEDED: Duration = Duration::from_millis(100);
/// A process that is no more than this above its idle size has nothing worth returning.
const RELEASE_ABOVE: usize = 4 << 20;

/// Runs for as long as the process does.
pub async fn monitor(server: Arc<Server>) {
    let budget = &server.memory;
    let mut released_at = Instant::now();
    let mut smallest = usize::MAX;
    loop {
        let registry = &server.fleet.registry;
        let cached = registry.cache.as_ref().map_or(0, |cache| cache.usage().bytes);
        let of_member = |member: &Arc<Member>| MEMBER_BYTES + member.agent.as_ref().map_or(0, |_| TUNNEL_BYTES);
        budget.set_idle_size(BASE_BYTES + registry.snapshot().members.iter().map(of_member).sum::<usize>() + cached);
        let mut size = resident_size().unwrap_or_default();
        let without_cache = size.saturating_sub(cached);
        smallest = smallest.min(without_cache);
        let interval = if size > budget.limit { RELEASE_INTERVAL_WHEN_EXCEEDED } else { RELEASE_INTERVAL };
        if released_at.elapsed() >= interval && without_cache - smallest > RELEASE_ABOVE {
            let _ = spawn_blocking(release_free_memory).await;
            released_at = Instant::now();
            size = resident_size().unwrap_or_default();
            // Only a size that was measured just after a release is known not to be free memory.
            let hard_excess = size.saturating_sub(budget.limit).saturating_sub(HARD_EXCESS);
            if hard_excess > 0 {
                tracing::warn!(mebibytes = size >> 20, "far above --memory-budget: shedding requests");
                budget.shed_any(hard_excess);
                server.unauthenticated.close_all_older_than(IDLE_INTERVAL);
            }
        }

        budget.enforce(size.saturating_sub(budget.limit));
        sleep(BUSY_INTERVAL).await;
        if budget.charged() == 0 && size <= budget.limit {
            let _ = timeout(IDLE_INTERVAL, budget.activity.notified()).await;
        }
    }
}
