//! One page of a list, from a snapshot.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::task::coop::consume_budget;

use super::continue_token::MemberToken;
use super::item::CachedItem;
use super::object::CachedObject;
use super::packed;
use super::render::Renderer;
use super::selection::Selection;
use super::sorted_objects::{Chunk, Entry, SortedObjects};
use super::store::Snapshot;
use super::summary_parts::SummaryParts;
use crate::api::names::LAST_SEEN_ANNOTATION;
use crate::members::MemberError;
use crate::members::reader::{ItemFilter, ItemVisitor, LAST_KNOWN_PREFIX, ListHeader, ListMeta, ListPage, ReadRequest};
use crate::memory::Charge;
use crate::query::Item;

pub struct CachedPage {
    header: ListHeader,
    /// The objects that have not been taken. No part is empty.
    parts: VecDeque<(Chunk, Range<usize>)>,
    /// Whether the first part has been prefetched.
    is_prefetched: bool,
    renderer: Arc<Renderer>,
    buffer: Vec<u8>,
    memory: Charge,
}

/// The objects of one page, and what is known of those after it.
#[derive(Default)]
pub struct Extent {
    parts: VecDeque<(Chunk, Range<usize>)>,
    has_more: bool,
    /// As from a member, it is known only with no selectors.
    later_count: Option<usize>,
}

impl Extent {
    pub fn of_one(object: Arc<CachedObject>) -> Self {
        Self { parts: [(Arc::new(vec![Entry::first(object)]), 0..1)].into(), ..Self::default() }
    }

    /// `start` is as in a `MemberToken`.
    pub async fn select(objects: &SortedObjects, selection: &Selection, start: &str, limit: usize) -> Self {
        // `0` is the byte after `/`.
        let end = selection.prefix.strip_suffix('/').map(|namespace| format!("{namespace}0"));
        let range = objects.range(format!("{}{start}", selection.prefix).as_bytes(), end.as_deref().map(str::as_bytes));
        if !selection.has_selectors() {
            let mut parts = VecDeque::new();
            let mut room = limit;
            let mut later_count = 0;
            for (chunk, part) in range {
                let taken = part.len().min(room);
                parts.extend((taken > 0).then(|| (chunk.clone(), part.start..part.start + taken)));
                room -= taken;
                later_count = later_count + part.len() - taken;
            }
            return Self { parts, has_more: later_count > 0, later_count: Some(later_count) };
        }

        let mut matches = Vec::new();
        for (chunk, part) in range {
            consume_budget().await;
            Entry::prefetch(&chunk[part.clone()], selection.read_parts());
            let mut since_match = SummaryParts::ALL;
            for replicas in chunk[part].chunk_by(|_, next| !next.differences.intersects(SummaryParts::COMMON)) {
                let has_labels = selection.matches_labels(&replicas[0].object.common);
                for Entry { object, differences } in replicas {
                    since_match = since_match | *differences;
                    if has_labels && selection.matches_fields(object) {
                        matches.push(Entry { object: object.clone(), differences: std::mem::take(&mut since_match) });
                    }
                }
            }
            if matches.len() > limit {
                break;
            }
        }

        let has_more = matches.len() > limit;
        let part = 0..matches.len().min(limit);
        Self {
            parts: (!part.is_empty()).then(|| (Arc::new(matches), part)).into_iter().collect(),
            has_more,
            later_count: None,
        }
    }
}

impl CachedPage {
    /// `prefix` is that of the `Selection`.
    pub fn new(read: &ReadRequest, snapshot: &Snapshot, extent: Extent, prefix: &str, is_last_known: bool) -> Self {
        let Extent { parts, has_more, later_count } = extent;
        let mark = if is_last_known { LAST_KNOWN_PREFIX } else { "" };
        let token = parts.back().filter(|_| has_more).map(|(chunk, part)| {
            let key = packed::text(&chunk[part.end - 1].object.key()[prefix.len()..]);
            format!("{mark}{}", MemberToken::after(key, snapshot.version).encode())
        });

        let header = ListHeader {
            kind: read
                .form
                .converted_type(true)
                .map(|(kind, _)| kind.to_owned())
                .or_else(|| snapshot.info.list_kind.clone()),
            meta: Some(ListMeta {
                resource_version: format!("{mark}{}", snapshot.version),
                continue_token: token.unwrap_or_default(),
                remaining_item_count: later_count.filter(|_| has_more).and_then(|count| count.try_into().ok()),
            }),
            columns: read.form.is_table().then(|| snapshot.info.columns.clone()),
        };
        let renderer =
            Arc::new(Renderer::new(read, true, is_last_known.then_some((LAST_SEEN_ANNOTATION, snapshot.last_seen))));
        Self { header, parts, is_prefetched: false, renderer, buffer: Vec::new(), memory: read.memory.charge(0) }
    }

    fn advance(&mut self, count: usize) {
        if let Some((_, part)) = self.parts.front_mut() {
            part.start += count;
            if part.start == part.end {
                self.parts.pop_front();
                self.is_prefetched = false;
            }
        }
    }
}

#[async_trait]
impl ListPage for CachedPage {
    fn header(&self) -> &ListHeader {
        &self.header
    }

    fn remaining(&self) -> Option<usize> {
        Some(self.parts.iter().map(|(_, part)| part.len()).sum())
    }

    fn is_cached(&self) -> bool {
        true
    }

    fn unread_for(&self) -> Duration {
        Duration::ZERO
    }

    async fn has_item(&mut self) -> Result<bool, MemberError> {
        Ok(!self.parts.is_empty())
    }

    async fn take_item(&mut self, visit: &mut ItemVisitor<'_>) -> Result<(), MemberError> {
        // Nothing here waits, so other requests would not get their turn otherwise.
        consume_budget().await;
        let Some((chunk, part)) = self.parts.front() else { return Ok(()) };
        self.buffer.clear();
        self.renderer.write(&*chunk[part.start].object, Timestamp::now(), &mut self.buffer)?;
        self.memory.resize(self.buffer.capacity());
        visit(&self.buffer).map_err(|error| MemberError::bad_response(error.to_string()))?;
        self.advance(1);
        Ok(())
    }

    async fn seek_item(&mut self, is_wanted: &mut ItemFilter<'_>) -> Result<bool, MemberError> {
        let now = Timestamp::now();
        while let Some((chunk, part)) = self.parts.front() {
            let entries = &chunk[part.clone()];
            let mut passed = 0;
            let mut is_found = false;
            while let [entry, following @ ..] = &entries[passed..] {
                let item = CachedItem::new(&entry.object, &self.renderer, now).followed_by(following);
                is_found = is_wanted(&item);
                if !std::mem::replace(&mut self.is_prefetched, true) {
                    Entry::prefetch(following, item.read_parts());
                }
                passed += if is_found { 0 } else { 1 + item.repeats() };
                if is_found || item.was_decompressed() {
                    break;
                }
            }

            self.advance(passed);
            if is_found {
                return Ok(true);
            }
            consume_budget().await;
        }
        Ok(false)
    }

    async fn check_item(&mut self, _max_bytes: usize) -> Result<(), MemberError> {
        Ok(())
    }

    async fn read_ahead(&mut self, _max_bytes: usize) {}
}
