//! The members of a watch, and where each stands.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::feed::{Feed, News, State};
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::fleet::read::Read;
use crate::fleet::route::Target;
use crate::members::{MemberId, Registry};

pub struct Seat {
    pub target: Target,
    pub name: Arc<str>,
    /// Up to where the client has been told. `None` until all the member's objects have been sent.
    pub version: Option<String>,
    /// Whether the client may hold any of the member's objects.
    pub is_shown: bool,
    pub columns: Columns,
    _feed: Option<AbortOnDropHandle<()>>,
}

pub struct Seats {
    read: Arc<Read>,
    registry: Arc<Registry>,
    news: mpsc::Sender<(MemberId, News)>,
    seats: BTreeMap<MemberId, Seat>,
}

impl Seats {
    pub fn new(read: Arc<Read>, registry: Arc<Registry>, news: mpsc::Sender<(MemberId, News)>) -> Self {
        Self { read, registry, news, seats: BTreeMap::new() }
    }

    pub fn get(&mut self, id: &MemberId) -> Option<&mut Seat> {
        self.seats.get_mut(id)
    }

    pub fn named(&self, name: &str) -> Option<&Seat> {
        self.seats.values().find(|seat| *seat.name == *name)
    }

    /// Seats a member, or seats it anew. With no state it has no feed, since its objects are being sent.
    pub fn seat(&mut self, target: Target, columns: Columns, state: Option<State>) {
        let version = match &state {
            Some(State::Connecting { version } | State::Streaming { version, .. }) => Some(version.clone()),
            Some(State::Absent) | None => None,
        };
        let is_shown = !matches!(state, Some(State::Absent));
        let feed = Feed {
            read: self.read.clone(),
            registry: self.registry.clone(),
            target: target.clone(),
            news: self.news.clone(),
        };
        let feed = state.map(|state| AbortOnDropHandle::new(tokio::spawn(feed.run(state))));
        self.seats.insert(
            target.member.id,
            Seat { name: target.member.name().into(), target, version, is_shown, columns, _feed: feed },
        );
    }

    /// Makes `targets` the members of the watch. Fails if the client would be left with a former member's objects.
    pub fn reseat(&mut self, targets: Vec<Target>) -> Result<(), Status> {
        let mut former = std::mem::take(&mut self.seats);
        for target in targets {
            let is_same = |seat: &Seat| {
                seat.target.member.record.access == target.member.record.access
                    && seat.target.selectors == target.selectors
            };
            match former.remove(&target.member.id) {
                Some(seat) if is_same(&seat) => drop(self.seats.insert(target.member.id, Seat { target, ..seat })),
                Some(seat) if seat.is_shown => return Err(left(&seat)),
                _ => self.seat(target, Columns::default(), Some(State::Absent)),
            }
        }
        former.values().find(|seat| seat.is_shown).map_or(Ok(()), |seat| Err(left(seat)))
    }

    pub fn versions(&self) -> Vec<(MemberId, String)> {
        self.seats.iter().filter_map(|(id, seat)| Some((*id, seat.version.clone()?))).collect()
    }
}

fn left(seat: &Seat) -> Status {
    Status::expired(format!("cluster {} has left this view: list again", seat.name))
}
