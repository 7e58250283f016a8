//! A member in memory whose etcd can be restored, and a reflector that follows it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::api::discovery::catalog::{Catalog, Group, Kind, Resource, Version};
use crate::api::path::ResourcePath;
use crate::api::watch::EventType;
use crate::cache::continue_token::MemberToken;
use crate::cache::describe::own_request;
use crate::cache::dictionary::Dictionaries;
use crate::cache::follower::CachedType;
use crate::cache::intervals::Intervals;
use crate::cache::load::Loader;
use crate::cache::object::Digest;
use crate::cache::reflector::Reflector;
use crate::cache::store::Store;
use crate::cache::upstream::Upstream;
use crate::cache::usage::Usage;
use crate::members::cache::CacheState;
use crate::members::reader::{
    ListPage, ListRequest, MemberReader, PendingObject, ReadRequest, Selectors, StreamedPage, WatchError, WatchEvent,
    WatchStream,
};
use crate::members::{Health, HealthState, MemberError, ResponseBody};

#[derive(Default)]
pub struct FakeMember(Mutex<MemberState>);

#[derive(Default)]
pub struct MemberState {
    /// A change's version is its place in the log, counted from 1.
    pub log: Vec<Change>,
    /// A watch from an earlier version gets a 410.
    pub oldest: usize,
    pub list_delay: Duration,
    pub list_error: Option<MemberError>,
    pub watch_error: Option<MemberError>,
    /// Each is `check` for a list of one object, `list` or `watch`.
    pub requests: Vec<&'static str>,
    watches: Vec<OpenWatch>,
}

#[derive(Clone)]
pub struct Change {
    name: String,
    event_type: EventType,
    pub object: Value,
}

struct OpenWatch {
    after: usize,
    events: mpsc::UnboundedSender<Result<WatchEvent, WatchError>>,
}

#[async_trait]
impl MemberReader for FakeMember {
    async fn get(&self, _: &ReadRequest) -> Result<PendingObject, MemberError> {
        unreachable!("pods have no CRD")
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        let is_check = list.limit == 1;
        self.state().requests.push(if is_check { "check" } else { "list" });
        let table = self.state().table(list.limit, read.form.is_table());
        if !is_check {
            let delay = self.state().list_delay;
            sleep(delay).await;
            self.state().list_error.clone().map_or(Ok(()), Err)?;
        }
        let body = ResponseBody::new(http::Response::new(table.to_string().into()));
        Ok(Box::new(StreamedPage::new(body, read, list.limit)))
    }

    async fn watch(&self, _: &ReadRequest, _: &Arc<Selectors>, version: &str) -> Result<WatchStream, MemberError> {
        let mut state = self.state();
        state.requests.push("watch");
        state.watch_error.clone().map_or(Ok(()), Err)?;
        let (events, mut receiver) = mpsc::unbounded_channel();
        let watch = OpenWatch { after: version.parse().unwrap(), events };
        if watch.after < state.oldest {
            _ = watch.events.send(Err(WatchError::Permanent(MemberError::expired("too old"))));
        } else {
            (1..).zip(&state.log).for_each(|(version, change)| watch.send(version, change));
            state.watches.push(watch);
        }
        Ok(futures::stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
    }
}

impl FakeMember {
    pub fn state(&self) -> MutexGuard<'_, MemberState> {
        self.0.lock().unwrap()
    }

    pub fn put(&self, name: &str, uid: &str) {
        self.change(name, uid, EventType::Modified, true);
    }

    pub fn delete(&self, name: &str) {
        self.change(name, "", EventType::Deleted, true);
    }

    /// No open watch gets the event.
    pub fn delete_silently(&self, name: &str) {
        self.change(name, "", EventType::Deleted, false);
    }

    /// Moves the version on, as a change to another type does.
    pub fn write_elsewhere(&self) {
        self.change("", "", EventType::Deleted, false);
    }

    fn change(&self, name: &str, uid: &str, event_type: EventType, is_sent: bool) {
        let mut state = self.state();
        let version = state.log.len() + 1;
        let metadata = json!({"name": name, "uid": uid, "resourceVersion": version.to_string()});
        let change = Change { name: name.to_owned(), event_type, object: json!({"metadata": metadata}) };
        state.watches.iter().filter(|_| is_sent).for_each(|watch| watch.send(version, &change));
        state.log.push(change);
    }

    pub fn end_watches(&self) {
        self.state().watches.clear();
    }

    /// The lists and watches since the last call, without the checks.
    pub fn take_requests(&self) -> Vec<&'static str> {
        self.state().requests.drain(..).filter(|request| *request != "check").collect()
    }
}

impl MemberState {
    pub fn objects(&self) -> BTreeMap<&str, &Value> {
        let mut objects = BTreeMap::new();
        for Change { name, event_type, object } in &self.log {
            match event_type {
                EventType::Deleted => objects.remove(name.as_str()),
                _ => objects.insert(name.as_str(), object),
            };
        }
        objects
    }

    fn table(&self, limit: usize, is_table: bool) -> Value {
        let objects = self.objects();
        let mut metadata = json!({"resourceVersion": self.log.len().to_string()});
        if let Some(last) = objects.keys().nth(limit - 1).filter(|_| objects.len() > limit) {
            metadata["continue"] = MemberToken::after(last, self.log.len() as u64).encode().into();
            metadata["remainingItemCount"] = (objects.len() - limit).into();
        }
        let page = objects.into_values().take(limit);
        if !is_table {
            return json!({"kind": "PodList", "metadata": metadata, "items": Vec::from_iter(page)});
        }
        let rows = Vec::from_iter(page.map(row));
        json!({"kind": "Table", "metadata": metadata, "columnDefinitions": [{"name": "Name"}], "rows": rows})
    }
}

impl OpenWatch {
    fn send(&self, version: usize, change: &Change) {
        if version > self.after && !change.name.is_empty() {
            let items = vec![row(&change.object).to_string().into_bytes()];
            let event =
                WatchEvent { event_type: change.event_type, version: version.to_string(), items, columns: None };
            _ = self.events.send(Ok(event));
        }
    }
}

fn row(object: &Value) -> Value {
    json!({"cells": [object["metadata"]["name"]], "object": object})
}

/// A running reflector.
pub struct Reflected {
    pub member: Arc<FakeMember>,
    pub health: Arc<HealthState>,
    pub store: Arc<Store>,
    _reflector: AbortOnDropHandle<()>,
}

impl Reflected {
    /// With intervals that are short enough for a clock that is not paused.
    pub fn in_real_time(member: Arc<FakeMember>) -> Self {
        let [min_backoff, quiet_time, max_backoff, max_lag] = [5, 20, 50, 300].map(Duration::from_millis);
        Self::start(member, Intervals { min_backoff, max_backoff, quiet_time, max_lag, ..Intervals::default() })
    }

    fn start(member: Arc<FakeMember>, intervals: Intervals) -> Self {
        let health = HealthState::new("west", ready_with_pods(), watch::Sender::new(()));
        let usage = Usage::new(1 << 30);
        let store = Arc::new(Store::new("pods", usage.clone(), watch::Sender::new(())));
        let dictionaries = Arc::new(Dictionaries::new(usage.clone()));
        let loader =
            Loader { usage, dictionaries, turns: Arc::new(Semaphore::new(1)), health_rules: Default::default() };
        let cached = CachedType { store: store.clone(), loader, intervals };
        let (_, upstreams) = watch::channel(Upstream { reader: member.clone(), health: health.clone() });
        let reflector = tokio::spawn(Reflector::new(cached, Vec::new()).run(upstreams));
        Self { member, health, store, _reflector: AbortOnDropHandle::new(reflector) }
    }

    /// With the default intervals. Returns once the store is current, with no requests on record.
    pub async fn of_pods(names: &[&str]) -> Self {
        let member = Arc::new(FakeMember::default());
        names.iter().for_each(|name| member.put(name, "first"));
        let reflected = Self::start(member, Intervals::default());
        sleep(Duration::from_secs(2)).await;
        assert!(reflected.is_current() && reflected.is_equal());
        assert_eq!(reflected.member.take_requests(), ["list", "watch"]);
        reflected
    }

    pub async fn go_down(&self) {
        self.health.set_ready(false);
        self.member.end_watches();
        sleep(Duration::from_secs(10)).await;
        assert_eq!(self.store.status().state, CacheState::LastKnown);
    }

    pub fn come_back(&self) {
        self.health.set_ready(true);
    }

    pub fn is_current(&self) -> bool {
        self.store.status().state == CacheState::Current
    }

    pub fn is_equal(&self) -> bool {
        let Some(latest) = self.store.latest() else { return false };
        let stored = latest.objects.iter();
        let state = self.member.state();
        let actual = state.objects().into_values().map(|object| Digest::of(object.to_string().as_bytes()));
        stored.map(|object| object.digest).eq(actual)
    }

    /// Changes the pod `busy` at this interval from now on.
    pub fn keep_busy(&self, interval: Duration) {
        let member = self.member.clone();
        tokio::spawn(async move {
            loop {
                sleep(interval).await;
                member.put("busy", "first");
            }
        });
    }

    /// Lets time pass, and fails if the store is ever current and wrong.
    pub async fn run_for(&self, seconds: u64) {
        for _ in 0..seconds * 10 {
            sleep(Duration::from_millis(100)).await;
            // Events that were sent at this very moment are applied first.
            sleep(Duration::from_millis(1)).await;
            assert!(!self.is_current() || self.is_equal());
        }
    }
}

/// For a Table with whole objects.
pub fn pods_request() -> ReadRequest {
    own_request(&ResourcePath { version: "v1".into(), resource: "pods".into(), ..ResourcePath::default() })
}

fn ready_with_pods() -> Health {
    let pods = Resource {
        resource: "pods".into(),
        response_kind: Kind { kind: "Pod".into(), ..Kind::default() },
        verbs: vec!["list".into(), "watch".into()],
        ..Resource::default()
    };
    let core = Group { name: String::new(), versions: vec![Version { name: "v1".into(), resources: vec![pods] }] };
    Health {
        ready: true,
        reason: "Ready",
        catalog: Some(Catalog::interned(vec![core], Vec::new())),
        ..Health::unknown()
    }
}
