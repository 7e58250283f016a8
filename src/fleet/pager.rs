//! One member's items at one version, however many pages they take.
//!
//! Members are always asked in pages: a member cuts any list after 60 s, and a page that was cut can be asked again.

use std::sync::Arc;
use std::time::Duration;

use flate2::Crc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::cursor::Position;
use super::page::{Page, STALL_FACTOR};
use super::read::Read;
use super::route::Target;
use super::splice::{Rule, Scanned};
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::members::MAX_OBJECT_BYTES;

pub const MAX_PAGE: usize = 2500;
/// A page that breaks after waiting this long for us was probably cut for it.
const NEGLECT: Duration = Duration::from_secs(10);
pub const LOOK_AHEAD_BYTES: usize = 256 << 10;

/// Where a member's items are to begin.
#[derive(Clone, Default)]
pub struct Start {
    /// Empty for the newest.
    pub version: String,
    pub position: Position,
}

/// How a member is first asked.
#[derive(Clone, Copy)]
pub struct Opening {
    pub limit: usize,
    /// How much may be held while other members have their turn.
    pub budget: usize,
    /// Whether it is worth a second pass to count a small page's items.
    pub count: bool,
}

pub struct Pager {
    pub target: Target,
    read: Arc<Read>,
    page: Page,
    /// Of the next item.
    position: Position,
    /// The current page's limit.
    asked: usize,
    version: Option<String>,
    /// Of the items taken while the version was unknown.
    checksum: Crc,
    next: Option<NextPage>,
    pub columns: Columns,
    pub taken: usize,
    pub is_empty: bool,
}

struct NextPage {
    limit: usize,
    expected: usize,
    page: AbortOnDropHandle<Result<Page, Status>>,
}

/// What is known of a member's items beyond those already asked for.
pub enum Beyond {
    Nothing,
    Unknown,
    More(Option<usize>),
}

impl Pager {
    /// Reads up to the end of the first item, so that a bad answer shows before anything of it is passed on.
    pub async fn open(read: Arc<Read>, target: Target, start: Start, opening: Opening) -> Result<Self, Status> {
        let asked = start.position.skip + opening.limit.clamp(1, MAX_PAGE);
        let page = read.page(&target, &start, asked, read.patience).await?;
        let patience = read.patience;
        let mut pager = Self {
            target,
            read,
            page,
            position: start.position,
            asked,
            version: Some(start.version).filter(|version| !version.is_empty()),
            checksum: Crc::new(),
            next: None,
            columns: Columns::default(),
            taken: 0,
            is_empty: true,
        };
        let silent = |_| Status::unavailable(format!("timed out: its answer had no item within {patience:?}"));
        timeout(patience, pager.reach_first_item(opening.budget)).await.map_err(silent)??;
        if !pager.is_empty && (opening.count || pager.page.envelope.meta.is_none()) {
            let _ = timeout(patience / 5, pager.page.look_ahead(opening.budget.min(LOOK_AHEAD_BYTES))).await;
        }
        pager.check_envelope()?;
        Ok(pager)
    }

    async fn reach_first_item(&mut self, budget: usize) -> Result<(), Status> {
        self.skip().await?;
        self.is_empty = !self.has_item().await?;
        if !self.is_empty {
            self.page.check_item(budget).await?;
            if self.read.form.is_table() && self.page.envelope.columns.is_none() {
                self.page.look_ahead(MAX_OBJECT_BYTES).await;
                self.page.envelope.columns.as_ref().ok_or_else(|| Status::bad_gateway("its Table has no columns"))?;
            }
        }
        self.columns = self.page.envelope.columns.clone().unwrap_or_default();
        Ok(())
    }

    pub fn kind(&self) -> Option<&str> {
        self.page.envelope.kind.as_deref()
    }

    /// Known at the end of the first page, and often sooner.
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or_default()
    }

    /// A member with no versions, such as a metrics server, cannot be resumed.
    pub fn is_versionless(&self) -> bool {
        self.version.as_deref() == Some("") && self.next_start().is_none()
    }

    /// About how many items have been asked for and not taken.
    pub fn in_hand(&self) -> usize {
        let current = self.page.left.unwrap_or(self.asked.saturating_sub(self.position.skip));
        current + self.next.as_ref().map_or(0, |next| next.expected)
    }

    pub fn beyond(&self) -> Beyond {
        match &self.page.envelope.meta {
            None => Beyond::Unknown,
            Some(meta) if meta.next.is_empty() || self.next.is_some() => Beyond::Nothing,
            Some(meta) => Beyond::More(meta.remaining_item_count.map(|count| count as usize)),
        }
    }

    /// Asks for the page after this one, in the background.
    pub fn ask_ahead(&mut self, limit: usize, expected: usize) {
        let Some(start) = self.next_start() else { return };
        let (read, target) = (self.read.clone(), self.target.clone());
        let ask = async move { read.page(&target, &start, limit, read.patience * STALL_FACTOR).await };
        self.next = Some(NextPage { limit, expected, page: AbortOnDropHandle::new(tokio::spawn(ask)) });
    }

    /// Goes on to later pages as needed.
    pub async fn has_item(&mut self) -> Result<bool, Status> {
        while !self.page_has_item().await? {
            if !Box::pin(self.turn_page()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn page_has_item(&mut self) -> Result<bool, Status> {
        loop {
            match self.page.has_item().await {
                Ok(true) => return Ok(true),
                Ok(false) => return self.check_envelope().map(|()| false),
                Err(error) => Box::pin(self.ask_again(error)).await?,
            }
        }
    }

    pub async fn next<T>(
        &mut self,
        rule: &Rule,
        mut visit: impl FnMut(&Scanned<'_>) -> T,
    ) -> Result<Option<T>, Status> {
        while self.has_item().await? {
            let mut checksum = self.version.is_none().then_some(&mut self.checksum);
            let mut visit = |item: &Scanned<'_>| {
                checksum.iter_mut().for_each(|checksum| checksum.update(item.raw()));
                visit(item)
            };
            match self.page.take(rule, &mut visit).await {
                Ok(outcome) => {
                    (self.position.skip, self.taken) = (self.position.skip + 1, self.taken + 1);
                    return Ok(Some(outcome));
                }
                Err(error) => Box::pin(self.ask_again(error)).await?,
            }
        }
        Ok(None)
    }

    /// Stops here. Returns where to resume and how many items are left, if that is known.
    pub async fn stop(&mut self) -> Result<(Position, Option<usize>), Status> {
        self.next = None;
        let mut position = self.position.clone();
        let is_mid_page = self.page_has_item().await?;
        let mut on_page = 0;
        while self.page.envelope.meta.is_none() && self.page_has_item().await? {
            self.next(&Rule::NONE, |_| ()).await?;
            on_page += 1;
        }
        self.check_envelope()?;
        if !is_mid_page {
            position = self.next_start().unwrap_or_default().position;
        }
        let left = match self.beyond() {
            Beyond::Nothing => self.page.left.map(|left| on_page + left),
            Beyond::More(Some(later)) => Some((on_page + self.in_hand() + later).max(1)),
            Beyond::More(None) | Beyond::Unknown => None,
        };
        Ok((position, left))
    }

    fn next_start(&self) -> Option<Start> {
        let token = self.page.envelope.meta.as_ref().map(|meta| meta.next.clone()).filter(|token| !token.is_empty())?;
        Some(Start { version: self.version().to_owned(), position: Position { token, skip: 0 } })
    }

    async fn turn_page(&mut self) -> Result<bool, Status> {
        let Some(start) = self.next_start() else { return Ok(false) };
        if start.position.token == self.position.token {
            return Err(Status::bad_gateway("its pages go round in a circle"));
        }
        if self.next.is_none() {
            self.ask_ahead(self.asked.min(MAX_PAGE), 0);
        }
        let Some(next) = self.next.take() else { return Ok(false) };
        self.page = next.page.await.map_err(|_| Status::unavailable("the server is stopping"))??;
        (self.position, self.asked) = (start.position, next.limit);
        Ok(true)
    }

    /// Replaces a page that broke while it waited for us.
    async fn ask_again(&mut self, error: Status) -> Result<(), Status> {
        if self.page.neglected_for() < NEGLECT {
            return Err(error);
        }
        let start = Start { version: self.version().to_owned(), position: self.position.clone() };
        self.page = self.read.page(&self.target, &start, self.asked, self.read.patience * STALL_FACTOR).await?;
        self.next = None;
        // With no version to ask for, the new page will do only if it begins as the old one did.
        let checksum = self.skip().await?;
        if self.version.is_none() && checksum != self.checksum.sum() { Err(error) } else { Ok(()) }
    }

    /// Passes the items of a new page that were given before, and returns their checksum.
    async fn skip(&mut self) -> Result<u32, Status> {
        let mut checksum = Crc::new();
        for _ in 0..self.position.skip {
            if !self.page.has_item().await? {
                return Err(Status::expired("its list has changed: list again"));
            }
            self.page.take(&Rule::NONE, &mut |item| checksum.update(item.raw())).await?;
        }
        Ok(checksum.sum())
    }

    fn check_envelope(&mut self) -> Result<(), Status> {
        let wanted = self.read.form.converted_type(true).map(|(kind, _)| kind);
        let fits = |kind: &str| wanted.map_or(!matches!(kind, "Status" | "PartialObjectMetadataList"), |it| it == kind);
        if let Some(kind) = self.kind().filter(|kind| !fits(kind)) {
            return Err(Status::bad_gateway(format!("it answered with a {kind:?}, which was not asked for")));
        }
        let Some(meta) = &self.page.envelope.meta else { return Ok(()) };
        let pinned = self.version.get_or_insert_with(|| meta.resource_version.clone());
        // The member's own token vouches for a later page. A first one must be of the version that was asked for.
        if self.position.token.is_empty() && *pinned != meta.resource_version {
            return Err(Status::expired("it cannot list at an earlier version: list again"));
        }
        Ok(())
    }
}
