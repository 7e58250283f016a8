//! A member's pages: the one that is being read, its replacement if it breaks, and the one after it.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::position::Position;
use super::request::{MAX_PAGE, PageResult, PageSource, PageStart};
use crate::api::json::{JsonError, object_length};
use crate::fleet::cursor::PagePosition;
use crate::members::MemberError;
use crate::members::reader::{ItemFilter, ListHeader, ListPage};
use crate::query::Item;

/// A page that breaks after being unread for this long was probably cut by the member's request timeout.
const RETRY_AFTER_UNREAD: Duration = Duration::from_secs(10);

pub struct Pages {
    source: PageSource,
    page: Box<dyn ListPage>,
    /// The current page's.
    limit: usize,
    next_item: NextItem,
    position: Position,
    prefetched: Option<PrefetchedPage>,
    /// In all pages, without those that were skipped.
    consumed: usize,
}

/// What is known of the item at the position.
#[derive(Clone, Copy, PartialEq)]
enum NextItem {
    /// The page may be at its end.
    Unread,
    Found,
    /// It has been found, and matches the filter.
    Matching,
}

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

impl Pages {
    /// `page` is the member's response for `start` and `limit`. It is at its first item until `skip` is called.
    pub fn new(source: PageSource, page: Box<dyn ListPage>, start: &PageStart, limit: usize) -> Self {
        let position = Position::at_page_of(start);
        Self { source, page, limit, next_item: NextItem::Unread, position, prefetched: None, consumed: 0 }
    }

    /// Passes over the items that an earlier response has sent.
    pub async fn skip(&mut self, count: usize) -> Result<(), MemberError> {
        skip_items(&mut *self.page, &mut self.position, count).await
    }

    pub fn header(&self) -> &ListHeader {
        self.page.header()
    }

    pub fn is_cached(&self) -> bool {
        self.page.is_cached()
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn consumed(&self) -> usize {
        self.consumed
    }

    /// How many items the current page has left, if that is known.
    pub fn remaining(&self) -> Option<usize> {
        self.page.remaining()
    }

    /// About how many items have been requested and not consumed.
    pub fn pending_items(&self) -> usize {
        let current = self.page.remaining().unwrap_or(self.limit.saturating_sub(self.position.in_page().skip));
        current + self.prefetched.as_ref().map_or(0, |next| next.expected_items)
    }

    pub async fn check_item(&mut self, max_bytes: usize) -> Result<(), MemberError> {
        self.page.check_item(max_bytes).await
    }

    pub async fn read_ahead(&mut self, max_bytes: usize) {
        self.page.read_ahead(max_bytes).await;
    }

    /// In the current page.
    pub async fn has_item(&mut self) -> Result<bool, MemberError> {
        while self.next_item == NextItem::Unread {
            match self.page.has_item().await {
                Ok(true) => self.next_item = NextItem::Found,
                Ok(false) => return self.check_header().map(|()| false),
                Err(error) => Box::pin(self.replace_page(error)).await?,
            }
        }
        Ok(true)
    }

    /// Consumes the current page's items until `stops_at` is true of one. Returns false at the page's end.
    pub async fn seek(&mut self, stops_at: &mut ItemFilter<'_>) -> Result<bool, MemberError> {
        self.next_item = NextItem::Unread;
        loop {
            let mut consume_or_stop = |item: &dyn Item| {
                let stops = stops_at(item);
                if !stops {
                    self.position.advance(item.as_sent().unwrap_or_default());
                    self.position.advance_by(item.repeats());
                    self.consumed += 1 + item.repeats();
                }
                stops
            };

            match self.page.seek_item(&mut consume_or_stop).await {
                Ok(true) => {
                    self.next_item = NextItem::Found;
                    return Ok(true);
                }
                Ok(false) => return self.check_header().map(|()| false),
                Err(error) => Box::pin(self.replace_page(error)).await?,
            }
        }
    }

    /// For the item at which `seek` has stopped.
    pub fn mark_as_matching(&mut self) {
        self.next_item = NextItem::Matching;
    }

    pub fn is_at_match(&self) -> bool {
        self.next_item == NextItem::Matching
    }

    /// Consumes the item that has been found, with a visitor as for `ListPage::take_item`. If the page has to be replaced
    /// instead, nothing is consumed.
    pub async fn take(
        &mut self,
        mut visit: impl FnMut(&[u8]) -> Result<usize, JsonError> + Send,
    ) -> Result<(), MemberError> {
        self.next_item = NextItem::Unread;
        let mut consume = |bytes: &[u8]| {
            let length = visit(bytes)?;
            self.position.advance(&bytes[..length]);
            self.consumed += 1;
            Ok(length)
        };
        match self.page.take_item(&mut consume).await {
            Ok(()) => Ok(()),
            Err(error) => Box::pin(self.replace_page(error)).await,
        }
    }

    /// Replaces a page that broke while it was unread. Otherwise returns `error`.
    async fn replace_page(&mut self, error: MemberError) -> Result<(), MemberError> {
        if self.page.unread_for() < RETRY_AFTER_UNREAD {
            return Err(error);
        }

        let start = self.position.to_start();
        self.prefetched = None;
        self.page = self.source.request(&start, self.limit, true).instrument(self.source.member.span()).await?;

        let mut replayed = Position::at_page_of(&start);
        skip_items(&mut *self.page, &mut replayed, start.position.skip).await?;
        if replayed.is_same_as(&self.position) { Ok(()) } else { Err(error.context("its list has changed since")) }
    }

    /// Checks what has arrived of the fields around the items, and takes in the version.
    pub fn check_header(&mut self) -> Result<(), MemberError> {
        let header = self.page.header();
        let wanted = self.source.read.form.converted_type(true).map(|(kind, _)| kind);
        let fits = |kind: &str| wanted.map_or(!matches!(kind, "Status" | "PartialObjectMetadataList"), |it| it == kind);
        if let Some(kind) = header.kind.as_deref().filter(|kind| !fits(kind)) {
            return Err(MemberError::bad_response(format!("it answered with a {kind:?}, which was not asked for")));
        }
        header.meta.as_ref().map_or(Ok(()), |meta| self.position.confirm_version(&meta.resource_version))
    }

    pub fn later_pages(&self) -> LaterPages {
        match &self.page.header().meta {
            None => LaterPages::Unknown,
            Some(meta) if meta.continue_token.is_empty() || self.prefetched.is_some() => LaterPages::None,
            Some(meta) => LaterPages::Some(meta.remaining_item_count.map(|count| count as usize)),
        }
    }

    /// Of the page after the current one, if that is known to exist.
    pub fn next_start(&self) -> Option<PageStart> {
        let token = self.page.header().meta.as_ref()?.continue_token.clone();
        let position = Some(PagePosition { token, skip: 0 }).filter(|position| !position.token.is_empty())?;
        Some(PageStart { version: self.position.version().to_owned(), position, not_older_than: None })
    }

    /// Requests the page after the current one, in the background.
    pub fn prefetch(&mut self, limit: usize, expected_items: usize) {
        let Some(start) = self.next_start() else { return };
        let source = self.source.clone();
        let request = async move { source.request(&start, limit, true).await };
        let page = AbortOnDropHandle::new(tokio::spawn(request.instrument(self.source.member.span())));
        self.prefetched = Some(PrefetchedPage { limit, expected_items, page });
    }

    pub fn cancel_prefetch(&mut self) {
        self.prefetched = None;
    }

    /// To be called at the end of a page. Returns whether there is another.
    pub async fn next_page(&mut self) -> Result<bool, MemberError> {
        let Some(start) = self.next_start() else { return Ok(false) };
        if start.position.token == self.position.in_page().token {
            return Err(MemberError::bad_response("its pages go round in a circle"));
        }

        if self.prefetched.is_none() {
            self.prefetch(self.limit.min(MAX_PAGE), 0);
        }
        let Some(next) = self.prefetched.take() else { return Ok(false) };
        self.page = next.page.await.map_err(|_| MemberError::unavailable("the server is stopping"))??;
        self.limit = next.limit;
        self.position.begin_page(start.position.token);
        Ok(true)
    }
}

async fn skip_items(page: &mut dyn ListPage, position: &mut Position, count: usize) -> Result<(), MemberError> {
    for _ in 0..count {
        if !page.has_item().await? {
            return Err(MemberError::expired("its list has changed: list again"));
        }
        page.take_item(&mut |bytes| object_length(bytes).inspect(|length| position.advance(&bytes[..*length]))).await?;
    }
    Ok(())
}
