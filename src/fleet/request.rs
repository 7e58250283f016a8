//! A request for a fleet's objects, and its response.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use tokio::sync::Semaphore;

use super::error::FleetError;
use super::member_request::MemberRequest;
use super::route::Route;
use super::view::FleetView;
use crate::api::accept::Form;
use crate::api::discovery::catalog::Resource;
use crate::api::error::RequestError;
use crate::api::list_options::ListOptions;
use crate::api::path::ResourcePath;
use crate::api::table::IncludeObject;
use crate::members::MemberWarnings;
use crate::members::memory::{MemoryAccount, Reservation};
use crate::members::reader::{AnswerSources, Freshness, ReadRequest, cost};

const FILTER_LISTS_AT_ONCE: usize = 8;

pub struct FleetRequest {
    pub(super) view: FleetView,
    /// As the caller wrote it, except that the name of a watched object is in the field selector.
    pub(super) path: ResourcePath,
    pub(super) options: ListOptions,
    pub(super) route: Route,
    pub(super) read: Arc<MemberRequest>,
}

/// JSON, in pieces. An error is the last item.
pub type Chunks = BoxStream<'static, Result<Bytes, FleetError>>;

pub enum FleetResponse {
    Object(Vec<u8>),
    List(Chunks),
    /// Each chunk holds whole events.
    Watch(Chunks),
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
        let (user, timeout) = (view.authorizer.user().clone(), view.context.member_timeout);
        let read = Arc::new(MemberRequest {
            query: options.query.clone(),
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
                freshness: freshness(&view, &route, &options)?,
                sources: Arc::default(),
            },
            api_version: path.api_version(),
            kind: resource.response_kind.kind.clone(),
            is_mirror: view.is_mirror,
        });
        Ok(Self { view, path, options, route, read })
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

    /// The path without its `@CLUSTER` suffixes.
    pub fn member_path(&self) -> &ResourcePath {
        &self.route.path
    }
}

fn freshness(view: &FleetView, route: &Route, options: &ListOptions) -> Result<Freshness, RequestError> {
    let must_be_fresh = view.strict || options.is_live;
    let last_known = match options.last_known {
        Some(true) if must_be_fresh => {
            return Err(RequestError::malformed("lastKnown=true cannot be combined with strict or live=true"));
        }
        Some(true) => Some(Duration::MAX),
        Some(false) => None,
        None => view.last_known.filter(|_| !must_be_fresh),
    };
    // A Namespace or CRD is shown once, and an old copy must not hide a fresh one.
    let last_known = last_known.filter(|_| !route.path.is_shared() || route.names_one_member);
    Ok(Freshness { is_live: options.is_live, is_by_name: route.name.is_some(), last_known })
}
