//! Keeps a callback up to date with a set of objects on the hub.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::core::DeserializeGuard;
use kube::runtime::{reflector, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::list_status::{ListStatus, describe};
use super::reflector::{MAX_BATCH, reflect, sorted_objects, until_error};
use crate::client::Backoff;

const MIN_RETRY_DELAY: Duration = Duration::from_millis(500);
/// kube's default grows to 30 seconds, too long to miss a change of members.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(4);

/// Calls `publish` with the whole set after the first list and after each burst of changes, for as long as the process
/// runs. It is not called while the hub is unreachable. The receiver fires after the first call.
pub fn spawn<K>(
    api: Api<DeserializeGuard<K>>,
    config: watcher::Config,
    mut publish: impl FnMut(Vec<&DeserializeGuard<K>>) + Send + 'static,
) -> oneshot::Receiver<()>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    spawn_with_error(api, config, move |objects, error| {
        if error.is_none() {
            publish(objects);
        }
    })
}

/// As [`spawn`]. While the hub keeps refusing to list the objects, `publish` gets the last ones known and the cause.
pub fn spawn_with_error<K>(
    api: Api<DeserializeGuard<K>>,
    config: watcher::Config,
    mut publish: impl FnMut(Vec<&DeserializeGuard<K>>, Option<&str>) + Send + 'static,
) -> oneshot::Receiver<()>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (synced, receiver) = oneshot::channel();
    let mut synced = Some(synced);
    let resource = api.resource_url().to_owned();
    let (store, writer) = reflector::store();
    let backoff = Backoff::new(MIN_RETRY_DELAY, MAX_RETRY_DELAY);
    let events = stream::repeat((api, config)).flat_map(|(api, config)| until_error(watcher(api, config)));
    let mut batches = reflect(events, writer, backoff).boxed().ready_chunks(MAX_BATCH);
    tokio::spawn(async move {
        let mut status = ListStatus::default();
        let mut is_failing = false;
        while let Some(batch) = batches.next().await {
            let earlier_error = status.error().map(str::to_owned);
            for change in &batch {
                if let (Err(error), false) = (change, is_failing) {
                    tracing::warn!(
                        what = resource,
                        error = describe(error),
                        "cannot follow objects on the hub; trying again"
                    );
                }
                is_failing = change.is_err();
                status.record(change);
            }
            let has_changed = batch.iter().any(Result::is_ok) || status.error() != earlier_error.as_deref();
            if has_changed && status.has_listed() {
                publish(sorted_objects(&store).iter().map(Arc::as_ref).collect(), status.error());
                synced.take().map(|synced| synced.send(()));
            }
        }
    });
    receiver
}
