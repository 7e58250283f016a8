//! What a member is asked for a page.

use std::sync::Arc;

use crate::fleet::cursor::PagePosition;
use crate::fleet::member_request::MemberRequest;
use crate::members::reader::{ListPage, ListRequest, ListStart, Selectors, cost};
use crate::members::{Member, MemberError};

pub const MAX_PAGE: usize = 2500;

/// Where a member's items are to begin.
#[derive(Clone, Default)]
pub struct PageStart {
    /// Empty for the newest.
    pub version: String,
    pub position: PagePosition,
    /// The version that the client has seen, if it asks for the newest.
    pub not_older_than: Option<String>,
}

/// How to request a member's first page.
#[derive(Clone, Copy)]
pub struct FirstPage {
    pub limit: usize,
    /// How much of it may be buffered while earlier members are being written.
    pub max_bytes: usize,
    /// Whether counting the items of a small page is worth a second pass over it.
    pub count_items: bool,
}

impl FirstPage {
    /// About how much memory the page takes until it is read.
    pub fn cost(self) -> usize {
        cost::page_bytes(self.limit.min(MAX_PAGE))
    }
}

pub type PageResult = Result<Box<dyn ListPage>, MemberError>;

/// What all of one member's pages have in common.
#[derive(Clone)]
pub struct PageSource {
    pub member: Arc<Member>,
    pub read: Arc<MemberRequest>,
    pub selectors: Arc<Selectors>,
}

impl PageSource {
    /// `is_under_way` is as in a `ListRequest`.
    pub async fn request(&self, start: &PageStart, limit: usize, is_under_way: bool) -> PageResult {
        let start = match (start.position.token.as_str(), start.version.as_str()) {
            ("", "") => start.not_older_than.as_deref().map_or(ListStart::Newest, ListStart::NotOlderThan),
            ("", version) => ListStart::Version(version),
            (token, _) => ListStart::Continue(token),
        };
        let request = ListRequest { selectors: &self.selectors, start, limit, is_under_way };
        self.member.reader.list(&self.read, request).await
    }
}
