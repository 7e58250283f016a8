//! Tells when the located objects may have changed, by a watch of each type.

use std::time::Duration;

use futures::future::join_all;
use futures::stream::{self, BoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use tokio::time::{sleep, timeout};

use super::client::{Client, FLEET};
use super::copies::Selection;
use super::distribution::{Located, LocatedTypes};
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::watch::{Bookmark, Change, WatchEvent, WatchStart};

/// A rollout's events come in bursts.
const DEBOUNCE: Duration = Duration::from_millis(500);
/// Time alone can change a health, and a type that could not be listed has no watch.
const MAX_QUIET: Duration = Duration::from_secs(10);

enum Signal {
    Changed,
    Ended,
}

#[derive(Default)]
pub struct Changes {
    /// Empty until the watches are opened, and again after one has ended.
    events: SelectAll<BoxStream<'static, Signal>>,
}

impl Changes {
    /// Returns when it is time to locate the objects again. `answer` is `None` if the last attempt failed.
    pub async fn next(&mut self, client: &Client, selection: &Selection<'_>, answer: Option<&LocatedTypes>) {
        let has_ended = if self.events.is_empty() {
            // What changed before they were open is found by the next list.
            let types = answer.iter().flat_map(|answer| &answer.types);
            let watches = join_all(types.map(|located| watch(client, selection, located))).await;
            self.events = stream::select_all(watches.into_iter().flatten());
            false
        } else {
            matches!(timeout(MAX_QUIET, self.events.next()).await, Ok(Some(Signal::Ended) | None))
        };

        sleep(DEBOUNCE).await;
        if has_ended || self.skip_arrived_events() {
            self.events.clear();
        }
    }

    /// Returns whether a watch has ended.
    fn skip_arrived_events(&mut self) -> bool {
        let mut arrived = std::iter::from_fn(|| self.events.next().now_or_never().flatten());
        arrived.any(|event| matches!(event, Signal::Ended))
    }
}

async fn watch(
    client: &Client,
    selection: &Selection<'_>,
    located: &Located,
) -> Result<BoxStream<'static, Signal>, ReadError> {
    let mut list_watch = ListWatch::new(located.resource.path(FLEET, selection.namespace, "")?);
    list_watch = list_watch.with("labelSelector", selection.labels);
    if !located.name.is_empty() {
        list_watch = match client.scope.has_queries() {
            true => list_watch.with_name_query(&located.name),
            false => list_watch.named(&located.name),
        };
    }
    let signal = async |event: Result<WatchEvent, ReadError>| match event.map(|event| event.change) {
        Ok(Change::Bookmark(Bookmark { outcome: None, .. })) => None,
        Ok(_) => Some(Signal::Changed),
        Err(_) => Some(Signal::Ended),
    };
    let events = list_watch.watch(client, WatchStart::After("")).await?.events;
    Ok(events.filter_map(signal).chain(stream::iter([Signal::Ended])).boxed())
}
