//! The members of one list, in the order in which they are written. Pages are prefetched, so that moving on to the
//! next page or member costs no round trip.

use std::collections::VecDeque;

use super::member_query::IsWanted;
use super::pager::{FirstPage, LaterPages, MAX_PAGE, Pager, READ_AHEAD_BYTES};
use crate::members::MemberError;

/// With no limit, how many members have their next page prefetched. The HTTP/2 window bounds what each can send.
const MEMBERS_AHEAD: usize = 8;
/// What the first pages of all members together may come to, in items and in bytes held.
const FIRST_PAGES_ITEMS: usize = 20_000;
const FIRST_PAGES_BYTES: usize = 64 << 20;
const MANY_MEMBERS: usize = 40;

pub struct PagerQueue {
    pub pagers: VecDeque<Pager>,
    /// How many more items the caller's page takes.
    pub room: Option<usize>,
    /// The size to expect of a member that sends no `remainingItemCount`.
    pub typical_size: usize,
    /// These two tell what share of the items a filter lets through.
    written: usize,
    consumed_from_finished: usize,
}

impl PagerQueue {
    pub fn new(pagers: Vec<Pager>, room: Option<usize>, typical_size: usize) -> Self {
        Self { pagers: pagers.into(), room, typical_size, written: 0, consumed_from_finished: 0 }
    }

    /// For the member at `index` of `members`. A small page gives its version and its size, and often all its items.
    pub fn first_page(index: usize, members: usize, limit: Option<usize>) -> FirstPage {
        let members = members.max(1);
        let unpaged = (FIRST_PAGES_ITEMS / members).clamp(4, 500);
        FirstPage {
            limit: match limit {
                Some(limit) if index == 0 => limit,
                Some(limit) => limit.div_ceil(members).min(unpaged),
                None => unpaged,
            },
            // The first member's first item is needed at once, however large it is.
            max_bytes: if index == 0 { FIRST_PAGES_BYTES } else { (FIRST_PAGES_BYTES / members).min(READ_AHEAD_BYTES) },
            count_items: limit.is_some(),
        }
    }

    /// The same for a filter, which may have to read every item to fill the caller's page. Later pages are asked for only a
    /// few members ahead, so each member that needs one adds to the time.
    pub fn first_page_of_filter(index: usize, members: usize, limit: Option<usize>) -> FirstPage {
        let page = Self::first_page(index, members, limit);
        let unpaged = Self::first_page(index, members, None).limit;
        FirstPage { limit: page.limit.max(unpaged.min(limit.unwrap_or(unpaged))), ..page }
    }

    /// The same for a sort or a count. Among many members, the memory that first pages would take is left for its result.
    pub fn first_page_of_aggregate(index: usize, members: usize) -> FirstPage {
        let page = Self::first_page(index, members, None);
        if members > MANY_MEMBERS { FirstPage { limit: page.limit / 2, ..page } } else { page }
    }

    /// Requests the pages that will be needed next. Cheap when there are none.
    pub fn prefetch(&mut self) {
        let Some(mut room) = self.room else {
            for pager in self.pagers.iter_mut().take(MEMBERS_AHEAD) {
                if let LaterPages::Some(_) = pager.later_pages() {
                    pager.prefetch(MAX_PAGE, 0);
                }
            }
            return;
        };

        let mut ahead = usize::MAX;
        if let Some(first) = self.pagers.front().filter(|first| first.query.has_filter()) {
            room = room.saturating_mul(self.consumed_from_finished + first.consumed() + 1) / (self.written + 1);
            ahead = MEMBERS_AHEAD;
        }

        for (index, pager) in self.pagers.iter_mut().take(ahead).enumerate() {
            let pending = pager.pending_items();
            room = room.saturating_sub(pending);
            let (limit, expected) = match pager.later_pages() {
                _ if room == 0 => return,
                LaterPages::Unknown => return,
                LaterPages::None => continue,
                LaterPages::Some(Some(left)) => (room, left),
                LaterPages::Some(None) => {
                    let seen = pager.consumed() + pending;
                    let guess = self.typical_size.saturating_sub(seen).max(seen).max(1);
                    (if index == 0 { room } else { room.min(guess * 2) }, guess)
                }
            };
            pager.prefetch(limit.min(MAX_PAGE), expected.min(limit).min(MAX_PAGE));
            room = room.saturating_sub(expected);
        }
    }

    pub fn count_written(&mut self) {
        self.room = self.room.map(|room| room.saturating_sub(1));
        self.written += 1;
    }

    /// To be called at the end of the first member's page. Returns whether it has another.
    pub async fn next_page(&mut self) -> Result<bool, MemberError> {
        self.prefetch();
        let Some(pager) = self.pagers.front_mut() else { return Ok(false) };
        let has_page = pager.next_page().await?;
        // Its header says whether there is a page after it, which can then be prefetched.
        if has_page {
            pager.page_has_item().await?;
            self.prefetch();
        }
        Ok(has_page)
    }

    /// Whether the first member has another item that matches.
    pub async fn has_match(&mut self) -> Result<bool, MemberError> {
        self.prefetch();
        while let Some(pager) = self.pagers.front_mut() {
            if pager.page_has_match().await? {
                return Ok(true);
            }
            if !Box::pin(self.next_page()).await? {
                break;
            }
        }
        Ok(false)
    }

    /// Passes over the first member's items until one matches and is wanted. Returns false at their end.
    pub async fn seek(&mut self, is_wanted: &mut IsWanted<'_>) -> Result<bool, MemberError> {
        self.prefetch();
        while let Some(pager) = self.pagers.front_mut() {
            if pager.seek_in_page(is_wanted).await? {
                return Ok(true);
            }
            if !self.next_page().await? {
                break;
            }
        }
        Ok(false)
    }

    /// Removes the first member, whose items have all been written.
    pub fn finish_member(&mut self) -> Option<Pager> {
        let pager = self.pagers.pop_front()?;
        self.consumed_from_finished += pager.consumed();
        if pager.consumed() > 0 {
            self.typical_size = if self.typical_size == 0 {
                pager.consumed()
            } else {
                (self.typical_size + pager.consumed()).div_ceil(2)
            };
        }
        Some(pager)
    }
}
