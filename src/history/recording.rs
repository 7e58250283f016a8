//! Where a recorder and the readers of its stream meet.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::clock::{MILLISECOND, Micros, Reading};
use super::store::StoreError;
use crate::cache::Store;
use crate::members::cache::CacheState;

pub struct Recording {
    pub cached: Arc<Store>,
    pub progress: watch::Sender<Progress>,
    /// The latest moment that a reader has waited for.
    pub wanted: AtomicI64,
    pub wake: Notify,
}

#[derive(Clone, Default)]
pub struct Progress {
    /// The end of the stream's last span, as far as the recorder knows.
    pub until: Micros,
    /// When the recorder's last complete round began.
    pub round_began: Option<Instant>,
    /// Why that round failed.
    pub problem: Option<StoreError>,
}

impl Recording {
    pub fn new(cached: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { cached, progress: watch::Sender::default(), wanted: AtomicI64::new(0), wake: Notify::new() })
    }

    pub fn is_current(&self) -> bool {
        self.cached.status().state == CacheState::Current
    }

    /// Since when the cache has been current. `None` if it is not.
    pub fn current_since(&self, reading: Reading) -> Option<Micros> {
        let recent = self.cached.recent(None, 0).filter(|recent| recent.interrupted_at.is_none())?;
        Some(reading.time_of(recent.current_since))
    }

    /// Whether changes are being stored as they come.
    pub fn is_following(&self, reading: Reading) -> bool {
        let Progress { until, problem, .. } = self.progress.borrow().clone();
        // The two clocks are not read at quite the same instant.
        problem.is_none() && self.current_since(reading).is_some_and(|since| since - MILLISECOND <= until)
    }

    /// Completes when the recorder has tried to store all that the cache has received so far.
    pub async fn flush(&self) {
        let now = Some(Instant::now());
        self.wake.notify_one();
        let _ = self.progress.subscribe().wait_for(|progress| progress.round_began >= now).await;
    }
}
