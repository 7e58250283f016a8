//! Follows a set of objects on the hub.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use kube::core::DeserializeGuard;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

const MAX_PAUSE: Duration = Duration::from_secs(4);

/// Calls `publish` with the whole set once it is known and after each burst of changes, for as long as the process
/// runs. While the hub is away, the last set stands. The receiver fires after the first call.
pub fn follow<K>(
    api: Api<DeserializeGuard<K>>,
    config: watcher::Config,
    mut publish: impl FnMut(Vec<&DeserializeGuard<K>>) + Send + 'static,
) -> oneshot::Receiver<()>
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (synced, receiver) = oneshot::channel();
    let mut synced = Some(synced);
    let what = api.resource_url().to_owned();
    tokio::spawn(async move {
        let mut events = watcher::watcher(api, config).boxed();
        let (mut current, mut relisted) = (BTreeMap::new(), BTreeMap::new());
        let key = |object: &DeserializeGuard<K>| (object.namespace(), object.name_any());
        let (mut is_dirty, mut pause) = (false, Duration::ZERO);
        loop {
            let ready = events.next().now_or_never();
            if !matches!(ready, Some(Some(Ok(_)))) && std::mem::take(&mut is_dirty) {
                publish(current.values().collect());
                synced.take().map(|synced| synced.send(()));
            }
            let event = match ready {
                Some(event) => event,
                None => events.next().await,
            };
            match event {
                None => return,
                Some(Err(error)) => {
                    if pause.is_zero() {
                        tracing::warn!(what, %error, "cannot follow objects on the hub; trying again");
                    }
                    pause = (pause * 2).clamp(Duration::from_millis(250), MAX_PAUSE);
                    tokio::time::sleep(pause).await;
                    continue;
                }
                Some(Ok(Event::Init)) => {
                    relisted.clear();
                    continue;
                }
                Some(Ok(Event::InitApply(object))) => {
                    relisted.insert(key(&object), object);
                    continue;
                }
                Some(Ok(Event::InitDone)) => current = std::mem::take(&mut relisted),
                Some(Ok(Event::Apply(object))) => drop(current.insert(key(&object), object)),
                Some(Ok(Event::Delete(object))) => drop(current.remove(&key(&object))),
            }
            (is_dirty, pause) = (true, Duration::ZERO);
        }
    });
    receiver
}
