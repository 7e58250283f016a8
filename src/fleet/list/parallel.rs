//! Spreads a query on many cached objects over the processors. Each task reads a run of neighbouring members, so the results
//! can be joined in the order of the list.

use std::collections::VecDeque;
use std::panic::resume_unwind;

use futures::future::try_join_all;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::fleet::error::FleetError;
use crate::fleet::pager::Pager;
use crate::fleet::pager_queue::PagerQueue;
use crate::memory::PROCESSORS;

/// About a millisecond of work.
const MIN_ITEMS_IN_PART: usize = 10_000;

/// Cuts the members into runs with about as many items each. There is one run, unless the cache answers for most members.
pub fn split(mut pagers: VecDeque<Pager>, max_parts: usize) -> Vec<VecDeque<Pager>> {
    let sizes: Vec<Option<usize>> = pagers.iter().map(Pager::cached_items).collect();
    let total: usize = sizes.iter().flatten().sum();
    let is_mostly_cached = 2 * sizes.iter().flatten().count() > sizes.len();
    let count = (total / MIN_ITEMS_IN_PART).min(max_parts).min(*PROCESSORS);
    if count < 2 || !is_mostly_cached {
        return vec![pagers];
    }

    let mut parts: Vec<VecDeque<Pager>> = (0..count).map(|_| VecDeque::new()).collect();
    let mut before = 0;
    for (pager, size) in pagers.drain(..).zip(sizes) {
        let size = size.unwrap_or(0);
        parts[(before + size / 2) * count / (total + 1)].push_back(pager);
        before += size;
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Returns their results in order, or the first error.
pub async fn run_all<T: Send + 'static>(
    jobs: Vec<impl Future<Output = Result<T, FleetError>> + Send + 'static>,
) -> Result<Vec<T>, FleetError> {
    let is_alone = jobs.len() == 1;
    let run = async |job| {
        if is_alone {
            return job.await;
        }
        match AbortOnDropHandle::new(tokio::spawn(Instrument::in_current_span(job))).await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            // The runtime is stopping, and drops this task too.
            Err(_) => std::future::pending().await,
        }
    };
    let running: Vec<_> = jobs.into_iter().map(run).collect();
    try_join_all(running).await
}

/// Moves the next cached members of a filtered list on to their first matches, in which most of a rare filter's work lies.
pub struct SeekAhead {
    /// How many members at the front of the queue have had their turn.
    sought: usize,
    /// It doubles each time, so that a page that fills early wastes no more work than it has needed.
    members_at_once: usize,
}

impl SeekAhead {
    pub fn new() -> Self {
        Self { sought: 1, members_at_once: 1 }
    }

    pub fn finish_member(&mut self) {
        self.sought = self.sought.saturating_sub(1);
    }

    pub fn is_due(&self, queue: &PagerQueue) -> bool {
        let is_filtered_in_cache = |pager: &Pager| pager.query.has_filter() && pager.cached_items().is_some();
        self.sought == 0 && queue.room != Some(0) && queue.pagers.front().is_some_and(is_filtered_in_cache)
    }

    pub async fn run(&mut self, queue: &mut PagerQueue) -> Result<(), FleetError> {
        self.members_at_once = self.members_at_once.saturating_mul(2);
        let cached = queue.pagers.iter().take_while(|pager| pager.cached_items().is_some());
        self.sought = cached.take(self.members_at_once).count();

        let mut parts = split(queue.pagers.drain(..self.sought).collect(), usize::MAX);
        if parts.len() > 1 {
            parts = run_all(parts.into_iter().map(seek_first_matches).collect()).await?;
        }
        parts.into_iter().flatten().rev().for_each(|pager| queue.pagers.push_front(pager));
        Ok(())
    }
}

async fn seek_first_matches(mut pagers: VecDeque<Pager>) -> Result<VecDeque<Pager>, FleetError> {
    for pager in &mut pagers {
        // A member that fails here fails again at its turn, unless the caller's page is full by then.
        while pager.cached_items().is_some() && pager.page_has_match().await == Ok(false) {
            if pager.next_whole_page().await != Ok(true) {
                break;
            }
        }
    }
    Ok(pagers)
}
