//! An informer for a kind that the hub may not serve yet, or may later serve in another version.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::core::Status;
use kube::runtime::reflector::store::{Store, Writer};
use kube::runtime::watcher::{self, Event};

use super::decode::{Guarded, decoding_error, unguard};
use crate::client::Backoff;
use crate::sources::list_status::{ListStatus, describe};
use crate::sources::reflector::{reflect, sorted_objects, until_error};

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
    status: ListStatus,
    /// Whether the hub has ever listed the objects, or said that it has no such kind.
    is_known: bool,
}

/// The contents of an informer at one moment.
pub(super) struct Snapshot {
    kind: &'static str,
    pub namespace: Option<String>,
    /// In order of name. After a failure, the objects from before it.
    objects: Vec<Arc<DynamicObject>>,
    error: Option<String>,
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
        let events =
            stream::repeat((apis, config)).then(move |(apis, config)| watch_first_served(kind, apis, config)).flatten();
        // The store uses its type only as part of each key, so it needs no version.
        let writer = Writer::new(kind.resource(""));
        let informer = Self {
            kind,
            namespace,
            store: writer.as_reader(),
            last_result: None,
            status: ListStatus::default(),
            is_known: false,
        };
        (informer, reflect(events, writer, Backoff::new(RETRY_DELAY, RETRY_DELAY)).boxed())
    }

    /// Logs an error only if it differs from the last one.
    pub fn record(&mut self, result: watcher::Result<()>) {
        self.status.record(&result);
        // The system may not be installed yet.
        let is_absent = self.store.is_empty()
            && matches!(&result, Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404);
        self.is_known |= result.is_ok() || is_absent;
        let result = result.map_err(|error| describe(&error));
        if let Err(error) = &result
            && !is_absent
            && self.last_result.as_ref() != Some(&result)
        {
            let kind = self.kind.name;
            let group = self.kind.group;
            let namespace = self.namespace.as_deref();
            tracing::warn!(kind, group, namespace, error, "cannot read what --import names; trying again");
        }
        self.last_result = Some(result);
    }

    pub fn has_synced_or_failed(&self) -> bool {
        self.last_result.is_some()
    }

    /// Why nothing is known of the objects, if that is so.
    pub fn why_unknown(&self) -> Option<String> {
        let error = self.status.error().unwrap_or("the hub has not answered yet");
        (!self.is_known).then(|| format!("cannot list {}s: {error}", self.kind.name))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn snapshot(&self) -> Snapshot {
        let error = self.status.error().map(str::to_owned);
        Snapshot {
            kind: self.kind.name,
            namespace: self.namespace.clone(),
            objects: sorted_objects(&self.store),
            error,
        }
    }
}

impl Snapshot {
    pub fn objects(&self) -> impl Iterator<Item = &DynamicObject> {
        self.objects.iter().map(Arc::as_ref)
    }

    /// Fails if the objects may be out of date, or some may be missing.
    pub fn check_listed(&self) -> Result<(), String> {
        self.error.as_ref().map_or(Ok(()), |error| Err(format!("cannot list {}s: {error}", self.kind)))
    }

    /// Fails unless `object`, which is one of these, can be relied on.
    pub fn check(&self, object: &DynamicObject) -> Result<(), String> {
        self.check_listed()?;
        decoding_error(object).map_or(Ok(()), |error| Err(format!("the {} cannot be decoded: {error}", self.kind)))
    }

    pub fn get(&self, name: &str) -> Option<&DynamicObject> {
        let index = self.objects.binary_search_by_key(&Some(name), |object| object.metadata.name.as_deref());
        Some(&self.objects[index.ok()?])
    }
}

/// Ends after its first error, so that the caller looks up the served version again. A kind that is not served is an
/// error, not an empty list: its objects may still exist, in a version that kubefan does not read.
async fn watch_first_served(
    kind: WatchedKind,
    apis: Vec<Api<Guarded>>,
    config: watcher::Config,
) -> BoxStream<'static, watcher::Result<Event<DynamicObject>>> {
    let failure = |error| stream::iter([Err(watcher::Error::InitialListFailed(error))]).boxed();
    for api in apis {
        match api.list(&ListParams::default().limit(1)).await {
            Ok(_) => return until_error(watcher::watcher(api, config).map_ok(unguard)),
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            Err(error) => return failure(error),
        }
    }
    let message = format!("the hub does not serve them in {}/{}", kind.group, kind.versions.join(" or "));
    failure(kube::Error::Api(Status::failure(&message, "NotFound").with_code(404).boxed()))
}
