//! Keeps what its user wants of each object of a collection, and keeps that current.
//!
//! A task asks for the collection once and then follows its watch. A member that fails or returns is read again alone.
//! The whole collection is read again only if the watch cannot be resumed, or if the collection cannot be watched at all.

mod reflector;
mod store;
mod summarizer;
mod unwatched;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use self::reflector::Reflector;
pub(super) use self::store::{ObjectKey, Store, Summary};
use self::summarizer::Summarizer;
use super::client::Client;
use super::list_watch::{Item, ListWatch};
use crate::api::outcome::BY_CLUSTER;
use crate::api::table::Columns;

/// A rollout's events come in bursts, and one answer for each burst is enough.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// Whoever waits for changes works for at most one part in so many of the time.
const REST_FACTOR: u32 = 4;

pub(super) struct Informer<T> {
    store: Arc<Mutex<Store<T>>>,
    _task: AbortOnDropHandle<()>,
}

/// Wakes the one task that reads some informers.
#[derive(Default)]
pub(super) struct Wakeup {
    changed: Arc<Notify>,
    woken: Option<Instant>,
}

impl<T: Summary> Informer<T> {
    /// `summarize` returns `None` for an object that is not wanted.
    pub fn start(
        client: &Client,
        collection: ListWatch,
        wakeup: &Wakeup,
        summarize: impl FnMut(&Item, &Arc<Columns>) -> Option<T> + Send + 'static,
    ) -> Self {
        let store = Arc::new(Mutex::new(Store::default()));
        let collection = collection.with(BY_CLUSTER, "true");
        let summarizer = Summarizer::new(Box::new(summarize));
        let reflector = Reflector::new(client.clone(), collection, store.clone(), wakeup.changed.clone(), summarizer);
        Self { store, _task: AbortOnDropHandle::new(tokio::spawn(reflector.run())) }
    }

    pub fn store(&self) -> MutexGuard<'_, Store<T>> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wakeup {
    pub async fn changed(&mut self) {
        let worked = self.woken.take().map(|woken| woken.elapsed()).unwrap_or_default();
        self.changed.notified().await;
        sleep(DEBOUNCE.max(worked * REST_FACTOR)).await;
        self.woken = Some(Instant::now());
    }
}
