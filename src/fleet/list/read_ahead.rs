//! Reads the next page of a live list while the client digests this one.
//!
//! This is only a hint. Every continue token holds the whole position, so a page that was not read ahead, or on another
//! replica, is read when it is asked for. A task asks the members for several pages at once, holds one finished page, and
//! leaves the rest in the members' streams. It ends at any failure, which the client's own request then meets.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use futures::{StreamExt, stream};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use super::envelope::ListEnvelope;
use super::resume::resume;
use super::writer::{ListWriter, OnContinue};
use crate::fleet::cursor::ContinueToken;
use crate::fleet::missing::MissingMembers;
use crate::fleet::next_pages::{FinishedPage, NextPage, PageKey};
use crate::fleet::pager::Pager;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::route::Target;

/// A client with a smaller limit seldom wants the whole list.
const MIN_LIMIT: usize = 100;
/// The limit of kubectl and of informers, which read every page. Any other client must ask for a second page first.
const LIMIT_OF_WHOLE_LISTS: usize = 500;
/// These two bound what the members are asked for at once.
const MAX_ITEMS_AHEAD: usize = 10_000;
const MAX_MEMBERS_AHEAD: usize = 32;
const MAX_PAGE_BYTES: usize = 8 << 20;
/// How long a finished page waits for its client.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// A member authorizes a list only when it begins, so it is asked anew after this long.
const MAX_STREAM_AGE: Duration = Duration::from_secs(20);

/// What the first page's writer is to do if the list goes on. Only a first page starts a task: if requests go to
/// replicas in turn, a task for each page would multiply the members' work.
pub fn after_first_page(
    request: &FleetRequest,
    pagers: &[Pager],
    limit: Option<usize>,
    targets: Vec<Target>,
) -> Option<OnContinue> {
    let limit = limit.filter(|limit| *limit >= MIN_LIMIT)?;
    let is_live = request.read.sources.by_cluster().is_empty() && request.read.freshness.at.is_none();
    // The next page of a query may cost a whole list.
    let has_query = pagers.iter().any(|pager| pager.query.has_filter() || pager.query.selects());
    if !is_live || has_query {
        return None;
    }

    let reader = Reader { request: request.for_background(), targets: targets.into(), limit };
    Some(Box::new(move |envelope: &ListEnvelope, token: &str| {
        if let Some(promise) = reader.promise(token) {
            tokio::spawn(reader.run(promise, envelope.token.clone(), envelope.kind.clone()).in_current_span());
        }
    }))
}

/// The page that `request` asks for, if it has been read ahead from the members that the user may list now.
pub async fn take(request: &FleetRequest, targets: &[Target], missing: &mut MissingMembers) -> Option<FleetResponse> {
    let next = request.view.context.next_pages.take(&key(request, request.options.continue_token.as_ref()?))?;
    let is_same = |(now, then): (&Target, &Target)| Arc::ptr_eq(&now.member, &then.member);
    if targets.len() != next.targets.len() || !targets.iter().zip(&*next.targets).all(is_same) {
        return None;
    }

    next.asked_for.send(()).ok()?;
    let FinishedPage { chunks, memory, answered, warnings } = next.page.await.ok()?;
    *missing = MissingMembers { answered, warnings, ..MissingMembers::default() };
    let holding_memory = move |chunk| {
        let _held = &memory;
        Ok(chunk)
    };
    Some(FleetResponse::List(stream::iter(chunks).map(holding_memory).boxed()))
}

fn key(FleetRequest { view, path, options, read, .. }: &FleetRequest, token: &str) -> PageKey {
    let selectors = (&options.labels, &options.field_selector_text);
    let form = (read.form, read.include_object, options.limit);
    let request = format!("{:?}", (&read.user, &view.name, view.is_mirror, path, selectors, form, token));
    let whole = digest(&SHA256, request.as_bytes());
    std::array::from_fn(|index| whole.as_ref()[index])
}

struct Reader {
    request: FleetRequest,
    targets: Arc<[Target]>,
    limit: usize,
}

/// The reader's end of a `NextPage`.
struct Promise {
    key: PageKey,
    page: oneshot::Sender<FinishedPage>,
    asked_for: oneshot::Receiver<()>,
}

/// The members' open streams, which hold one page or several.
struct Batch {
    writer: ListWriter,
    answered: Vec<String>,
    opened: Instant,
}

impl Reader {
    /// Announces the page that begins at `token`, unless requests need the memory.
    fn promise(&self, token: &str) -> Option<Promise> {
        if !self.request.read.memory.has_spare_room() {
            return None;
        }
        let key = key(&self.request, token);
        let (page_sender, page) = oneshot::channel();
        let (asked_for, asked_for_receiver) = oneshot::channel();
        let is_new = self
            .request
            .view
            .context
            .next_pages
            .insert(key, NextPage { targets: self.targets.clone(), page, asked_for });
        is_new.then_some(Promise { key, page: page_sender, asked_for: asked_for_receiver })
    }

    /// `kind` is that of the first page.
    async fn run(self, mut promise: Promise, mut token: ContinueToken, kind: Option<String>) {
        let next_pages = &self.request.view.context.next_pages;
        let mut reads_all = self.limit == LIMIT_OF_WHOLE_LISTS;
        let mut batch = None;
        loop {
            let Some((page, open)) = Box::pin(self.read_page(batch.take(), &token, reads_all, &kind)).await else {
                next_pages.take(&promise.key);
                return;
            };
            token.clone_from(&open.writer.envelope.token);
            // The client may come back as soon as it has this page.
            let next = open.writer.continue_token.as_deref().and_then(|token| self.promise(token));
            batch = Some(open).filter(|open| next.is_some() && open.writer.has_open_members());

            let _ = promise.page.send(page);
            if timeout(MAX_WAIT, promise.asked_for).await != Ok(Ok(())) {
                next_pages.take(&promise.key);
                next.inspect(|next| drop(next_pages.take(&next.key)));
                return;
            }
            let Some(next) = next else { return };
            promise = next;
            reads_all = true;
        }
    }

    async fn read_page(
        &self,
        batch: Option<Batch>,
        token: &ContinueToken,
        reads_all: bool,
        kind: &Option<String>,
    ) -> Option<(FinishedPage, Batch)> {
        let mut batch = match batch.filter(|batch| batch.opened.elapsed() < MAX_STREAM_AGE) {
            Some(batch) => batch,
            None => self.open(token, if reads_all { self.pages_ahead(token) } else { 1 }).await?,
        };
        batch.writer.envelope.kind.clone_from(kind);
        batch.writer.begin_page(self.limit);

        let read = &self.request.read;
        let mut memory = read.memory.charge(0);
        let mut chunks = Vec::new();
        let mut bytes = 0;
        while let Some(chunk) = batch.writer.next_chunk().await.ok()? {
            bytes += chunk.len();
            memory.try_grow_to(bytes).ok().filter(|()| bytes <= MAX_PAGE_BYTES)?;
            chunks.push(chunk);
        }
        let page = FinishedPage { chunks, memory, answered: batch.answered.clone(), warnings: read.warnings.sorted() };
        Some((page, batch))
    }

    async fn open(&self, token: &ContinueToken, pages: usize) -> Option<Batch> {
        let mut missing = MissingMembers::default();
        let opened = Instant::now();
        let writer = resume(&self.request, &self.targets, token.clone(), Some(pages * self.limit), &mut missing).await;
        Some(Batch { writer: writer.ok()?, answered: missing.answered, opened })
    }

    fn pages_ahead(&self, token: &ContinueToken) -> usize {
        let unfinished = token.members.iter().filter(|member| member.remaining != Some(0));
        let sizes = unfinished.map(|member| member.remaining.unwrap_or(token.typical_size));
        let items: usize = sizes.take(MAX_MEMBERS_AHEAD).sum();
        items.min(MAX_ITEMS_AHEAD).div_ceil(self.limit).max(1)
    }
}
