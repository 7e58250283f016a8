//! Keeps a callback up to date with a set of objects on the hub.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::core::DeserializeGuard;
use kube::runtime::{reflector, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::reflector::{CappedBackoff, MAX_BATCH, reflect, sorted_objects};

const MIN_RETRY_DELAY: Duration = Duration::from_millis(250);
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
    let (synced, receiver) = oneshot::channel();
    let mut synced = Some(synced);
    let resource = api.resource_url().to_owned();
    let (store, writer) = reflector::store();
    let backoff = CappedBackoff::new(MIN_RETRY_DELAY, MAX_RETRY_DELAY);
    let mut batches = reflect(watcher(api, config), writer, backoff).boxed().ready_chunks(MAX_BATCH);
    tokio::spawn(async move {
        let mut is_failing = false;
        while let Some(batch) = batches.next().await {
            for change in &batch {
                if let (Err(error), false) = (change, is_failing) {
                    tracing::warn!(what = resource, %error, "cannot follow objects on the hub; trying again");
                }
                is_failing = change.is_err();
            }
            if batch.iter().any(Result::is_ok) {
                publish(sorted_objects(&store).iter().map(Arc::as_ref).collect());
                synced.take().map(|synced| synced.send(()));
            }
        }
    });
    receiver
}
