//! The newest changes of one type on several members, and the gaps among them.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde_json::value::RawValue;

use super::clock::{Micros, SECOND, timestamp};
use super::content::Content;
use super::member::{MemberHistory, NOT_READY};
use super::selection::{Selection, split_key};
use super::store::{Action, ChangeFilter, Decompressor, Span, StoreError, StoredChange};
use crate::api::changes::{Change, ChangeList, ChangeType, Gap, Period};
use crate::members::reader::{ReadRequest, Selectors};
use crate::members::{Member, MemberError};

/// Of the objects that are read for one page.
const MAX_OBJECT_BYTES: usize = 4 << 20;
/// A span whose member is quiet ends up to this long ago, and has missed nothing.
const MAX_QUIET: Micros = 30 * SECOND;

pub struct ChangeQuery {
    pub since: Timestamp,
    /// `None` is now.
    pub until: Option<Timestamp>,
    /// On a later page, the time of the newest change that it may have.
    pub continues_at: Option<Micros>,
    pub with_status: bool,
    pub with_objects: bool,
    /// More than 0.
    pub limit: usize,
}

pub struct ChangeCollector<'a> {
    read: &'a ReadRequest,
    query: &'a ChangeQuery,
    until: Timestamp,
    collected: Mutex<Collected>,
}

#[derive(Default)]
struct Collected {
    /// The newest first.
    changes: Vec<(StoredChange, Arc<Source>)>,
    /// The changes up to this time are left for the next page.
    cut: Option<Micros>,
    gaps: Vec<Gap>,
}

/// One member's stream.
struct Source {
    cluster: String,
    member: Arc<MemberHistory>,
    stream: i64,
    spans: Vec<Span>,
    selection: Selection,
}

impl<'a> ChangeCollector<'a> {
    pub fn new(read: &'a ReadRequest, query: &'a ChangeQuery) -> Self {
        Self { read, query, until: query.until.unwrap_or_else(Timestamp::now), collected: Mutex::default() }
    }

    pub(super) async fn add(
        &self,
        member: &Member,
        history: Arc<MemberHistory>,
        selectors: &Arc<Selectors>,
    ) -> Result<(), MemberError> {
        let path = &self.read.path;
        let selection = Selection::new(path, selectors)?;
        history.authorize(&member.client, self.read, "list", selection.name.as_deref()).await?;
        if self.query.continues_at.is_none() {
            history.flush(path, self.until.as_microsecond()).await;
        }

        let database = &history.context.database;
        let (stream, start) = history.stream(path).await?;
        let since = self.query.since.as_microsecond();
        let spans = database.spans_from(stream.id, since).await?;
        // The changes of a gap have times at its beginning, and may have happened at any time in it.
        let after = spans.first().map_or(since, |first| first.until.min(since)).max(start);
        let filter = ChangeFilter {
            after,
            // What is stored after the spans were read would seem to be in a gap.
            until: self.query.continues_at.unwrap_or(self.until.as_microsecond()).min(stream.head),
            keys: selection.range(true),
            namespace: selection.namespace.clone(),
            // The caller may be allowed this name alone, and a continue token would tell her when others changed.
            name: selection.name.clone(),
            with_status: self.query.with_status,
            limit: self.query.limit + 1,
        };
        let changes = database.changes(stream.id, &filter).await?;

        let cluster = member.name().to_owned();
        let source = Arc::new(Source { cluster, member: history.clone(), stream: stream.id, spans, selection });
        let gaps = if self.query.continues_at.is_none() { self.gaps(&source, start) } else { Vec::new() };
        let collected = &mut *self.collected.lock().unwrap_or_else(PoisonError::into_inner);
        collected.gaps.extend(gaps);
        collected.changes.extend(changes.into_iter().map(|change| (change, source.clone())));
        collected.keep_newest(self.query.limit);
        Ok(())
    }

    /// Those that overlap the time that is asked for.
    fn gaps(&self, source: &Source, start: Micros) -> Vec<Gap> {
        let since = self.query.since.as_microsecond();
        let until = self.until.as_microsecond();
        let path = &self.read.path;
        let gap = |from: Option<Micros>, to: Option<Micros>, cause: String| Gap {
            cluster: source.cluster.clone(),
            period: Period { from: from.map(timestamp), to: to.map(timestamp) },
            outage: cause.starts_with(NOT_READY),
            cause,
        };

        let mut gaps = Vec::from_iter((since < start).then(|| gap(None, Some(start), "its record begins".to_owned())));
        for (index, span) in source.spans.iter().enumerate().filter(|(_, span)| span.until < until) {
            let next = source.spans.get(index + 1).map(|next| next.since);
            let is_followed = || {
                source.member.recording_of(path).is_some_and(|it| it.is_following(source.member.context.clock.read()))
            };
            let is_quiet = next.is_none() && span.cause.is_empty() && until - span.until < MAX_QUIET && is_followed();
            if !is_quiet && next.is_none_or(|next| next > since.max(start)) {
                gaps.push(gap(Some(span.until), next, source.member.cause_of_gap(path, span, next.is_none())));
            }
        }
        gaps
    }

    pub async fn finish(self) -> Result<ChangeList, MemberError> {
        let Collected { changes, mut cut, mut gaps } =
            self.collected.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut last_time = Micros::MAX;
        for (change, source) in changes.into_iter().filter(|(it, source)| source.selection.matches_key(&it.key)) {
            if bytes > MAX_OBJECT_BYTES && change.time < last_time {
                cut = Some(change.time);
                break;
            }
            last_time = change.time;

            let needs_objects = self.query.with_objects || source.selection.has_labels();
            let objects = if needs_objects { source.objects_around(&change).await? } else { [None, None] };
            bytes += objects.iter().flatten().map(|object| object.0.len()).sum::<usize>();
            if needs_objects && !objects.iter().flatten().any(|object| source.selection.matches_labels(object)) {
                continue;
            }
            items.push(source.describe(change, objects.map(|object| object.filter(|_| self.query.with_objects)))?);
        }

        gaps.sort_by(|a, b| (&a.cluster, a.period.from).cmp(&(&b.cluster, b.period.from)));
        Ok(ChangeList::new(self.query.since, self.until, items, gaps, cut.map(|cut| cut.to_string())))
    }
}

impl Collected {
    /// Changes of the same time stay together, so that a time says where the next page begins.
    fn keep_newest(&mut self, limit: usize) {
        self.changes.sort_by(|a, b| (b.0.time, &b.1.cluster).cmp(&(a.0.time, &a.1.cluster)));
        let oldest = self.changes.get(limit - 1).map(|(change, _)| change.time);
        let is_cut = |oldest: &Micros| self.changes.last().is_some_and(|(last, _)| last.time < *oldest);
        self.cut = self.cut.max(oldest.filter(is_cut).map(|oldest| oldest - 1));
        self.changes.retain(|(change, _)| Some(change.time) > self.cut);
    }
}

impl Source {
    /// The object before the change, and after it.
    async fn objects_around(&self, change: &StoredChange) -> Result<[Option<Content>; 2], StoreError> {
        let database = &self.member.context.database;
        let mut decompressor = Decompressor::default();
        let before = database.object_at(self.stream, &change.key, change.time - 1).await?;
        let after = database.object_at(self.stream, &change.key, change.time).await?;
        let [before, after] = [before, after].map(|stored| stored.map(|it| decompressor.content(&it)).transpose());
        Ok([before?, after?])
    }

    fn describe(&self, change: StoredChange, objects: [Option<Content>; 2]) -> Result<Change, StoreError> {
        let next = self.spans.partition_point(|span| span.since <= change.time);
        let last_end = next.checked_sub(1).map(|index| self.spans[index].until);
        let is_in_span = last_end.is_some_and(|end| change.time <= end);
        let gap = Period { from: last_end.map(timestamp), to: self.spans.get(next).map(|span| timestamp(span.since)) };

        let raw = |object: Content| serde_json::from_slice::<Box<RawValue>>(object.json());
        let [old_object, object] = objects.map(|it| it.map(raw).transpose().map_err(|_| StoreError::DamagedVersion));
        let (namespace, name) = split_key(&change.key);
        Ok(Change {
            time: is_in_span.then(|| timestamp(change.time)),
            gap: (!is_in_span).then_some(gap),
            cluster: self.cluster.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            change: match change.action {
                Action::Created => ChangeType::Created,
                Action::Changed => ChangeType::Changed,
                Action::StatusChanged => ChangeType::StatusChanged,
                Action::Deleted => ChangeType::Deleted,
            },
            details: change.details,
            old_object: old_object?,
            object: object?,
        })
    }
}
