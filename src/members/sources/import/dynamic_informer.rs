//! An informer for a kind that the hub may not serve yet, or may later serve in another version.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::runtime::reflector::store::{Store, Writer};
use kube::runtime::watcher::{self, Event};

use crate::members::sources::reflector::{CappedBackoff, reflect, sorted_objects};

/// After a failure, and between checks for a kind that is not served.
const RETRY_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct WatchedKind {
    pub group: &'static str,
    /// The first that the hub serves is used.
    pub versions: &'static [&'static str],
    pub name: &'static str,
    pub namespaced: bool,
    pub field_selector: &'static str,
}

impl WatchedKind {
    fn resource(self, version: &str) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk(self.group, version, self.name))
    }
}

pub(super) struct DynamicInformer {
    kind: WatchedKind,
    namespace: Option<String>,
    store: Store<DynamicObject>,
    /// `None` until the first list has succeeded or failed.
    last_result: Option<Result<(), String>>,
}

/// The contents of an informer at one moment.
pub(super) struct Snapshot {
    pub namespace: Option<String>,
    /// In order of name. After a failure, the objects from before it.
    pub objects: Vec<Arc<DynamicObject>>,
    pub error: Option<String>,
}

impl DynamicInformer {
    /// Polling the stream updates the informer's store. Each item must be passed to `record`.
    pub fn new(
        hub: kube::Client,
        kind: WatchedKind,
        namespace: Option<String>,
        label_selector: &str,
    ) -> (Self, BoxStream<'static, watcher::Result<()>>) {
        let api = |version: &&str| match &namespace {
            Some(namespace) => Api::namespaced_with(hub.clone(), namespace, &kind.resource(version)),
            None => Api::all_with(hub.clone(), &kind.resource(version)),
        };
        let apis: Vec<_> = kind.versions.iter().map(api).collect();
        let config = watcher::Config::default().labels(label_selector).fields(kind.field_selector);
        let events = stream::repeat((apis, config)).then(|(apis, config)| watch_first_served(apis, config)).flatten();
        // The store uses its type only as part of each key, so it needs no version.
        let writer = Writer::new(kind.resource(""));
        let informer = Self { kind, namespace, store: writer.as_reader(), last_result: None };
        (informer, reflect(events, writer, CappedBackoff::new(RETRY_DELAY, RETRY_DELAY)).boxed())
    }

    /// Logs an error only if it differs from the last one.
    pub fn record(&mut self, result: watcher::Result<()>) {
        let result = result.map_err(|error| match error {
            watcher::Error::InitialListFailed(kube::Error::Api(status)) => status.message,
            watcher::Error::InitialListFailed(error) => error.to_string(),
            error => error.to_string(),
        });
        if let Err(error) = &result
            && self.last_result.as_ref() != Some(&result)
        {
            let (kind, group, namespace) = (self.kind.name, self.kind.group, self.namespace.as_deref());
            tracing::warn!(kind, group, namespace, error, "cannot read what --import names; trying again");
        }
        self.last_result = Some(result);
    }

    pub fn has_synced_or_failed(&self) -> bool {
        self.last_result.is_some()
    }

    pub fn snapshot(&self) -> Snapshot {
        let error = self.last_result.clone().and_then(Result::err);
        Snapshot { namespace: self.namespace.clone(), objects: sorted_objects(&self.store), error }
    }
}

impl Snapshot {
    pub fn objects(&self) -> impl Iterator<Item = &DynamicObject> {
        self.objects.iter().map(Arc::as_ref)
    }

    pub fn get(&self, name: &str) -> Option<&DynamicObject> {
        let index = self.objects.binary_search_by_key(&Some(name), |object| object.metadata.name.as_deref());
        Some(&self.objects[index.ok()?])
    }
}

/// Ends after its first error, so that the caller looks up the served version again. A kind that is not served is
/// reported as an empty list.
async fn watch_first_served(
    apis: Vec<Api<DynamicObject>>,
    config: watcher::Config,
) -> BoxStream<'static, watcher::Result<Event<DynamicObject>>> {
    for api in apis {
        match api.list_metadata(&ListParams::default().limit(1)).await {
            Ok(_) => {}
            Err(kube::Error::Api(status)) if status.code == 404 => continue,
            Err(error) => return stream::iter([Err(watcher::Error::InitialListFailed(error))]).boxed(),
        }
        let until_error = stream::unfold(Some(watcher::watcher(api, config).boxed()), async |events| {
            let mut events = events?;
            let event = events.next().await?;
            let rest = event.is_ok().then_some(events);
            Some((event, rest))
        });
        return until_error.boxed();
    }
    let delay = stream::once(tokio::time::sleep(RETRY_DELAY)).flat_map(|()| stream::empty());
    stream::iter([Ok(Event::Init), Ok(Event::InitDone)]).chain(delay).boxed()
}
