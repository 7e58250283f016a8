//! kube's reflector, set up for the objects on the hub that describe members.

use std::hash::Hash;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt, future};
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::store::{Store, Writer};
use kube::runtime::watcher::{self, Event};
use kube::{Resource, ResourceExt};

use crate::client::Backoff;

/// The most changes that are coalesced into one update of the registry.
pub(super) const MAX_BATCH: usize = 4096;

/// Ends after the first error, so that the caller lists again. kube's watcher would go on: it skips an event that it
/// cannot decode, and retries a refused watch with no sign of when it succeeds.
pub(super) fn until_error<T: Send + 'static>(
    events: impl Stream<Item = watcher::Result<T>> + Send + 'static,
) -> BoxStream<'static, watcher::Result<T>> {
    let ending = stream::unfold(Some(events.boxed()), async |events| {
        let mut events = events?;
        let event = events.next().await?;
        let rest = event.is_ok().then_some(events);
        Some((event, rest))
    });
    ending.boxed()
}

/// Applies `events` to the store. Yields `Ok` each time its contents may have changed, and waits after each error.
pub(super) fn reflect<K>(
    events: impl Stream<Item = watcher::Result<Event<K>>>,
    writer: Writer<K>,
    backoff: Backoff,
) -> impl Stream<Item = watcher::Result<()>>
where
    K: Resource<DynamicType: Clone + Eq + Hash> + Clone + 'static,
{
    events
        .modify(|object| {
            let metadata = object.meta_mut();
            metadata.managed_fields = None;
            // The store panics on an object without a name.
            metadata.name.get_or_insert_default();
        })
        .reflect(writer)
        // Dropped before the backoff, which any `Ok` resets: the watcher yields `Init` before each attempt to list.
        .try_filter(|event| future::ready(!matches!(event, Event::Init | Event::InitApply(_))))
        .map(|event| event.map(drop))
        .backoff(backoff)
}

/// In order of namespace and name, so that equal contents give equal lists of records.
pub(super) fn sorted_objects<K>(store: &Store<K>) -> Vec<Arc<K>>
where
    K: Resource<DynamicType: Clone + Eq + Hash> + Clone,
{
    let mut objects = store.state();
    objects.sort_by_cached_key(|object| (object.namespace(), object.name_any()));
    objects
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use k8s_openapi::api::core::v1::ConfigMap;
    use kube::runtime::reflector::store;
    use serde_json::json;
    use tokio::time::Instant;

    use super::*;

    fn config_map(name: &str) -> ConfigMap {
        serde_json::from_value(json!({"metadata": {"name": name, "managedFields": [{"manager": "kubectl"}]}})).unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn the_last_list_is_kept_during_an_outage_and_retries_back_off_to_the_cap() {
        let failure = || Err(watcher::Error::NoResourceVersion);
        let applied = |name| Ok(Event::InitApply(config_map(name)));
        let mut events = vec![Ok(Event::Init), applied("b"), applied("a"), Ok(Event::InitDone)];
        events.extend((0..4).flat_map(|_| [Ok(Event::Init), applied("partial"), failure()]));
        events.extend([Ok(Event::Init), applied("c"), Ok(Event::InitDone), failure(), failure()]);
        let (store, writer) = store::<ConfigMap>();
        let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(4));
        let start = Instant::now();

        let observe = |change: watcher::Result<()>| {
            let objects = sorted_objects(&store);
            assert!(objects.iter().all(|object| object.metadata.managed_fields.is_none()));
            let names: String = objects.iter().map(|object| object.name_any()).collect();
            format!("{}s {} {names}", start.elapsed().as_secs(), if change.is_ok() { "ok" } else { "error" })
        };
        let seen: Vec<_> = reflect(stream::iter(events), writer, backoff).map(observe).collect().await;
        let expected =
            "0s ok ab, 0s error ab, 1s error ab, 3s error ab, 7s error ab, 11s ok c, 11s error c, 12s error c";
        assert_eq!(seen.join(", "), expected);
    }
}
