//! A live copy of objects whose type may be absent, arrive later, or move to another version.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::ResourceExt;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::{self, Event};

const RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub group: &'static str,
    /// The first that the hub serves is used.
    pub versions: &'static [&'static str],
    pub name: &'static str,
    pub namespaced: bool,
    pub fields: &'static str,
}

pub(super) enum Change {
    Seen(Box<Event<DynamicObject>>),
    NotServed,
    Failed(String),
}

pub(super) struct Feed {
    kind: Kind,
    pub namespace: Option<String>,
    labels: &'static str,
    /// `None` until the first list is whole. It outlasts a failure, as the members do.
    current: Option<BTreeMap<String, DynamicObject>>,
    arriving: BTreeMap<String, DynamicObject>,
    pub failure: Option<String>,
}

impl Feed {
    pub fn new(kind: Kind, namespace: Option<String>, labels: &'static str) -> Self {
        Self { kind, namespace, labels, current: None, arriving: BTreeMap::new(), failure: None }
    }

    pub fn changes(&self, hub: kube::Client) -> BoxStream<'static, Change> {
        let (kind, namespace) = (self.kind, self.namespace.clone());
        let config = watcher::Config::default().labels(self.labels).fields(kind.fields);
        let rounds = futures::stream::iter(0..).then(move |round: u64| {
            let apis = kind.versions.iter().map(|version| api(hub.clone(), kind, version, namespace.as_deref()));
            let (apis, config) = (apis.collect(), config.clone());
            async move {
                if round > 0 {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                watch_first_served(apis, config).await
            }
        });
        rounds.flatten().boxed()
    }

    pub fn apply(&mut self, change: Change) {
        let entry = |mut object: DynamicObject| {
            object.metadata.managed_fields = None;
            (object.name_any(), object)
        };
        match change {
            Change::Seen(event) => match *event {
                Event::Init => self.arriving.clear(),
                Event::InitApply(object) => self.arriving.extend([entry(object)]),
                Event::InitDone => (self.current, self.failure) = (Some(std::mem::take(&mut self.arriving)), None),
                Event::Apply(object) => self.current.get_or_insert_default().extend([entry(object)]),
                Event::Delete(object) => drop(self.current.get_or_insert_default().remove(&object.name_any())),
            },
            Change::NotServed => (self.current, self.failure) = (Some(BTreeMap::new()), None),
            Change::Failed(error) => {
                if self.failure.as_ref() != Some(&error) {
                    let (kind, group, namespace) = (self.kind.name, self.kind.group, self.namespace.as_deref());
                    tracing::warn!(kind, group, namespace, error, "cannot read what --import names; trying again");
                }
                self.failure = Some(error);
            }
        }
    }

    pub fn has_answered(&self) -> bool {
        self.current.is_some() || self.failure.is_some()
    }

    pub fn objects(&self) -> impl Iterator<Item = &DynamicObject> {
        self.current.iter().flat_map(BTreeMap::values)
    }

    pub fn get(&self, name: &str) -> Option<&DynamicObject> {
        self.current.as_ref()?.get(name)
    }
}

fn api(hub: kube::Client, kind: Kind, version: &str, namespace: Option<&str>) -> Api<DynamicObject> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(kind.group, version, kind.name));
    match namespace {
        Some(namespace) => Api::namespaced_with(hub, namespace, &resource),
        None => Api::all_with(hub, &resource),
    }
}

/// Ends with the watch's first failure, so that the next round looks for the type afresh.
async fn watch_first_served(apis: Vec<Api<DynamicObject>>, config: watcher::Config) -> BoxStream<'static, Change> {
    let only = |change| futures::stream::iter([change]).boxed();
    for api in apis {
        match api.list_metadata(&kube::api::ListParams::default().limit(1)).await {
            Ok(_) => {}
            Err(kube::Error::Api(status)) if status.code == 404 => continue,
            Err(kube::Error::Api(status)) => return only(Change::Failed(status.message)),
            Err(error) => return only(Change::Failed(error.to_string())),
        }
        let changes = futures::stream::unfold(Some(watcher::watcher(api, config).boxed()), async |events| {
            let mut events = events?;
            Some(match events.next().await? {
                Ok(event) => (Change::Seen(Box::new(event)), Some(events)),
                Err(error) => (Change::Failed(error.to_string()), None),
            })
        });
        return changes.boxed();
    }
    only(Change::NotServed)
}
