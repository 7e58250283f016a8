//! A request for a fleet's objects, and its response.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::cursor::{VersionVector, is_bare};
use super::error::FleetError;
use super::member_request::MemberRequest;
use super::placeholder::Placeholder;
use super::route::Route;
use super::strictness::Strictness;
use super::view::FleetView;
use crate::api::accept::Form;
use crate::api::discovery::catalog::Resource;
use crate::api::names::OUTCOME_ANNOTATION;
use crate::api::outcome::{OUTCOME, Outcome};
use crate::api::path::ResourcePath;
use crate::api::table::IncludeObject;
use crate::members::MemberWarnings;
use crate::members::reader::{AnswerSources, Freshness, ReadRequest, cost};
use crate::memory::{MemoryAccount, Reservation};
use crate::query::list_options::ListOptions;
use crate::query::{HealthCheck, Projection};
use crate::workloads::group_kind::GroupKind;

const FILTER_LISTS_AT_ONCE: usize = 8;

pub struct FleetRequest {
    pub(super) view: FleetView,
    /// As the caller wrote it, except that the name of a watched object is in the field selector.
    pub(super) path: ResourcePath,
    pub(super) options: ListOptions,
    pub(super) route: Route,
    pub(super) read: Arc<MemberRequest>,
    pub(super) is_namespaced: bool,
    /// A list begins with these, once it is known which members are missing.
    pub(super) placeholders: Vec<Placeholder>,
}

/// JSON, in pieces. An error is the last item.
pub type Chunks = BoxStream<'static, Result<Bytes, FleetError>>;

pub enum FleetResponse {
    Object(Vec<u8>),
    List(Chunks),
    /// Each chunk holds whole events.
    Watch(Chunks),
}

impl FleetResponse {
    /// A watch stays as it is, since its bookmarks have the outcome.
    pub fn with_outcome(self, outcome: &Outcome) -> Self {
        let outcome = json!(outcome).to_string();
        match self {
            Self::Object(json) => Self::Object(annotate(&json, OUTCOME_ANNOTATION, outcome).unwrap_or(json)),
            Self::List(chunks) => {
                // Every list begins with its opening brace, and has other fields.
                let mut opening = Some(format!("{{\"{OUTCOME}\":{outcome},"));
                let prepend = move |chunk: Bytes| match opening.take() {
                    Some(opening) => [opening.as_bytes(), chunk.get(1..).unwrap_or_default()].concat().into(),
                    None => chunk,
                };
                Self::List(chunks.map_ok(prepend).boxed())
            }
            Self::Watch(_) => self,
        }
    }
}

impl FleetRequest {
    /// `resource` is what `FleetView::resolve` found for the path.
    pub fn new(
        view: FleetView,
        path: ResourcePath,
        resource: &Resource,
        options: ListOptions,
        form: Form,
        include_object: IncludeObject,
        memory: Arc<MemoryAccount>,
    ) -> Result<Self, FleetError> {
        let route = Route::new(&view.members, &path, &options)?;
        let strictness = Strictness::of(view.settings(), &path, &options, form);
        let last_known = strictness.last_known(view.settings(), &options)?;
        let user = view.authorizer.user().clone();
        let timeout = view.context.member_timeout;
        let group_kind = GroupKind { group: &route.path.group, kind: &resource.response_kind.kind };
        let read = Arc::new(MemberRequest {
            health: HealthCheck::new(&view.context.health_rules, group_kind, resource.has_status()),
            query: options.query.clone(),
            selected_columns: (!options.query.select.is_empty())
                .then(|| Projection { keys: &options.query.select }.columns()),
            _query_memory: Arc::new(memory.charge(options.query.memory_usage())),
            filter_lists: Arc::new(Semaphore::new(FILTER_LISTS_AT_ONCE)),
            inner: ReadRequest {
                user,
                path: route.path.clone(),
                form,
                include_object,
                timeout,
                memory,
                warnings: Arc::default(),
                freshness: freshness(&route, &options, last_known, view.at),
                sources: Arc::default(),
            },
            api_version: path.api_version(),
            kind: resource.response_kind.kind.clone(),
            is_mirror: view.is_mirror,
            is_viewers_list: options.is_of_viewer() && route.name.is_none(),
            by_cluster: options.by_cluster,
        });
        Ok(Self { view, path, options, route, read, is_namespaced: resource.is_namespaced(), placeholders: Vec::new() })
    }

    /// It follows the fleet's setting, which may change while a watch runs.
    pub(super) fn strictness(&self) -> Strictness {
        Strictness::of(self.view.settings(), &self.path, &self.options, self.read.form)
    }

    /// Those that an answer with this outcome has.
    pub(super) fn placeholders_for(&self, outcome: &Outcome) -> Vec<Placeholder> {
        if self.strictness() == Strictness::Placeholders { Placeholder::all_of(outcome) } else { Vec::new() }
    }

    /// Filled in as the members answer.
    pub fn member_warnings(&self) -> Arc<MemberWarnings> {
        self.read.warnings.clone()
    }

    /// Filled in as the members answer.
    pub fn answer_sources(&self) -> Arc<AnswerSources> {
        self.read.sources.clone()
    }

    /// Reserves memory for a get, which holds one object of each member at most.
    pub async fn reserve_for_get(&self) -> Result<Reservation, FleetError> {
        self.reserve(self.route.targets.iter().map(|_| cost::page_bytes(1))).await
    }

    /// Reserves memory for one request to each of several members.
    pub(super) async fn reserve(&self, costs: impl Iterator<Item = usize>) -> Result<Reservation, FleetError> {
        // Each member gets its own copy of the selectors, in a URL and again in a header frame.
        let selectors = 2 * (self.options.labels.to_string().len() + self.options.fields.to_string().len());
        let bytes = costs.map(|cost| cost + selectors).sum();
        Ok(self.read.memory.reserve(bytes).await?)
    }

    /// Decodes a caller's resourceVersion, which may cover only members that the request is for.
    pub(super) fn decode_version(&self, version: &str) -> Result<VersionVector, FleetError> {
        let route = &self.route;
        if let ([target], true) = (route.targets.as_slice(), route.names_one_member && is_bare(version)) {
            return Ok(VersionVector {
                members: vec![(target.member.id, version.to_owned())],
                ..VersionVector::default()
            });
        }
        let read_log = |position| self.view.context.version_logs.read(position);
        let mut vector = VersionVector::decode(version)?.expand(&route.member_order(), read_log)?;
        if vector.amid_initial_events {
            return Err(FleetError::expired(
                "the resourceVersion is from the midst of a watch's initial events: list again",
            ));
        }

        let targets: HashSet<_> = route.targets.iter().map(|target| target.member.id).collect();
        let is_target = |id| targets.contains(&id);
        // A client may list the fleet and then watch one member of it.
        if route.names_one_member && vector.members.iter().any(|(id, _)| is_target(*id)) {
            vector.members.retain(|(id, _)| is_target(*id));
        }

        if !vector.members.iter().all(|(id, _)| is_target(*id)) {
            return Err(FleetError::expired(
                "the resourceVersion covers a cluster that is no longer in this view: list again",
            ));
        }
        Ok(vector)
    }

    /// The same list of the members themselves, for a task that outlives the request.
    pub(super) fn for_background(&self) -> Self {
        let inner = ReadRequest {
            memory: self.read.memory.open_another(),
            warnings: Arc::default(),
            freshness: Freshness { is_live: true, ..self.read.freshness },
            sources: Arc::default(),
            ..self.read.inner.clone()
        };
        let _query_memory = Arc::new(inner.memory.charge(self.read.query.memory_usage()));
        Self {
            view: self.view.clone(),
            path: self.path.clone(),
            options: self.options.clone(),
            route: self.route.clone(),
            read: Arc::new(MemberRequest { inner, _query_memory, ..MemberRequest::clone(&self.read) }),
            is_namespaced: self.is_namespaced,
            placeholders: Vec::new(),
        }
    }

    /// The path without its `@CLUSTER` suffixes.
    pub fn member_path(&self) -> &ResourcePath {
        &self.route.path
    }
}

fn annotate(json: &[u8], key: &str, value: String) -> Option<Vec<u8>> {
    let mut object: Value = serde_json::from_slice(json).ok()?;
    let annotations = object.get_mut("metadata")?.as_object_mut()?.entry("annotations").or_insert_with(|| json!({}));
    annotations.as_object_mut()?.insert(key.to_owned(), value.into());
    Some(format!("{object}\n").into_bytes())
}

fn freshness(route: &Route, options: &ListOptions, last_known: Option<Duration>, at: Option<Timestamp>) -> Freshness {
    // A Namespace or CRD is shown once, and an old copy must not hide a fresh one.
    let last_known = last_known.filter(|_| !route.path.is_shared() || route.names_one_member);
    let last_known = last_known.filter(|_| at.is_none());
    Freshness { is_live: options.is_live, is_by_name: route.name.is_some(), last_known, at }
}
