//! Merges the members' news into the client's stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::{Response, StatusCode};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::Opened;
use super::event::{Change, Event};
use super::feed::{News, State};
use super::holders::{self, Effect, Holders};
use super::seats::Seats;
use super::write::EventWriter;
use crate::api::reply;
use crate::api::status::Status;
use crate::api::table::Columns;
use crate::fleet::Ask;
use crate::fleet::cursor::{Naming, Vector};
use crate::fleet::gaps::Gaps;
use crate::fleet::pager::Pager;
use crate::fleet::read::Read;
use crate::fleet::route::{Route, Target};
use crate::fleet::sequence::Sequence;
use crate::fleet::splice::{Look, Rule, Stamp};
use crate::members::MemberId;
use crate::server::auth::RECHECK_INTERVAL;

const CHUNK_BYTES: usize = 32 << 10;
/// The members' bookmarks within this time become one.
const BOOKMARK_DELAY: Duration = Duration::from_secs(1);
const NEWS_IN_FLIGHT: usize = 4;

pub struct Merger {
    ask: Ask,
    read: Arc<Read>,
    rule: Arc<Rule>,
    writer: EventWriter,
    seats: Seats,
    news: mpsc::Receiver<(MemberId, News)>,
    membership: watch::Receiver<()>,
    /// The members whose objects are being sent. Changes wait meanwhile, as clients expect of initial events.
    loading: Sequence,
    owes_end_bookmark: bool,
    naming: Naming,
    /// The client gave one member's own version, and gets that member's own back.
    is_bare: bool,
    holders: Option<Holders>,
    bookmark_due: Option<Instant>,
    recheck_due: Instant,
    deadline: Option<Instant>,
    is_over: bool,
}

impl Merger {
    pub fn new(
        ask: Ask,
        read: Arc<Read>,
        from: Vector,
        is_bare: bool,
        targets: Vec<Target>,
        opened: Vec<Opened>,
    ) -> Self {
        let registry = ask.view.fleets.registry.clone();
        let (sender, news) = mpsc::channel(NEWS_IN_FLIGHT);
        let look = read.look(&ask.route, matches!(from.naming, Naming::Plain(_)));
        let type_meta = (!read.form.is_table()).then(|| read.type_meta());
        let mut merger = Self {
            rule: Arc::new(Look { type_meta, restamp: true, ..look }.rule()),
            writer: EventWriter::new(read.clone()),
            membership: registry.membership_changes(),
            seats: Seats::new(read.clone(), registry, sender),
            news,
            loading: Sequence { pagers: VecDeque::new(), room: None, typical: 0 },
            owes_end_bookmark: ask.options.send_initial_events == Some(true),
            naming: from.naming,
            is_bare,
            holders: (read.is_shared() && !ask.route.names_one_member).then(Holders::default),
            bookmark_due: None,
            recheck_due: Instant::now() + RECHECK_INTERVAL,
            deadline: ask.options.timeout.map(|timeout| Instant::now() + timeout),
            is_over: false,
            ask,
            read,
        };
        // Members may have come or gone since the request was routed.
        merger.membership.mark_changed();
        opened.into_iter().for_each(|opened| merger.welcome(opened));
        for target in targets {
            if merger.seats.get(&target.member.id).is_none() {
                let version = from.version_of(&target.member.id).map(str::to_owned);
                let state = version.map_or(State::Absent, |version| State::Connecting { version });
                merger.seats.seat(target, Columns::default(), Some(state));
            }
        }
        merger
    }

    pub fn into_response(self) -> Response<Body> {
        reply::json_stream(futures::stream::unfold(Box::new(self), |mut merger| async move {
            while merger.writer.out.is_empty() && !merger.is_over {
                if let Err(status) = merger.step().await {
                    merger.writer.out.extend(reply::error_event(&status).bytes());
                    merger.is_over = true;
                }
            }
            let chunk = Bytes::from(std::mem::take(&mut merger.writer.out));
            (!chunk.is_empty()).then_some((Ok(chunk), merger))
        }))
    }

    async fn step(&mut self) -> Result<(), Status> {
        let now = Instant::now();
        if now >= self.recheck_due {
            return Box::pin(self.recheck()).await;
        }
        if !self.loading.pagers.is_empty() {
            return Box::pin(self.load()).await;
        }
        self.is_over = self.deadline.is_some_and(|deadline| now >= deadline);
        let is_due = self.bookmark_due.is_some_and(|due| now >= due || self.is_over) && self.ask.options.bookmarks;
        if self.owes_end_bookmark || is_due {
            let version = self.version();
            self.writer.bookmark(&version, std::mem::take(&mut self.owes_end_bookmark));
        }
        if self.is_over || !self.writer.out.is_empty() {
            return Ok(());
        }
        let bookmark_due = self.bookmark_due.filter(|_| self.ask.options.bookmarks);
        let wake = [bookmark_due, self.deadline].into_iter().flatten().fold(self.recheck_due, Instant::min);
        tokio::select! {
            biased;
            Ok(()) = self.membership.changed() => self.recheck_due = now,
            Some((id, news)) = self.news.recv() => return Box::pin(self.hear(id, news)).await,
            () = sleep_until(wake) => {}
        }
        Ok(())
    }

    /// Decides anew which members the caller may watch.
    async fn recheck(&mut self) -> Result<(), Status> {
        self.recheck_due = Instant::now() + RECHECK_INTERVAL;
        let mut refusals = Gaps::default();
        let admitted = async {
            self.ask.view = self.ask.view.renew().await?;
            let route = Route::new(&self.ask.view.members, &self.ask.path, &self.ask.options)?;
            let targets = self.ask.view.admit(&route, "watch", &mut refusals).await?;
            targets.iter().for_each(|target| refusals.note_answer(target.member.name()));
            refusals.judge(self.ask.view.strict).map(|()| targets)
        };
        match admitted.await {
            Ok(targets) => self.seats.reseat(targets),
            Err(status) if status.code == StatusCode::NOT_FOUND => Err(Status::expired(status.message)),
            Err(status) => Err(status),
        }
    }

    fn welcome(&mut self, opened: Opened) {
        match opened {
            Opened::Loading(pager) => {
                self.writer.learn(&pager.columns);
                self.seats.seat(pager.target.clone(), pager.columns.clone(), None);
                if pager.is_empty { self.follow(*pager) } else { self.loading.pagers.push_back(*pager) }
            }
            Opened::Resumed(resumed) => {
                let cluster: Arc<str> = resumed.target.member.name().into();
                for name in resumed.names {
                    self.holders.as_mut().map(|holders| holders.apply(&cluster, name, Change::Added));
                }
                self.writer.learn(&resumed.columns);
                let state = State::Streaming { version: resumed.version, events: Box::new(resumed.events) };
                self.seats.seat(resumed.target, resumed.columns, Some(state));
            }
        }
    }

    /// Follows a member from the version at which it was listed.
    fn follow(&mut self, pager: Pager) {
        let state = State::Connecting { version: pager.version().to_owned() };
        self.seats.seat(pager.target, pager.columns, Some(state));
    }

    async fn load(&mut self) -> Result<(), Status> {
        while self.writer.out.len() < CHUNK_BYTES {
            self.loading.plan();
            let Some(pager) = self.loading.pagers.front_mut() else { break };
            let member = pager.target.member.clone();
            let broken =
                |cause| Status::expired(format!("cluster {} failed among its initial events: {cause}", member.name()));
            let item = pager.next(&Rule::NONE, |item| item.raw().to_vec()).await.map_err(broken)?;
            // The last event must have a version to resume from, so the end is looked for first.
            if !pager.has_item().await.map_err(broken)? {
                self.loading.finish_member().into_iter().for_each(|pager| self.follow(pager));
            }
            if let Some(item) = item {
                self.tell(member.id, Change::Added, &item).await?;
            }
        }
        Ok(())
    }

    async fn hear(&mut self, id: MemberId, news: News) -> Result<(), Status> {
        let Some(seat) = self.seats.get(&id) else { return Ok(()) };
        match news {
            News::Event(Event { change, version, items, columns }) => {
                if let Some(columns) = columns {
                    self.writer.learn(&columns);
                    seat.columns = columns;
                }
                seat.version = Some(version);
                self.bookmark_due.get_or_insert_with(|| Instant::now() + BOOKMARK_DELAY);
                for item in items {
                    self.tell(id, change, &item).await?;
                }
            }
            News::Arrived(pager) if !seat.is_shown => self.welcome(Opened::Loading(pager)),
            News::Down(cause) if self.ask.view.strict => {
                return Err(Status::unavailable(format!(
                    "a strict request needs every cluster: cluster {}: {cause}",
                    seat.name
                )));
            }
            News::Lost(cause) => {
                return Err(Status::expired(format!(
                    "cluster {} cannot be followed, so list again: {cause}",
                    seat.name
                )));
            }
            News::Arrived(_) | News::Down(_) => {}
        }
        Ok(())
    }

    async fn tell(&mut self, id: MemberId, mut change: Change, item: &[u8]) -> Result<(), Status> {
        if let Naming::Plain(holder) = &mut self.naming
            && *holder.get_or_insert(id) != id
        {
            return Err(Status::expired("a second cluster has an object of this name: list again"));
        }
        if let (Some(holders), Some(seat)) = (&mut self.holders, self.seats.get(&id)) {
            let name = self.rule.scan(item).map_err(unusable)?.name(&seat.columns.layout_of(&seat.columns));
            change = match holders.apply(&seat.name, name.clone(), change) {
                Effect::Nothing => return Ok(()),
                Effect::Tell(change) => change,
                Effect::Succeeded(cluster) => return Box::pin(self.show_successor(&cluster, &name)).await,
            };
        }
        self.write(id, change, item)
    }

    async fn show_successor(&mut self, cluster: &str, name: &str) -> Result<(), Status> {
        let Some(target) = self.seats.named(cluster).map(|seat| seat.target.clone()) else { return Ok(()) };
        let copy = async {
            holders::copy_of(self.read.clone(), &target, name)
                .await?
                .next(&Rule::NONE, |item| item.raw().to_vec())
                .await
        };
        match copy.await.map_err(|cause| Status::expired(format!("cluster {cluster} cannot show {name:?}: {cause}")))? {
            Some(item) => self.write(target.member.id, Change::Modified, &item),
            // Its deletion there is on its way.
            None => Ok(()),
        }
    }

    fn write(&mut self, id: MemberId, change: Change, item: &[u8]) -> Result<(), Status> {
        let rule = self.rule.clone();
        let item = rule.scan(item).map_err(unusable)?;
        // Nothing can resume from amid the initial events, so their versions need only differ when the object does.
        let version = match self.loading.pagers.is_empty() {
            true => self.version(),
            false => Vector { naming: self.naming, loading: true, members: vec![(id, item.version())] }.encode(),
        };
        if let Some(seat) = self.seats.get(&id) {
            let layout = self.writer.columns.layout_of(&seat.columns);
            self.writer.change(change, &item, &Stamp { cluster: &seat.name, version: &version, layout: &layout });
        }
        Ok(())
    }

    /// The version that the client is about to be told, after which no bookmark is due.
    fn version(&mut self) -> String {
        self.bookmark_due = None;
        let members = self.seats.versions();
        match members.as_slice() {
            [(_, version)] if self.is_bare && crate::fleet::cursor::is_bare(version) => version.clone(),
            _ => Vector { naming: self.naming, loading: false, members }.encode(),
        }
    }
}

fn unusable(error: crate::api::json::JsonError) -> Status {
    Status::expired(format!("a cluster sent an unusable object: {error}"))
}
