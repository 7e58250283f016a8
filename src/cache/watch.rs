//! One watch of one member, served from the store's history.
//!
//! A watch changes its source by ending, since the fleet then opens it again from its last version. One from the store ends
//! when the store can no longer serve it. One at the member ends when the store can.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::render::Renderer;
use super::store::{Next, Store, Subscriber};
use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::members::health::HealthState;
use crate::members::reader::{WatchEvent, WatchStream};

/// A reflector usually reconnects within this time, and then no watch has to go to the member.
const RECONNECT_TIME: Duration = Duration::from_secs(3);
/// Longer than the time within which the end of a watch counts as a failure.
const HANDOVER_INTERVAL: Duration = Duration::from_secs(3);

pub struct CachedWatch {
    pub store: Arc<Store>,
    pub subscriber: Arc<Subscriber>,
    pub health: Arc<HealthState>,
    pub renderer: Renderer,
    pub is_table: bool,
    /// For the first event of a Table.
    pub columns: Option<Columns>,
    /// Of the last event that was sent.
    pub version: u64,
}

impl CachedWatch {
    pub fn into_stream(self) -> WatchStream {
        futures::stream::unfold(self, async |mut watch| Some((Ok(watch.next().await?), watch))).boxed()
    }

    async fn next(&mut self) -> Option<WatchEvent> {
        loop {
            let (event_type, version, items) = match self.store.next(&self.subscriber) {
                Next::Lost => return None,
                Next::Event { object, .. } if self.is_table && !object.has_cells => return None,
                Next::Event { event_type, version, object } => {
                    let mut item = Vec::new();
                    self.renderer.write(&*object, Timestamp::now(), &mut item).ok()?;
                    (event_type, version, vec![item])
                }
                Next::Nothing { version, .. } if version > self.version => (EventType::Bookmark, version, Vec::new()),
                Next::Nothing { interrupted_at: None, .. } => {
                    self.subscriber.wake.notified().await;
                    continue;
                }
                Next::Nothing { interrupted_at: Some(since), .. } => {
                    let deadline = since + RECONNECT_TIME;
                    if Instant::now() >= deadline || !self.health.current().ready {
                        return None;
                    }
                    let _ = Box::pin(timeout_at(deadline, self.subscriber.wake.notified())).await;
                    continue;
                }
            };

            self.version = version;
            // A filter may pass over any number of events with no wait.
            tokio::task::coop::consume_budget().await;
            return Some(WatchEvent { event_type, version: version.to_string(), items, columns: self.columns.take() });
        }
    }
}

/// The member's events after `version`, until `is_cached` accepts the version of the last of them.
pub fn until_cached(
    events: WatchStream,
    version: &str,
    is_cached: impl Fn(&str) -> bool + Send + Sync + 'static,
) -> WatchStream {
    let state = (events, version.to_owned(), Instant::now() + HANDOVER_INTERVAL, is_cached);
    futures::stream::unfold(state, |(mut events, mut version, mut due, is_cached)| async move {
        loop {
            match timeout_at(due, events.next()).await {
                Ok(next) => {
                    let next = next?.inspect(|event| version.clone_from(&event.version));
                    return Some((next, (events, version, due, is_cached)));
                }
                Err(_) if is_cached(&version) => return None,
                Err(_) => due = Instant::now() + HANDOVER_INTERVAL,
            }
        }
    })
    .boxed()
}
