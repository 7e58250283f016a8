//! The items of a member's pages that match the query, in the caller's form.

use std::sync::Arc;

use tokio::time::timeout;

use super::pages::{LaterPages, Pages};
use super::request::{FirstPage, MAX_PAGE, PageSource, PageStart};
use crate::api::json::{JsonError, object_length};
use crate::api::table::Columns;
use crate::fleet::cursor::PagePosition;
use crate::fleet::member_query::{IsWanted, MemberQuery, QueriedMember, Verdict};
use crate::fleet::member_request::MemberRequest;
use crate::fleet::route::Target;
use crate::fleet::splice::{Rule, ScannedObject};
use crate::members::MemberError;
use crate::members::reader::MAX_OBJECT_BYTES;
use crate::query::Item;

pub const READ_AHEAD_BYTES: usize = 256 << 10;

pub struct Stopped {
    /// Where to resume.
    pub position: PagePosition,
    /// How many items are left, if that is known.
    pub remaining: Option<usize>,
}

pub struct Pager {
    pub target: Target,
    pub query: MemberQuery,
    pub columns: Columns,
    pub is_empty: bool,
    pages: Pages,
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
        let member_timeout = read.timeout;
        let mut query = MemberQuery::new(read, &target);
        let pages = loop {
            let member = target.member.clone();
            let source = PageSource { member, read: query.read.clone(), selectors: query.selectors.clone() };
            match source.request(&start, limit, false).await {
                Ok(page) => break Pages::new(source, page, &start, limit),
                Err(error) => query.take_over(error)?,
            }
        };
        query.begin_list();

        let mut pager = Self { target, query, columns: Columns::default(), is_empty: true, pages };
        let first_item = timeout(member_timeout, pager.read_first_item(start.position.skip, first.max_bytes)).await;
        first_item.map_err(|_| {
            MemberError::unavailable(format!("timed out: its answer had no item within {member_timeout:?}"))
        })??;

        if !pager.is_empty && (first.count_items || pager.pages.header().meta.is_none()) {
            let _ = timeout(member_timeout / 5, pager.pages.read_ahead(first.max_bytes.min(READ_AHEAD_BYTES))).await;
        }
        pager.pages.check_header()?;
        Ok(pager)
    }

    async fn read_first_item(&mut self, skip: usize, max_bytes: usize) -> Result<(), MemberError> {
        self.pages.skip(skip).await?;
        self.is_empty = !self.has_item().await?;
        if !self.is_empty {
            self.pages.check_item(max_bytes).await?;
            if self.query.read.form.is_table() && self.pages.header().columns.is_none() {
                self.pages.read_ahead(MAX_OBJECT_BYTES).await;
                if self.pages.header().columns.is_none() {
                    return Err(MemberError::bad_response("its Table has no columns"));
                }
            }
        }

        self.columns = self.pages.header().columns.clone().unwrap_or_default();
        self.query.bind(&self.columns);
        self.columns.check_count().map_err(MemberError::bad_response)
    }

    /// The kind of the member's list, if it has the caller's form.
    pub fn kind(&self) -> Option<&str> {
        self.pages.header().kind.as_deref().filter(|_| !self.query.converts())
    }

    pub fn as_queried(&self) -> QueriedMember<'_> {
        QueriedMember { member: &self.target.member, query: &self.query, columns: &self.columns }
    }

    /// Known at the end of the first page, and often sooner.
    pub fn version(&self) -> &str {
        self.pages.position().version()
    }

    /// A member with no versions, such as a metrics server, cannot be resumed.
    pub fn is_versionless(&self) -> bool {
        self.pages.position().is_unversioned() && self.pages.next_start().is_none()
    }

    /// Of the next item of the current page.
    pub fn position(&self) -> PagePosition {
        self.pages.position().in_page().clone()
    }

    /// How many items have been taken or rejected.
    pub fn consumed(&self) -> usize {
        self.pages.consumed()
    }

    /// About how many items have been requested and not consumed.
    pub fn pending_items(&self) -> usize {
        self.pages.pending_items()
    }

    /// About how many items are left, if the cache answers for the member.
    pub fn cached_items(&self) -> Option<usize> {
        let later = match self.later_pages() {
            LaterPages::None => 0,
            LaterPages::Some(Some(count)) => count,
            LaterPages::Some(None) | LaterPages::Unknown => MAX_PAGE,
        };
        self.pages.is_cached().then(|| self.pending_items() + later)
    }

    pub fn later_pages(&self) -> LaterPages {
        self.pages.later_pages()
    }

    /// Requests the page after this one, in the background.
    pub fn prefetch(&mut self, limit: usize, expected_items: usize) {
        self.pages.prefetch(limit, expected_items);
    }

    /// To be called at the end of a page. Returns whether there is another.
    pub async fn next_page(&mut self) -> Result<bool, MemberError> {
        self.pages.next_page().await
    }

    /// The same for a reader that may pass over many items.
    pub async fn next_whole_page(&mut self) -> Result<bool, MemberError> {
        if let LaterPages::Some(_) = self.later_pages() {
            self.prefetch(MAX_PAGE, 0);
        }
        self.next_page().await
    }

    /// Goes on to later pages as needed.
    async fn has_item(&mut self) -> Result<bool, MemberError> {
        while !self.pages.has_item().await? {
            if !Box::pin(self.pages.next_page()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether it matches the filter or not.
    pub async fn page_has_item(&mut self) -> Result<bool, MemberError> {
        self.pages.has_item().await
    }

    /// Whether this page has another item that matches the filter.
    pub async fn page_has_match(&mut self) -> Result<bool, MemberError> {
        match self.query.has_filter() {
            true => Ok(self.pages.is_at_match() || Box::pin(self.seek_in_page(&mut |_| Ok(true))).await?),
            false => self.pages.has_item().await,
        }
    }

    /// Passes over this page's items until one matches and is wanted. Returns false at the page's end.
    pub async fn seek_in_page(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, MemberError> {
        let mut thread = None;
        loop {
            let member = &self.target.member;
            let now = self.query.read.freshness.now();
            let mut verdict = Verdict::Rejected;
            let mut stops_at = |item: &dyn Item| {
                verdict = self.query.judge(item, member, now, thread.take(), is_wanted);
                !matches!(verdict, Verdict::Rejected)
            };
            self.pages.seek(&mut stops_at).await?;

            match verdict {
                Verdict::Rejected => return Ok(false),
                Verdict::Accepted => {
                    self.pages.mark_as_matching();
                    return Ok(true);
                }
                Verdict::Waits(wait) => thread = Box::pin(self.query.take_turn(wait)).await?,
                Verdict::Refused(error) => return Err(*error),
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
                if !Box::pin(self.pages.next_page()).await? {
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
        if self.query.selects() {
            return Box::pin(self.take_selected(rule, visit)).await;
        }
        let mut outcome = None;
        let is_validated = self.pages.is_cached();
        let scan = |bytes: &[u8]| {
            if !self.query.converts() {
                let item = if is_validated { rule.scan_validated(bytes) } else { rule.scan(bytes) }?;
                outcome = Some(visit(&item));
                return Ok(item.consumed());
            }
            let length = object_length(bytes)?;
            let converted = self.query.convert(&bytes[..length]).ok_or(JsonError::Invalid)?;
            outcome = Some(visit(&rule.scan_validated(&converted)?));
            Ok(length)
        };
        self.pages.take(scan).await?;
        Ok(outcome)
    }

    /// The item is copied first, since selecting from it may have to wait for a turn.
    async fn take_selected<T: Send>(
        &mut self,
        rule: &Rule,
        visit: &mut (impl FnMut(&ScannedObject<'_>) -> T + Send),
    ) -> Result<Option<T>, MemberError> {
        let mut item = None;
        self.pages.take(|bytes| object_length(bytes).inspect(|length| item = Some(bytes[..*length].to_vec()))).await?;
        let Some(item) = item else { return Ok(None) };

        let selected = self.query.in_callers_form(&item, &self.target.member).await?;
        let scanned = rule.scan(&selected).map_err(|error| MemberError::bad_response(error.to_string()))?;
        Ok(Some(visit(&scanned)))
    }

    pub async fn stop(&mut self) -> Result<Stopped, MemberError> {
        self.pages.cancel_prefetch();
        let mut position = self.pages.position().in_page().clone();
        let is_mid_page = self.pages.has_item().await?;

        let consumed_before = self.pages.consumed();
        while self.pages.header().meta.is_none() && self.pages.has_item().await? {
            self.pages.take(object_length).await?;
        }
        let discarded = self.pages.consumed() - consumed_before;
        self.pages.check_header()?;

        if !is_mid_page {
            position = self.pages.next_start().unwrap_or_default().position;
        }
        let remaining = match self.pages.later_pages() {
            LaterPages::None => self.pages.remaining().map(|remaining| discarded + remaining),
            LaterPages::Some(Some(later)) => Some((discarded + self.pages.pending_items() + later).max(1)),
            LaterPages::Some(None) | LaterPages::Unknown => None,
        };
        Ok(Stopped { position, remaining })
    }
}
