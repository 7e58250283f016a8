//! Typed requests in, items and events out. Nothing here says whether a connection or a cache answers.
//!
//! Objects stay JSON bytes, and a list lends each item out of its own buffer, so that the caller can rewrite the item
//! while copying it once.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use serde::Deserialize;

use super::freshness::{AnswerSources, Freshness, LAST_KNOWN_PREFIX};
use crate::api::accept::Form;
use crate::api::field_selector::FieldSelector;
use crate::api::json::{JsonError, object_length};
use crate::api::label_selector::LabelSelector;
use crate::api::path::ResourcePath;
use crate::api::table::{Columns, IncludeObject};
use crate::api::user::UserInfo;
use crate::api::watch::EventType;
use crate::members::error::MemberError;
use crate::members::warnings::MemberWarnings;
use crate::memory::MemoryAccount;
use crate::query::Item;

/// etcd stores 1.5 MiB by default. JSON, base64 and escapes multiply that.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;
/// Once a response has begun, a member may be silent for this many times the request's timeout.
pub const STALL_FACTOR: u32 = 3;

#[async_trait]
pub trait MemberReader: Send + Sync {
    /// Returns once the object is known to exist.
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError>;

    /// Returns one page. If the path has a name, that page is the Table of the one object.
    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError>;

    /// Returns the changes after `version`, with bookmarks. The stream may end at any time.
    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Arc<Selectors>,
        version: &str,
    ) -> Result<WatchStream, MemberError>;

    /// Waits while a cache of the type is about to become current. Returns whether a watch from `version`, or with none a
    /// list, then costs the member no request.
    async fn wait_for_cache(&self, _read: &ReadRequest, _selectors: &Arc<Selectors>, _version: Option<&str>) -> bool {
        false
    }
}

/// Who reads which objects, and in which form.
#[derive(Clone)]
pub struct ReadRequest {
    pub user: Arc<UserInfo>,
    pub path: ResourcePath,
    pub form: Form,
    pub include_object: IncludeObject,
    /// How long the member may take to begin its response.
    pub timeout: Duration,
    /// Charged with whatever is held for this request.
    pub memory: Arc<MemoryAccount>,
    pub warnings: Arc<MemberWarnings>,
    pub freshness: Freshness,
    pub sources: Arc<AnswerSources>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selectors {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
}

#[derive(Clone, Copy)]
pub struct ListRequest<'a> {
    pub selectors: &'a Arc<Selectors>,
    pub start: ListStart<'a>,
    pub limit: usize,
    /// Part of the list has been passed on already, so waiting longer is better than failing.
    pub is_under_way: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListStart<'a> {
    Newest,
    /// The newest, which the client knows to be at least this resource version.
    NotOlderThan(&'a str),
    /// At exactly this resource version.
    Version(&'a str),
    /// The member's own continue token.
    Continue(&'a str),
}

impl ListStart<'_> {
    /// Whether it goes on with a list of last known objects.
    pub fn is_last_known(self) -> bool {
        matches!(self, Self::Version(text) | Self::Continue(text) if text.starts_with(LAST_KNOWN_PREFIX))
    }
}

/// An object's JSON, which is not read unless this is awaited.
pub type PendingObject = BoxFuture<'static, Result<Vec<u8>, MemberError>>;

/// Gets bytes that begin with an item, and returns the item's length. After `Incomplete` it is called again with more.
pub type ItemVisitor<'a> = dyn FnMut(&[u8]) -> Result<usize, JsonError> + Send + 'a;

pub type ItemFilter<'a> = dyn FnMut(&dyn Item) -> bool + Send + 'a;

/// One page of a list or a Table, read an item at a time.
#[async_trait]
pub trait ListPage: Send {
    /// What has arrived of the fields around the items. All of them have once `has_item` returns false.
    fn header(&self) -> &ListHeader;

    /// How many items of this page have not been taken, if that is known.
    fn remaining(&self) -> Option<usize>;

    /// Whether its items are in memory and have been validated.
    fn is_cached(&self) -> bool {
        false
    }

    /// How long the page has spent waiting for its reader.
    fn unread_for(&self) -> Duration;

    async fn has_item(&mut self) -> Result<bool, MemberError>;

    /// Consumes the item that `has_item` found.
    async fn take_item(&mut self, visit: &mut ItemVisitor<'_>) -> Result<(), MemberError>;

    /// Consumes items until `is_wanted` accepts one, which is left to be taken. Returns false at the page's end. An item's
    /// `repeats` are consumed with it, and are not offered.
    async fn seek_item(&mut self, is_wanted: &mut ItemFilter<'_>) -> Result<bool, MemberError>;

    /// Validates the item that `has_item` found, or its first `max_bytes`, without consuming it.
    async fn check_item(&mut self, max_bytes: usize) -> Result<(), MemberError>;

    /// If the rest of the page fits in `max_bytes`, completes `header` and `remaining`. Safe to cancel.
    async fn read_ahead(&mut self, max_bytes: usize);
}

#[derive(Clone, Debug, Default)]
pub struct ListHeader {
    pub kind: Option<String>,
    /// Built-in types send it before their items, custom resources after them.
    pub meta: Option<ListMeta>,
    pub columns: Option<Columns>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub continue_token: String,
    pub remaining_item_count: Option<u32>,
}

pub type WatchStream = BoxStream<'static, Result<WatchEvent, WatchError>>;

pub struct WatchEvent {
    pub event_type: EventType,
    pub version: String,
    /// The object, or a Table's rows. A bookmark has none.
    pub items: Vec<Vec<u8>>,
    /// Only the first event of a stream has them.
    pub columns: Option<Columns>,
}

pub enum WatchError {
    /// The connection broke between two events.
    Disconnected(MemberError),
    /// The member sent an error, or something that is no event. A new watch from the same version may succeed.
    Transient(MemberError),
    /// Any watch from this version would fail in the same way.
    Permanent(MemberError),
}

/// Replaces `json` with the page's next item, or returns false at its end.
pub async fn next_item(page: &mut dyn ListPage, json: &mut Vec<u8>) -> Result<bool, MemberError> {
    if !page.has_item().await? {
        return Ok(false);
    }
    page.take_item(&mut |bytes| object_length(bytes).inspect(|length| bytes[..*length].clone_into(json))).await?;
    Ok(true)
}

pub(super) fn too_large() -> MemberError {
    MemberError::bad_response(format!("it sent an object larger than {} MiB", MAX_OBJECT_BYTES >> 20))
}
