//! Bounds how many runs of one provider's plugin there are at once, so that slow runs cannot hold up the others.
//!
//! A run begins in one of the quick slots. If it outlasts `QUICK_TIME` it moves to a slow slot, and if none is free it
//! is stopped and waits for one. A plugin that last failed slowly takes no quick slot, and such plugins together never
//! take all the slow ones.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

/// A cloud's plugin can take 100 MiB, and at a start all members need a token at once.
const QUICK_SLOTS: usize = 4;
const SLOW_SLOTS: usize = 4;
const FAILING_SLOTS: usize = 2;
const QUICK_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct RunLimit(Arc<Slots>);

#[derive(Debug)]
struct Slots {
    quick: Semaphore,
    slow: Semaphore,
    failing: Semaphore,
}

/// How the last run with the same arguments went.
#[derive(Clone, Copy, Default)]
pub(super) struct LastRun {
    failed_slowly: bool,
}

impl Default for RunLimit {
    fn default() -> Self {
        Self(Arc::new(Slots {
            quick: Semaphore::new(QUICK_SLOTS),
            slow: Semaphore::new(SLOW_SLOTS),
            failing: Semaphore::new(FAILING_SLOTS),
        }))
    }
}

impl PartialEq for RunLimit {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl RunLimit {
    /// Dropping a future of `start` must stop its run. It is called at most twice.
    pub(super) async fn run<T, E, F>(&self, last: &mut LastRun, start: impl Fn() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let timed = || async {
            let began = Instant::now();
            let result = start().await;
            (result, began.elapsed())
        };
        let (result, duration) =
            if last.failed_slowly { self.run_failing(timed()).await } else { self.run_quickly(timed).await };
        last.failed_slowly = result.is_err() && duration >= QUICK_TIME;
        result
    }

    async fn run_quickly<F: Future>(&self, start: impl Fn() -> F) -> F::Output {
        let quick_slot = self.0.quick.acquire().await;
        let mut run = Box::pin(start());
        if let Ok(outcome) = timeout(QUICK_TIME, &mut run).await {
            return outcome;
        }
        if let Ok(_slow_slot) = self.0.slow.try_acquire() {
            drop(quick_slot);
            return run.await;
        }

        drop(run);
        drop(quick_slot);
        let _slow_slot = self.0.slow.acquire().await;
        start().await
    }

    async fn run_failing<F: Future>(&self, run: F) -> F::Output {
        let _failing_slot = self.0.failing.acquire().await;
        let _slow_slot = self.0.slow.acquire().await;
        run.await
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// Members whose plugin fails after a minute, again and again. `running` has one more owner for each run.
    fn start_failing(limit: &RunLimit, members: usize, running: &Arc<()>) {
        for _ in 0..members {
            let limit = limit.clone();
            let running = Arc::downgrade(running);
            tokio::spawn(async move {
                let mut last = LastRun::default();
                let fail = || async {
                    let _running = running.upgrade();
                    sleep(MINUTE).await;
                    Err::<(), ()>(())
                };
                while limit.run(&mut last, fail).await.is_err() {}
            });
        }
    }

    /// How long a plugin that succeeds after `duration` is held up.
    async fn delay(limit: &RunLimit, duration: Duration) -> Duration {
        let began = Instant::now();
        let succeed = || async {
            sleep(duration).await;
            Ok::<(), ()>(())
        };
        limit.run(&mut LastRun::default(), succeed).await.unwrap();
        began.elapsed() - duration
    }

    #[tokio::test(start_paused = true)]
    async fn four_plugins_that_fail_slowly_hold_up_a_good_one_only_briefly_and_only_at_the_start() {
        let limit = RunLimit::default();
        start_failing(&limit, 4, &Arc::new(()));
        tokio::task::yield_now().await;
        assert_eq!(delay(&limit, Duration::from_secs(1)).await, QUICK_TIME);
        assert_eq!(delay(&limit, Duration::from_secs(1)).await, Duration::ZERO);
    }

    #[tokio::test(start_paused = true)]
    async fn many_that_keep_failing_hold_up_neither_a_quick_nor_a_slow_one_and_stay_within_the_limit() {
        let limit = RunLimit::default();
        let running = Arc::new(());
        start_failing(&limit, 20, &running);
        let mut most = 0;
        for _ in 0..600 {
            sleep(Duration::from_secs(1)).await;
            most = most.max(Arc::strong_count(&running) - 1);
        }
        assert_eq!(most, QUICK_SLOTS + SLOW_SLOTS);
        for seconds in [1, 10] {
            assert_eq!(delay(&limit, Duration::from_secs(seconds)).await, Duration::ZERO);
        }
    }
}
