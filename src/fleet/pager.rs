//! One member's items at one version, however many pages they take.
//!
//! A member is always listed in pages, because kube-apiserver cuts any list after 60 s and a slow client can take
//! longer. The pager holds the page that is being read, and at most one more that was requested in the background. It
//! knows its position as the member's token for the current page plus the number of items taken from it, which is also
//! what goes into kubefan's continue token.
//!
//! The first page fixes the version. If a page breaks after waiting long for its reader, it is requested again at that
//! version, and the items already taken are skipped. A custom resource's version arrives only after its items; until
//! then a checksum of the items taken shows whether the new page begins as the old one did.

use std::sync::Arc;
use std::time::Duration;

use flate2::Crc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::cursor::PagePosition;
use super::member_request::MemberRequest;
use super::route::Target;
use super::splice::{Rule, ScannedObject};
use crate::api::json::object_length;
use crate::api::table::Columns;
use crate::members::MemberError;
use crate::members::reader::{ListPage, ListRequest, ListStart, MAX_OBJECT_BYTES, cost};

pub const MAX_PAGE: usize = 2500;
/// A page that breaks after being unread for this long was probably cut by the member's request timeout.
const RETRY_AFTER_UNREAD: Duration = Duration::from_secs(10);
pub const READ_AHEAD_BYTES: usize = 256 << 10;

/// Where a member's items are to begin.
#[derive(Clone, Default)]
pub struct PageStart {
    /// Empty for the newest.
    pub version: String,
    pub position: PagePosition,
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

pub struct Pager {
    pub target: Target,
    read: Arc<MemberRequest>,
    page: Box<dyn ListPage>,
    /// The page has found an item that is not taken yet.
    is_at_item: bool,
    /// Of the next item.
    position: PagePosition,
    /// The current page's limit.
    limit: usize,
    version: Option<String>,
    /// Of the items taken while the version was unknown.
    checksum: Crc,
    prefetched: Option<PrefetchedPage>,
    pub columns: Columns,
    pub taken: usize,
    pub is_empty: bool,
}

struct PrefetchedPage {
    limit: usize,
    expected_items: usize,
    page: AbortOnDropHandle<Result<Box<dyn ListPage>, MemberError>>,
}

/// Whether a member has items beyond the pages already requested.
pub enum LaterPages {
    None,
    Unknown,
    /// With their number of items, if the member sent it.
    Some(Option<usize>),
}

impl Pager {
    /// Reads up to the end of the first item, so that a bad response is noticed before any of it is passed on.
    pub async fn open(
        read: Arc<MemberRequest>,
        target: Target,
        start: PageStart,
        first: FirstPage,
    ) -> Result<Self, MemberError> {
        let limit = start.position.skip + first.limit.clamp(1, MAX_PAGE);
        let page = request_page(&read, &target, &start, limit, false).await?;
        let member_timeout = read.timeout;
        let mut pager = Self {
            target,
            read,
            page,
            is_at_item: false,
            position: start.position,
            limit,
            version: Some(start.version).filter(|version| !version.is_empty()),
            checksum: Crc::new(),
            prefetched: None,
            columns: Columns::default(),
            taken: 0,
            is_empty: true,
        };
        let timed_out =
            |_| MemberError::unavailable(format!("timed out: its answer had no item within {member_timeout:?}"));
        timeout(member_timeout, pager.read_first_item(first.max_bytes)).await.map_err(timed_out)??;
        if !pager.is_empty && (first.count_items || pager.page.header().meta.is_none()) {
            let _ = timeout(member_timeout / 5, pager.page.read_ahead(first.max_bytes.min(READ_AHEAD_BYTES))).await;
        }
        pager.check_header()?;
        Ok(pager)
    }

    async fn read_first_item(&mut self, max_bytes: usize) -> Result<(), MemberError> {
        self.skip_taken_items().await?;
        self.is_empty = !self.has_item().await?;
        if !self.is_empty {
            self.page.check_item(max_bytes).await?;
            if self.read.form.is_table() && self.page.header().columns.is_none() {
                self.page.read_ahead(MAX_OBJECT_BYTES).await;
                self.page
                    .header()
                    .columns
                    .as_ref()
                    .ok_or_else(|| MemberError::bad_response("its Table has no columns"))?;
            }
        }
        self.columns = self.page.header().columns.clone().unwrap_or_default();
        self.columns.check_count().map_err(MemberError::bad_response)
    }

    pub fn kind(&self) -> Option<&str> {
        self.page.header().kind.as_deref()
    }

    /// Known at the end of the first page, and often sooner.
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or_default()
    }

    /// A member with no versions, such as a metrics server, cannot be resumed.
    pub fn is_versionless(&self) -> bool {
        self.version.as_deref() == Some("") && self.next_start().is_none()
    }

    /// About how many items have been requested and not taken.
    pub fn pending_items(&self) -> usize {
        let current = self.page.remaining().unwrap_or(self.limit.saturating_sub(self.position.skip));
        current + self.prefetched.as_ref().map_or(0, |next| next.expected_items)
    }

    pub fn later_pages(&self) -> LaterPages {
        match &self.page.header().meta {
            None => LaterPages::Unknown,
            Some(meta) if meta.continue_token.is_empty() || self.prefetched.is_some() => LaterPages::None,
            Some(meta) => LaterPages::Some(meta.remaining_item_count.map(|count| count as usize)),
        }
    }

    /// Requests the page after this one, in the background.
    pub fn prefetch(&mut self, limit: usize, expected_items: usize) {
        let Some(start) = self.next_start() else { return };
        let (read, target) = (self.read.clone(), self.target.clone());
        let request = async move { request_page(&read, &target, &start, limit, true).await };
        let page = AbortOnDropHandle::new(tokio::spawn(request.instrument(self.target.member.span())));
        self.prefetched = Some(PrefetchedPage { limit, expected_items, page });
    }

    /// Goes on to later pages as needed.
    pub async fn has_item(&mut self) -> Result<bool, MemberError> {
        while !self.page_has_item().await? {
            if !Box::pin(self.next_page()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn page_has_item(&mut self) -> Result<bool, MemberError> {
        while !self.is_at_item {
            match self.page.has_item().await {
                Ok(true) => self.is_at_item = true,
                Ok(false) => return self.check_header().map(|()| false),
                Err(error) => Box::pin(self.retry_page(error)).await?,
            }
        }
        Ok(true)
    }

    /// Scans the next item by `rule`, and lends it to `visit`.
    pub async fn next<T: Send>(
        &mut self,
        rule: &Rule,
        mut visit: impl FnMut(&ScannedObject<'_>) -> T + Send,
    ) -> Result<Option<T>, MemberError> {
        let mut outcome = None;
        while self.has_item().await? {
            self.is_at_item = false;
            let mut checksum = self.version.is_none().then_some(&mut self.checksum);
            let mut scan = |bytes: &[u8]| {
                let item = rule.scan(bytes)?;
                checksum.iter_mut().for_each(|checksum| checksum.update(item.raw()));
                outcome = Some(visit(&item));
                Ok(item.consumed())
            };
            match self.page.take_item(&mut scan).await {
                Ok(()) => {
                    (self.position.skip, self.taken) = (self.position.skip + 1, self.taken + 1);
                    break;
                }
                Err(error) => Box::pin(self.retry_page(error)).await?,
            }
        }
        Ok(outcome)
    }

    /// Stops here. Returns where to resume and how many items are left, if that is known.
    pub async fn stop(&mut self) -> Result<(PagePosition, Option<usize>), MemberError> {
        self.prefetched = None;
        let mut position = self.position.clone();
        let is_mid_page = self.page_has_item().await?;
        let mut discarded = 0;
        while self.page.header().meta.is_none() && self.page_has_item().await? {
            self.next(&Rule::NONE, |_| ()).await?;
            discarded += 1;
        }
        self.check_header()?;
        if !is_mid_page {
            position = self.next_start().unwrap_or_default().position;
        }
        let remaining = match self.later_pages() {
            LaterPages::None => self.page.remaining().map(|remaining| discarded + remaining),
            LaterPages::Some(Some(later)) => Some((discarded + self.pending_items() + later).max(1)),
            LaterPages::Some(None) | LaterPages::Unknown => None,
        };
        Ok((position, remaining))
    }

    fn next_start(&self) -> Option<PageStart> {
        let token = self.page.header().meta.as_ref()?.continue_token.clone();
        let position = Some(PagePosition { token, skip: 0 }).filter(|position| !position.token.is_empty())?;
        Some(PageStart { version: self.version().to_owned(), position })
    }

    async fn next_page(&mut self) -> Result<bool, MemberError> {
        let Some(start) = self.next_start() else { return Ok(false) };
        if start.position.token == self.position.token {
            return Err(MemberError::bad_response("its pages go round in a circle"));
        }
        if self.prefetched.is_none() {
            self.prefetch(self.limit.min(MAX_PAGE), 0);
        }
        let Some(next) = self.prefetched.take() else { return Ok(false) };
        self.page = next.page.await.map_err(|_| MemberError::unavailable("the server is stopping"))??;
        (self.position, self.limit) = (start.position, next.limit);
        Ok(true)
    }

    /// Replaces a page that broke while it was unread. Otherwise returns `error`.
    async fn retry_page(&mut self, error: MemberError) -> Result<(), MemberError> {
        if self.page.unread_for() < RETRY_AFTER_UNREAD {
            return Err(error);
        }
        let start = PageStart { version: self.version().to_owned(), position: self.position.clone() };
        let request = request_page(&self.read, &self.target, &start, self.limit, true);
        self.page = request.instrument(self.target.member.span()).await?;
        self.prefetched = None;
        let checksum = self.skip_taken_items().await?;
        if self.version.is_none() && checksum != self.checksum.sum() { Err(error) } else { Ok(()) }
    }

    /// Skips the items of a new page that were taken from an earlier copy of it, and returns their checksum.
    async fn skip_taken_items(&mut self) -> Result<u32, MemberError> {
        let mut checksum = Crc::new();
        for _ in 0..self.position.skip {
            if !self.page.has_item().await? {
                return Err(MemberError::expired("its list has changed: list again"));
            }
            let mut sum =
                |bytes: &[u8]| object_length(bytes).inspect(|end| checksum.update(bytes[..*end].trim_ascii()));
            self.page.take_item(&mut sum).await?;
        }
        Ok(checksum.sum())
    }

    fn check_header(&mut self) -> Result<(), MemberError> {
        let wanted = self.read.form.converted_type(true).map(|(kind, _)| kind);
        let fits = |kind: &str| wanted.map_or(!matches!(kind, "Status" | "PartialObjectMetadataList"), |it| it == kind);
        if let Some(kind) = self.kind().filter(|kind| !fits(kind)) {
            return Err(MemberError::bad_response(format!("it answered with a {kind:?}, which was not asked for")));
        }
        let Some(meta) = &self.page.header().meta else { return Ok(()) };
        let pinned = self.version.get_or_insert_with(|| meta.resource_version.clone());
        // A continue token fixes the version of a later page. A first page must be checked.
        if self.position.token.is_empty() && *pinned != meta.resource_version {
            return Err(MemberError::expired("it cannot list at an earlier version: list again"));
        }
        Ok(())
    }
}

async fn request_page(
    read: &MemberRequest,
    target: &Target,
    start: &PageStart,
    limit: usize,
    is_under_way: bool,
) -> Result<Box<dyn ListPage>, MemberError> {
    let start = match (start.position.token.as_str(), start.version.as_str()) {
        ("", "") => ListStart::Newest,
        ("", version) => ListStart::Version(version),
        (token, _) => ListStart::Continue(token),
    };
    target.member.reader.list(read, ListRequest { selectors: &target.selectors, start, limit, is_under_way }).await
}
