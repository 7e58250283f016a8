//! One member's items at one version, however many pages they take.
//!
//! A member is always listed in pages, because kube-apiserver cuts any list after 60 s and a slow client can take
//! longer. The pager holds the page that is being read, and at most one more that was requested in the background. It
//! knows its position as the member's token for the current page plus the number of items taken from it, which is also
//! what goes into kubefan's continue token.
//!
//! Items that a filter rejects count as taken, so a position does not depend on the time at which the filter was applied.
//!
//! The first page fixes the version. If a page breaks after waiting long for its reader, it is requested again at that
//! version, and the items already taken are skipped. A custom resource's version arrives only after its items; until
//! then a checksum of the items taken shows whether the new page begins as the old one did.

use std::sync::Arc;
use std::time::Duration;

use flate2::Crc;
use jiff::Timestamp;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::cursor::PagePosition;
use super::member_request::MemberRequest;
use super::query::{MemberQuery, QueriedMember};
use super::route::Target;
use super::splice::{Rule, ScannedObject};
use crate::api::json::{JsonError, object_length};
use crate::api::table::Columns;
use crate::members::MemberError;
use crate::members::reader::{ListPage, ListRequest, ListStart, MAX_OBJECT_BYTES, cost};
use crate::workloads::query::{Item, Subject};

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

pub struct Pager {
    pub target: Target,
    pub query: MemberQuery,
    page: Box<dyn ListPage>,
    /// The page has found an item that is not taken yet.
    is_at_item: bool,
    /// That item has passed the filter.
    is_at_match: bool,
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

type PageResult = Result<Box<dyn ListPage>, MemberError>;

/// Gets the items that match the filter, and says whether to stop at one.
pub type IsWanted<'a> = dyn FnMut(&Subject<'_>) -> bool + Send + 'a;

struct PrefetchedPage {
    limit: usize,
    expected_items: usize,
    page: AbortOnDropHandle<PageResult>,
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
        let (member_timeout, mut query) = (read.timeout, MemberQuery::new(read, &target));
        let page = loop {
            match request_page(&query, &target, start.clone(), limit, false).await {
                Ok(page) => break page,
                Err(error) => query.take_over(error)?,
            }
        };
        query.begin_list();
        let mut pager = Self {
            target,
            query,
            page,
            is_at_item: false,
            is_at_match: false,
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
            if self.query.read.form.is_table() && self.page.header().columns.is_none() {
                self.page.read_ahead(MAX_OBJECT_BYTES).await;
                self.page
                    .header()
                    .columns
                    .as_ref()
                    .ok_or_else(|| MemberError::bad_response("its Table has no columns"))?;
            }
        }
        self.columns = self.page.header().columns.clone().unwrap_or_default();
        self.query.bind(&self.columns);
        self.columns.check_count().map_err(MemberError::bad_response)
    }

    /// The kind of the member's list, if it has the caller's form.
    pub fn kind(&self) -> Option<&str> {
        self.page.header().kind.as_deref().filter(|_| !self.query.converts())
    }

    pub fn as_queried(&self) -> QueriedMember<'_> {
        QueriedMember { member: &self.target.member, query: &self.query, columns: &self.columns }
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
        let request = self.request(start, limit);
        let page = AbortOnDropHandle::new(tokio::spawn(request));
        self.prefetched = Some(PrefetchedPage { limit, expected_items, page });
    }

    /// A page after the first.
    fn request(&self, start: PageStart, limit: usize) -> impl Future<Output = PageResult> + use<> {
        request_page(&self.query, &self.target, start, limit, true).instrument(self.target.member.span())
    }

    /// Goes on to later pages as needed.
    async fn has_item(&mut self) -> Result<bool, MemberError> {
        while !self.page_has_item().await? {
            if !Box::pin(self.next_page()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether it matches the filter or not.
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

    /// Whether this page has another item that matches the filter.
    pub async fn page_has_match(&mut self) -> Result<bool, MemberError> {
        match self.query.has_filter() {
            true => Ok(self.is_at_match || Box::pin(self.seek_in_page(&mut |_| true)).await?),
            false => self.page_has_item().await,
        }
    }

    /// Passes over this page's items until one matches and is wanted. Returns false at the page's end.
    pub async fn seek_in_page(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, MemberError> {
        loop {
            let (cluster, now) = (self.target.member.name(), Timestamp::now());
            let mut accepts = |item: &dyn Item| {
                let is_accepted = self.query.accepts(item, cluster, now, is_wanted);
                let passed = usize::from(!is_accepted);
                (self.position.skip, self.taken) = (self.position.skip + passed, self.taken + passed);
                is_accepted
            };
            let outcome = self.page.seek_item(&mut accepts).await;
            (self.is_at_item, self.is_at_match) = (outcome == Ok(true), outcome == Ok(true));
            match outcome {
                Ok(true) => return Ok(true),
                Ok(false) => return self.check_header().map(|()| false),
                Err(error) => Box::pin(self.retry_page(error)).await?,
            }
        }
    }

    /// Scans the next item that matches by `rule`, and lends it to `visit` in the caller's form.
    pub async fn next<T: Send>(
        &mut self,
        rule: &Rule,
        mut visit: impl FnMut(&ScannedObject<'_>) -> T + Send,
    ) -> Result<Option<T>, MemberError> {
        loop {
            if !self.page_has_match().await? {
                if !Box::pin(self.next_page()).await? {
                    return Ok(None);
                }
            } else if let Some(outcome) = self.take(rule, &mut visit).await? {
                return Ok(Some(outcome));
            }
        }
    }

    /// Takes the item that the page is at. `None` if the page had to be replaced first.
    async fn take<T: Send>(
        &mut self,
        rule: &Rule,
        visit: &mut (impl FnMut(&ScannedObject<'_>) -> T + Send),
    ) -> Result<Option<T>, MemberError> {
        (self.is_at_item, self.is_at_match) = (false, false);
        let (mut outcome, mut checksum) = (None, self.version.is_none().then_some(&mut self.checksum));
        let mut scan = |bytes: &[u8]| {
            let length = if self.query.converts() {
                let (length, mut converted) = (object_length(bytes)?, Vec::new());
                self.query.convert(&bytes[..length], &mut converted).ok_or(JsonError::Invalid)?;
                outcome = Some(visit(&rule.scan(&converted)?));
                length
            } else {
                let item = rule.scan(bytes)?;
                outcome = Some(visit(&item));
                item.consumed()
            };
            checksum.iter_mut().for_each(|checksum| checksum.update(bytes[..length].trim_ascii()));
            Ok(length)
        };
        match self.page.take_item(&mut scan).await {
            Ok(()) => (self.position.skip, self.taken) = (self.position.skip + 1, self.taken + 1),
            Err(error) => Box::pin(self.retry_page(error)).await?,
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
            discarded += usize::from(self.take(&Rule::NONE, &mut |_| ()).await?.is_some());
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
        Some(PageStart { version: self.version().to_owned(), position, not_older_than: None })
    }

    /// To be called at the end of a page. Returns whether there is another.
    pub async fn next_page(&mut self) -> Result<bool, MemberError> {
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
        let start =
            PageStart { version: self.version().to_owned(), position: self.position.clone(), not_older_than: None };
        self.page = self.request(start, self.limit).await?;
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
        let wanted = self.query.read.form.converted_type(true).map(|(kind, _)| kind);
        let fits = |kind: &str| wanted.map_or(!matches!(kind, "Status" | "PartialObjectMetadataList"), |it| it == kind);
        if let Some(kind) = self.page.header().kind.as_deref().filter(|kind| !fits(kind)) {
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

fn request_page(
    query: &MemberQuery,
    target: &Target,
    start: PageStart,
    limit: usize,
    is_under_way: bool,
) -> impl Future<Output = PageResult> + use<> {
    let (read, selectors, reader) = (query.read.clone(), query.selectors.clone(), target.member.reader.clone());
    async move {
        let start = match (start.position.token.as_str(), start.version.as_str()) {
            ("", "") => start.not_older_than.as_deref().map_or(ListStart::Newest, ListStart::NotOlderThan),
            ("", version) => ListStart::Version(version),
            (token, _) => ListStart::Continue(token),
        };
        reader.list(&read, ListRequest { selectors: &selectors, start, limit, is_under_way }).await
    }
}
