//! A fleet whose members answer from memory, through the same interface as real ones.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::api::accept::Form;
use crate::api::discovery::catalog::{Catalog, Group, Kind, Resource, Version};
use crate::api::error::AuthorizationError;
use crate::api::path::Path;
use crate::api::query::Query;
use crate::api::review::ResourceAttributes;
use crate::api::table::IncludeObject;
use crate::api::user::UserInfo;
use crate::api::watch::EventType;
use crate::client::Endpoint;
use crate::fleet::cursor::VersionVector;
use crate::fleet::request::Chunks;
use crate::fleet::{FleetAuthorizer, FleetContext, FleetError, FleetRequest, FleetResponse, FleetView, MissingMembers};
use crate::members::reader::{
    ListPage, ListRequest, MemberReader, PendingObject, ReadRequest, Selectors, StreamedPage, WatchError, WatchEvent,
    WatchStream,
};
use crate::members::{Access, Health, Member, MemberError, Record, Registry, ResponseBody};
use crate::memory::MemoryBudget;
use crate::query::list_options::ListOptions;

/// Every member lists at this version.
pub const LIST_VERSION: &str = "10";

#[derive(Default)]
pub struct FakeMember {
    pods: Vec<String>,
    /// While set, every request fails with it.
    pub error: Mutex<Option<MemberError>>,
    /// When each watch was requested, and from which version.
    pub watches: Mutex<Vec<(Instant, String)>>,
    pub lists: Mutex<Vec<Instant>>,
    streams: Mutex<Vec<mpsc::UnboundedSender<Result<WatchEvent, WatchError>>>>,
}

#[async_trait]
impl MemberReader for FakeMember {
    async fn get(&self, _: &ReadRequest) -> Result<PendingObject, MemberError> {
        unreachable!("a watch gets no single object")
    }

    async fn list(&self, read: &ReadRequest, _: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        self.lists.lock().unwrap().push(Instant::now());
        self.error.lock().unwrap().clone().map_or(Ok(()), Err)?;
        let items: Value = self.pods.iter().map(|name| pod(name, "1")).collect();
        let list = json!({"metadata": {"resourceVersion": LIST_VERSION}, "items": items});
        let body = ResponseBody::new(http::Response::new(list.to_string().into()));
        Ok(Box::new(StreamedPage::new(body, read, 1)))
    }

    async fn watch(&self, _: &ReadRequest, _: &Arc<Selectors>, version: &str) -> Result<WatchStream, MemberError> {
        self.watches.lock().unwrap().push((Instant::now(), version.to_owned()));
        self.error.lock().unwrap().clone().map_or(Ok(()), Err)?;
        let (sender, mut receiver) = mpsc::unbounded_channel();
        self.streams.lock().unwrap().push(sender);
        Ok(futures::stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
    }
}

impl FakeMember {
    pub fn send(&self, event_type: EventType, name: &str, version: &str) {
        let items =
            Vec::from_iter((event_type != EventType::Bookmark).then(|| pod(name, version).to_string().into_bytes()));
        self.push(Ok(WatchEvent { event_type, version: version.to_owned(), items, columns: None }));
    }

    /// To the latest watch.
    pub fn push(&self, event: Result<WatchEvent, WatchError>) {
        assert!(self.streams.lock().unwrap().last().expect("an open watch").send(event).is_ok());
    }

    pub fn is_watched(&self) -> bool {
        self.streams.lock().unwrap().last().is_some_and(|stream| !stream.is_closed())
    }

    /// Ends the open watches, and fails all later requests with `error` if there is one.
    pub fn disconnect(&self, error: Option<MemberError>) {
        *self.error.lock().unwrap() = error;
        self.streams.lock().unwrap().clear();
    }

    pub fn watched_versions(&self) -> Vec<String> {
        self.watches.lock().unwrap().iter().map(|(_, version)| version.clone()).collect()
    }
}

fn pod(name: &str, version: &str) -> Value {
    json!({"metadata": {"name": name, "resourceVersion": version}})
}

#[derive(Default)]
pub struct FakeAuthorizer {
    user: Arc<UserInfo>,
    pub is_revoked: AtomicBool,
}

#[async_trait]
impl FleetAuthorizer for FakeAuthorizer {
    fn user(&self) -> &Arc<UserInfo> {
        &self.user
    }

    async fn authorize_endpoint(&self) -> Result<(), AuthorizationError> {
        if self.is_revoked.load(Ordering::SeqCst) {
            Err(AuthorizationError::Forbidden("revoked".into()))
        } else {
            Ok(())
        }
    }

    fn allows_writes(&self) -> bool {
        false
    }

    async fn permitted_members(
        &self,
        _: &str,
        members: Vec<Arc<Member>>,
    ) -> Result<Vec<Arc<Member>>, AuthorizationError> {
        Ok(members)
    }

    async fn refusals(
        &self,
        _: &ResourceAttributes,
        _: Vec<Arc<Member>>,
    ) -> Result<std::collections::HashMap<String, String>, AuthorizationError> {
        Ok(Default::default())
    }
}

pub struct FakeFleet {
    registry: Arc<Registry>,
    pub context: Arc<FleetContext>,
    members: Vec<(String, Arc<FakeMember>)>,
    pub authorizer: Arc<FakeAuthorizer>,
}

impl FakeFleet {
    pub fn new() -> Self {
        let registry = Registry::new(None);
        Self { context: replica_of(&registry), registry, members: Vec::new(), authorizer: Arc::default() }
    }

    /// Later watches go to another replica.
    pub fn replace_replica(&mut self) {
        self.context = replica_of(&self.registry);
    }

    /// Members must join in order of name.
    pub fn join(&mut self, name: &str, pods: &[&str]) -> Arc<FakeMember> {
        let member =
            Arc::new(FakeMember { pods: pods.iter().map(|pod| pod.to_string()).collect(), ..Default::default() });
        self.members.push((name.to_owned(), member.clone()));
        self.publish();
        member
    }

    pub fn set_ready(&self, name: &str, ready: bool) {
        self.registry.snapshot().member(name).unwrap().health_state.set_ready(ready);
    }

    pub fn unjoin(&mut self, name: &str) {
        self.members.retain(|(joined, _)| joined != name);
        self.publish();
    }

    fn publish(&self) {
        let response_kind = Kind { kind: "Pod".into(), ..Kind::default() };
        let pods = Resource { resource: "pods".into(), response_kind, ..Resource::default() };
        let core = Group { name: String::new(), versions: vec![Version { name: "v1".into(), resources: vec![pods] }] };
        let catalog = Some(Catalog::interned(vec![core], Vec::new()));
        let health = Health { ready: true, reason: "Ready", catalog, ..Health::unknown() };
        let member = |(name, reader): &(String, Arc<FakeMember>)| {
            let record = Record {
                name: name.clone(),
                source: "test",
                origin: String::new(),
                labels: Default::default(),
                created: None,
                alias_of: None,
                access: Access::Owner,
                connection: Ok(Endpoint::new("https://unused.test".parse().unwrap()).into()),
            };
            (record, health.clone(), reader.clone() as Arc<dyn MemberReader>)
        };
        self.registry.publish_readers(self.members.iter().map(member).collect());
    }

    pub async fn watch(&self, query: &str) -> WatchClient {
        let memory = MemoryBudget::new(usize::MAX).open_account("", Default::default());
        let view = FleetView::open(self.context.clone(), self.authorizer.clone(), "all").await.unwrap();
        let path = Path::parse("/api/v1/pods").unwrap().resource().unwrap();
        let query = Query::parse(query);
        let resource = view.resolve(&path).await.unwrap();
        let options = ListOptions::parse_for_fleet(&path, &query, true, Vec::new).unwrap();
        let request =
            FleetRequest::new(view, path, &resource, options, Form::Object, IncludeObject::Metadata, memory).unwrap();
        let Ok(FleetResponse::Watch(chunks)) = crate::fleet::watch(request, &mut MissingMembers::default()).await
        else {
            panic!("the watch did not start");
        };
        WatchClient { chunks, unread: VecDeque::new(), last: Value::Null, registry: self.registry.clone() }
    }
}

fn replica_of(registry: &Arc<Registry>) -> Arc<FleetContext> {
    Arc::new(FleetContext {
        history: None,
        health_rules: Default::default(),
        registry: registry.clone(),
        hub: None,
        member_timeout: Duration::from_secs(5),
        extra_mirrored: Vec::new(),
        schemas: Default::default(),
        viewers: Default::default(),
        version_logs: Default::default(),
        next_pages: Default::default(),
        stopping: Default::default(),
    })
}

pub struct WatchClient {
    chunks: Chunks,
    unread: VecDeque<Value>,
    /// The object of the last event.
    pub last: Value,
    registry: Arc<Registry>,
}

impl WatchClient {
    /// As in `ADDED a@east`, or `END`, or `NOTHING` if no event comes within `seconds`.
    pub async fn next_within(&mut self, seconds: u64) -> Result<String, FleetError> {
        if self.unread.is_empty() {
            match tokio::time::timeout(Duration::from_secs(seconds), self.chunks.next()).await {
                Err(_) => return Ok("NOTHING".to_owned()),
                Ok(None) => return Ok("END".to_owned()),
                Ok(Some(chunk)) => {
                    self.unread.extend(serde_json::Deserializer::from_slice(&chunk?).into_iter().map(Result::unwrap))
                }
            }
        }
        let event = self.unread.pop_front().unwrap();
        self.last = event["object"].clone();
        let name = self.last["metadata"]["name"].as_str().unwrap_or_default();
        Ok(format!("{} {name}", event["type"].as_str().unwrap()).trim().to_owned())
    }

    pub async fn next(&mut self) -> String {
        self.next_within(5).await.unwrap()
    }

    pub fn version(&self) -> &str {
        self.last["metadata"]["resourceVersion"].as_str().unwrap()
    }

    /// The last event's version on each member, in order of name.
    pub fn member_versions(&self) -> Vec<String> {
        let vector = VersionVector::decode(self.version()).unwrap();
        self.registry
            .snapshot()
            .members
            .iter()
            .filter_map(|it| vector.by_member().get(&it.id).copied())
            .map(str::to_owned)
            .collect()
    }
}
