//! Answers reads of the past from the record, and passes the others on.
//!
//! The record also stands in for a member that is down when the cache has none of its objects, as after a restart.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{FutureExt, StreamExt};
use tokio::time::timeout;

use super::clock::{Micros, timestamp};
use super::member::MemberHistory;
use super::page::{PageObjects, RecordedPage};
use super::selection::Selection;
use super::store::StoreError;
use crate::api::names::{AT_ANNOTATION, LAST_SEEN_ANNOTATION};
use crate::cache::Renderer;
use crate::members::client::MemberClient;
use crate::members::reader::{
    AnswerSource, LAST_KNOWN_PREFIX, ListHeader, ListMeta, ListPage, ListRequest, ListStart, MemberReader, PAST_PREFIX,
    PendingObject, ReadRequest, STALL_FACTOR, Selectors, WatchStream, next_item,
};
use crate::members::{MemberError, MemberErrorKind};

/// The other members' answer waits for it.
const LAST_KNOWN_TIMEOUT: Duration = Duration::from_secs(2);

pub struct HistoryReader {
    pub name: Arc<str>,
    pub member: Arc<MemberHistory>,
    pub live: Arc<MemberClient>,
    pub present: Arc<dyn MemberReader>,
}

/// Which moment a page is of, and where it begins.
struct Position {
    time: Micros,
    after_key: Option<String>,
    /// The objects stand in for the present ones.
    is_last_known: bool,
}

impl Position {
    /// A version is `past:TIME`, and a continue token `past:TIME:KEY`.
    fn parse(text: &str, is_last_known: bool) -> Option<Self> {
        let text = if is_last_known { text.strip_prefix(LAST_KNOWN_PREFIX)? } else { text };
        let mut parts = text.strip_prefix(PAST_PREFIX)?.splitn(2, ':');
        Some(Self { time: parts.next()?.parse().ok()?, after_key: parts.next().map(str::to_owned), is_last_known })
    }

    /// An age means a later moment at each request, so a list goes on at the moment of its first page.
    fn of(start: ListStart<'_>, time: Micros, is_last_known: bool) -> Result<Self, MemberError> {
        match start {
            ListStart::Newest | ListStart::NotOlderThan(_) => Ok(Self { time, after_key: None, is_last_known }),
            ListStart::Version(text) | ListStart::Continue(text) => {
                Self::parse(text, is_last_known).ok_or_else(not_of_the_past)
            }
        }
    }

    fn version(&self) -> String {
        format!("{}{PAST_PREFIX}{}", if self.is_last_known { LAST_KNOWN_PREFIX } else { "" }, self.time)
    }
}

fn not_of_the_past() -> MemberError {
    MemberError::expired("the version is not one of its past")
}

#[async_trait]
impl MemberReader for HistoryReader {
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError> {
        let one = ListRequest { selectors: &Arc::default(), start: ListStart::Newest, limit: 1, is_under_way: false };
        let mut page = match read.freshness.at {
            Some(at) => Box::pin(self.list_at(read, one, at.as_microsecond(), false)).await?,
            None => match self.present.get(read).await {
                Ok(object) => return Ok(object),
                Err(error) => Box::pin(self.last_known(read, one, false, error)).await?,
            },
        };
        let mut json = Vec::new();
        next_item(&mut *page, &mut json).await?;
        Ok(std::future::ready(Ok(json)).boxed())
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        if let Some(at) = read.freshness.at {
            return Box::pin(self.list_at(read, list, at.as_microsecond(), true)).await;
        }
        match self.present.list(read, list).await {
            Ok(page) => Ok(page),
            Err(error) => Box::pin(self.last_known(read, list, true, error)).await,
        }
    }

    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Arc<Selectors>,
        version: &str,
    ) -> Result<WatchStream, MemberError> {
        if read.freshness.at.is_none() {
            return self.present.watch(read, selectors, version).await;
        }
        Position::parse(version, false).ok_or_else(not_of_the_past)?;
        let selection = Selection::new(&read.path, selectors)?;
        Box::pin(self.member.authorize(&self.live, read, "watch", selection.name.as_deref())).await?;
        // The past does not change.
        Ok(futures::stream::pending().boxed())
    }

    async fn wait_for_cache(&self, read: &ReadRequest, selectors: &Arc<Selectors>, version: Option<&str>) -> bool {
        read.freshness.at.is_some() || self.present.wait_for_cache(read, selectors, version).await
    }
}

impl HistoryReader {
    async fn list_at(
        &self,
        read: &ReadRequest,
        list: ListRequest<'_>,
        time: Micros,
        is_list: bool,
    ) -> Result<Box<dyn ListPage>, MemberError> {
        let position = Position::of(list.start, time, false)?;
        let selection = Selection::new(&read.path, list.selectors)?;
        let verb = if read.path.name.is_some() { "get" } else { "list" };
        self.member.authorize(&self.live, read, verb, selection.name.as_deref()).await?;
        self.member.wait_for(&read.path, position.time).await;

        let limit = read.timeout * STALL_FACTOR;
        let page = timeout(limit, self.page(read, &selection, &position, list.limit, is_list)).await;
        page.map_err(|_| StoreError::Timeout(limit))?
    }

    /// The objects at the end of the record, if they may be shown in place of the member's `error`.
    async fn last_known(
        &self,
        read: &ReadRequest,
        list: ListRequest<'_>,
        is_list: bool,
        error: MemberError,
    ) -> Result<Box<dyn ListPage>, MemberError> {
        let Some(max_age) = read.freshness.last_known.filter(|_| error.is_member_fault()) else { return Err(error) };
        let is_uncached = self.member.recording_of(&read.path).is_some_and(|it| it.cached.latest().is_none());
        if !is_uncached || read.path.subresource.is_some() || self.live.access.impersonates() {
            return Err(error);
        }
        let selection = Selection::new(&read.path, list.selectors)?;

        let recorded = async {
            self.member.authorize(&self.live, read, "list", None).await.ok()?;
            let (stream, _) = self.member.stream(&read.path).await.ok()?;
            let (last, _) = self.member.context.database.span_at(stream.id, Micros::MAX).await.ok()??;
            let position = Position::of(list.start, last.until, true).ok()?;
            let last_seen = timestamp(position.time);
            let age = self.member.context.clock.now().duration_since(last_seen).unsigned_abs();
            let page = self.page(read, &selection, &position, list.limit, is_list).await.ok();
            Some((page.filter(|_| age <= max_age)?, last_seen))
        };
        let Ok(Some((page, last_seen))) = timeout(LAST_KNOWN_TIMEOUT, recorded).await else { return Err(error) };
        read.sources.record(&self.name, AnswerSource::LastKnown { last_seen, cause: error.message });
        Ok(page)
    }

    async fn page(
        &self,
        read: &ReadRequest,
        selection: &Selection,
        position: &Position,
        limit: usize,
        is_list: bool,
    ) -> Result<Box<dyn ListPage>, MemberError> {
        let MemberHistory { context, .. } = &*self.member;
        let (stream, description) = self.member.stream_at(&read.path, position.time).await?;
        let mut range = selection.range(description.is_namespaced);
        position.after_key.iter().for_each(|key| range.advance_past(key.as_bytes()));
        let objects = PageObjects::read(&context.database, stream.id, position.time, range, selection, limit).await;
        self.member.check_is_kept(&read.path, &stream, position.time).await?;
        let PageObjects { objects, bytes, continues_after } = objects?;
        if read.path.name.is_some() && objects.is_empty() {
            return Err(MemberError::new(MemberErrorKind::NotFound, "it had no such object then"));
        }

        let version = position.version();
        let token = continues_after.map(|key| format!("{version}:{}", String::from_utf8_lossy(&key)));
        let meta = ListMeta {
            resource_version: version,
            continue_token: token.unwrap_or_default(),
            remaining_item_count: None,
        };
        let is_table = read.form.is_table();
        let header = ListHeader {
            kind: read.form.converted_type(true).map(|(kind, _)| kind.to_owned()).or(description.list_kind),
            meta: Some(meta),
            columns: is_table.then_some(description.columns),
        };

        let moment = timestamp(position.time);
        let (annotation, now) = match position.is_last_known {
            true => (LAST_SEEN_ANNOTATION, context.clock.now()),
            false => (AT_ANNOTATION, moment),
        };
        Ok(Box::new(RecordedPage {
            header,
            objects,
            renderer: Renderer::new(read, is_list, Some((annotation, moment))),
            now,
            is_table,
            decompressor: Default::default(),
            rendered: Vec::new(),
            _memory: read.memory.charge(bytes),
        }))
    }
}
