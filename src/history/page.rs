//! One page of a list of recorded objects.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::task::coop::consume_budget;

use super::clock::Micros;
use super::selection::Selection;
use super::store::{Compressed, Database, Decompressor, KeyRange, StoreError};
use crate::cache::Renderer;
use crate::members::MemberError;
use crate::members::reader::{ItemFilter, ItemVisitor, ListHeader, ListPage};
use crate::memory::Charge;
use crate::query::JsonItem;

const MAX_ROWS_PER_READ: usize = 2500;
/// With a selector, few of the rows may match.
const MIN_ROWS_PER_FILTERED_READ: usize = 500;
/// Of the compressed objects. A page that has this much ends early.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// The objects of one page.
#[derive(Default)]
pub struct PageObjects {
    pub objects: VecDeque<Compressed>,
    pub bytes: usize,
    /// The key of the last of them, if more may follow.
    pub continues_after: Option<Vec<u8>>,
}

pub struct RecordedPage {
    pub header: ListHeader,
    pub objects: VecDeque<Compressed>,
    pub renderer: Renderer,
    /// Cells that tell elapsed time count up to this.
    pub now: Timestamp,
    pub is_table: bool,
    pub decompressor: Decompressor,
    /// The first object as it is sent, or nothing.
    pub rendered: Vec<u8>,
    pub _memory: Charge,
}

impl PageObjects {
    pub async fn read(
        database: &Database,
        stream: i64,
        time: Micros,
        mut range: KeyRange,
        selection: &Selection,
        limit: usize,
    ) -> Result<Self, StoreError> {
        let mut page = Self::default();
        let mut last_key = Vec::new();
        let mut decompressor = Decompressor::default();
        loop {
            // One more tells whether the list goes on.
            let wanted = limit.saturating_sub(page.objects.len()).saturating_add(1);
            let least = if selection.has_selectors() { MIN_ROWS_PER_FILTERED_READ } else { 1 };
            let stored = database.objects_at(stream, range, time, wanted.clamp(least, MAX_ROWS_PER_READ + 1)).await?;

            for (key, object) in stored.objects.into_iter().filter(|(key, _)| selection.matches_key(key)) {
                consume_budget().await;
                if selection.has_labels() && !selection.matches_labels(&decompressor.content(&object)?) {
                    continue;
                }
                if page.objects.len() >= limit || page.bytes > MAX_PAGE_BYTES {
                    return Ok(Self { continues_after: Some(last_key), ..page });
                }
                let shares_base = page.objects.back().is_some_and(|last| Arc::ptr_eq(&last.base, &object.base));
                page.bytes +=
                    size_of::<Compressed>() + object.content.len() + if shares_base { 0 } else { object.base.len() };
                page.objects.push_back(object);
                last_key = key;
            }
            let Some(rest) = stored.rest else { return Ok(page) };
            range = rest;
        }
    }
}

impl RecordedPage {
    /// Returns false at the page's end.
    async fn render_first(&mut self) -> Result<bool, MemberError> {
        let Some(first) = self.objects.front() else { return Ok(false) };
        if self.rendered.is_empty() {
            // Nothing here waits, so other requests would not get their turn otherwise.
            consume_budget().await;
            self.renderer.write(&self.decompressor.content(first)?, self.now, &mut self.rendered)?;
        }
        Ok(true)
    }

    fn advance(&mut self) {
        self.objects.pop_front();
        self.rendered.clear();
    }
}

#[async_trait]
impl ListPage for RecordedPage {
    fn header(&self) -> &ListHeader {
        &self.header
    }

    fn remaining(&self) -> Option<usize> {
        Some(self.objects.len())
    }

    fn unread_for(&self) -> Duration {
        Duration::ZERO
    }

    async fn has_item(&mut self) -> Result<bool, MemberError> {
        Ok(!self.objects.is_empty())
    }

    async fn take_item(&mut self, visit: &mut ItemVisitor<'_>) -> Result<(), MemberError> {
        if self.render_first().await? {
            visit(&self.rendered).map_err(|error| MemberError::bad_response(error.to_string()))?;
            self.advance();
        }
        Ok(())
    }

    async fn seek_item(&mut self, is_wanted: &mut ItemFilter<'_>) -> Result<bool, MemberError> {
        while self.render_first().await? {
            if is_wanted(&JsonItem { json: &self.rendered, is_row: self.is_table }) {
                return Ok(true);
            }
            self.advance();
        }
        Ok(false)
    }

    async fn check_item(&mut self, _max_bytes: usize) -> Result<(), MemberError> {
        self.render_first().await.map(drop)
    }

    async fn read_ahead(&mut self, _max_bytes: usize) {}
}
