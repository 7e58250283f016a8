//! Members' items one member after another, with later members asked early enough that none costs a round trip.

use std::collections::VecDeque;

use super::pager::{Beyond, LOOK_AHEAD_BYTES, MAX_PAGE, Opening, Pager};

/// With no limit, how many members have their next page on its way. The HTTP/2 window bounds what each can send.
const MEMBERS_AHEAD: usize = 8;
/// What the first pages of all members together may come to, in items and in bytes held.
const OPENING_ITEMS: usize = 20_000;
const OPENING_BYTES: usize = 64 << 20;

pub struct Sequence {
    pub pagers: VecDeque<Pager>,
    /// How many more items the caller's page takes.
    pub room: Option<usize>,
    /// The size to expect of a member that does not tell its own.
    pub typical: usize,
}

impl Sequence {
    /// How to ask the member at `index` of `members` first. A small page gives its version, its size, and often all.
    pub fn opening(index: usize, members: usize, limit: Option<usize>) -> Opening {
        let members = members.max(1);
        let unpaged = (OPENING_ITEMS / members).clamp(16, 500);
        Opening {
            limit: match limit {
                Some(limit) if index == 0 => limit,
                Some(limit) => limit.div_ceil(members).min(unpaged),
                None => unpaged,
            },
            // The first member's first item is needed at once, however large it is.
            budget: if index == 0 { OPENING_BYTES } else { (OPENING_BYTES / members).min(LOOK_AHEAD_BYTES) },
            count: limit.is_some(),
        }
    }

    /// Asks for what will be needed next. Cheap when there is nothing new to ask.
    pub fn plan(&mut self) {
        let Some(mut room) = self.room else {
            for pager in self.pagers.iter_mut().take(MEMBERS_AHEAD) {
                if let Beyond::More(_) = pager.beyond() {
                    pager.ask_ahead(MAX_PAGE, 0);
                }
            }
            return;
        };
        for (index, pager) in self.pagers.iter_mut().enumerate() {
            let in_hand = pager.in_hand();
            room = room.saturating_sub(in_hand);
            let (limit, expected) = match pager.beyond() {
                _ if room == 0 => return,
                Beyond::Unknown => return,
                Beyond::Nothing => continue,
                Beyond::More(Some(left)) => (room, left),
                Beyond::More(None) => {
                    let seen = pager.taken + in_hand;
                    let guess = self.typical.saturating_sub(seen).max(seen).max(1);
                    (if index == 0 { room } else { room.min(guess * 2) }, guess)
                }
            };
            pager.ask_ahead(limit.min(MAX_PAGE), expected.min(limit).min(MAX_PAGE));
            room = room.saturating_sub(expected);
        }
    }

    /// Takes off the member whose items have all been given.
    pub fn finish_member(&mut self) -> Option<Pager> {
        let pager = self.pagers.pop_front()?;
        if pager.taken > 0 {
            self.typical = if self.typical == 0 { pager.taken } else { (self.typical + pager.taken).div_ceil(2) };
        }
        Some(pager)
    }
}
