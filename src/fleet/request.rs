//! A request for a fleet's objects, and its response.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;

use super::error::FleetError;
use super::member_request::MemberRequest;
use super::route::Route;
use super::view::FleetView;
use crate::api::accept::Form;
use crate::api::discovery::catalog::Resource;
use crate::api::list_options::ListOptions;
use crate::api::path::ResourcePath;
use crate::api::table::IncludeObject;
use crate::members::reader::ReadRequest;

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
    ) -> Result<Self, FleetError> {
        let route = Route::new(&view.members, &path, &options)?;
        let (user, timeout) = (view.authorizer.user().clone(), view.context.member_timeout);
        let read = Arc::new(MemberRequest {
            inner: ReadRequest { user, path: route.path.clone(), form, include_object, timeout },
            api_version: path.api_version(),
            kind: resource.response_kind.kind.clone(),
            is_mirror: view.is_mirror,
        });
        Ok(Self { view, path, options, route, read })
    }

    /// The path without its `@CLUSTER` suffixes.
    pub fn member_path(&self) -> &ResourcePath {
        &self.route.path
    }
}
