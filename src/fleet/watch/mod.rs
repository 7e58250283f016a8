//! Watches: each member is followed from its own version, and the events are merged into one stream.
//!
//! Initial events come from kubefan's own list of each member. So they have an end that is known, on any member.

mod event;
mod feed;
mod holders;
mod merge;
mod seats;
mod write;

use std::sync::Arc;

use http::StatusCode;

use self::event::Events;
use self::merge::Merger;
pub use self::write::INITIAL_EVENTS_END;
use super::Ask;
use super::cursor::{Naming, Vector, is_bare};
use super::gaps::Gaps;
use super::list;
use super::pager::{Opening, Pager, Start};
use super::read::Read;
use super::route::Target;
use super::sequence::Sequence;
use crate::api::accept::JSON;
use crate::api::reply::{self, Reply};
use crate::api::status::Status;
use crate::api::table::Columns;

/// A member that has answered.
enum Opened {
    /// Its objects are to be sent first.
    Loading(Box<Pager>),
    Resumed(Box<Resumed>),
}

struct Resumed {
    target: Target,
    version: String,
    events: Events,
    columns: Columns,
    has_items: bool,
    /// For Namespaces and CRDs.
    names: Vec<String>,
}

pub async fn watch(ask: Ask, read: Arc<Read>, gaps: &mut Gaps) -> Reply {
    match open(ask, read, gaps).await {
        Ok(merger) => Ok(merger.into_response()),
        // As in kube-apiserver. Some clients list again only if they meet it in the stream.
        Err(status) if status.code == StatusCode::GONE => {
            *gaps = Gaps::default();
            Ok(reply::bytes(JSON, reply::error_event(&status)))
        }
        Err(status) => Err(status),
    }
}

async fn open(ask: Ask, read: Arc<Read>, gaps: &mut Gaps) -> Result<Merger, Status> {
    let (route, options) = (&ask.route, &ask.options);
    let from = match options.version.as_deref() {
        // The newest state is not older than any version, even one that could not be resumed from.
        Some(version) if options.starts_with_state() => match list::versions(version, route) {
            Err(status) if status.code != StatusCode::GONE => return Err(status),
            _ => None,
        },
        version => version.map(|version| list::versions(version, route)).transpose()?,
    };
    let targets = ask.view.admit(route, "watch", gaps).await?;
    let keeps_plain_name = list::keeps_plain_name(&read, route);
    let known_naming =
        from.as_ref().map(|from| from.naming).filter(|naming| keeps_plain_name && *naming != Naming::Usual);
    let needs = Needs {
        peek: read.form.is_table() || (keeps_plain_name && known_naming.is_none()) || route.doubtful_cluster.is_some(),
        names: read.is_shared() && !route.names_one_member,
        state: from.is_some() || options.starts_with_state(),
    };
    let open = |index, target: Target| {
        let version = from.as_ref().and_then(|from| from.version_of(&target.member.id)).map(str::to_owned);
        open_member(read.clone(), target, version, needs, Sequence::opening(index, targets.len(), None))
    };
    let opened = read.ask_all(&targets, gaps, open).await;
    check_silent_members(&ask, from.as_ref(), &opened, needs, gaps)?;

    let mut holders = opened.iter().filter(|opened| opened.has_items()).map(Opened::target).peekable();
    if holders.peek().is_none() && known_naming.is_none() {
        route.check_doubt()?;
    }
    let naming = match known_naming {
        Some(naming) => naming,
        None => list::naming(&read, route, holders, gaps)?,
    };
    let is_bare = from.is_some() && options.version.as_deref().is_some_and(is_bare);
    Ok(Merger::new(ask, read, Vector { naming, ..from.unwrap_or_default() }, is_bare, targets, opened))
}

#[derive(Clone, Copy)]
struct Needs {
    /// A first item, to learn the columns or who has a name.
    peek: bool,
    names: bool,
    /// The objects of a member that has no version.
    state: bool,
}

async fn open_member(
    read: Arc<Read>,
    target: Target,
    version: Option<String>,
    needs: Needs,
    opening: Opening,
) -> Result<Opened, Status> {
    if version.is_none() && needs.state {
        return Ok(Opened::Loading(Box::new(Pager::open(read, target, Start::default(), opening).await?)));
    }
    let (mut version, mut columns, mut has_items) = (version.unwrap_or_default(), Columns::default(), false);
    if needs.peek || version.is_empty() {
        let mut first =
            Pager::open(read.clone(), target.clone(), Start::default(), Opening { limit: 1, ..opening }).await?;
        first.stop().await?;
        if version.is_empty() {
            first.version().clone_into(&mut version);
        }
        (columns, has_items) = (first.columns, !first.is_empty);
    }
    let names = if needs.names { holders::names_at(&read, &target, &version).await? } else { Vec::new() };
    let events = feed::connect(&read, &target, &version).await?;
    Ok(Opened::Resumed(Box::new(Resumed { target, version, events, columns, has_items, names })))
}

/// The client holds objects of each member in its version. If one cannot be followed later on, they would be ghosts.
fn check_silent_members(
    ask: &Ask,
    from: Option<&Vector>,
    opened: &[Opened],
    needs: Needs,
    gaps: &mut Gaps,
) -> Result<(), Status> {
    let mut lost = None;
    for member in ask.route.targets.iter().map(|target| &target.member) {
        let is_held = from.is_some_and(|from| from.version_of(&member.id).is_some());
        if !is_held || opened.iter().any(|opened| opened.target().member.id == member.id) {
            continue;
        }
        let expired = |cause: &str| {
            Status::expired(format!("cluster {} cannot be followed, so list again: {cause}", member.name()))
        };
        match gaps.cause(member.name()) {
            Some(cause) if cause.code == StatusCode::GONE => return Err(expired(&cause.message)),
            Some(cause) if cause.is_passing() && !needs.names => {}
            Some(cause) => lost = Some(expired(&cause.message)),
            None => return Err(expired("it no longer serves the type")),
        }
    }
    gaps.judge(ask.view.strict)?;
    lost.map_or(Ok(()), Err)
}

impl Opened {
    fn target(&self) -> &Target {
        match self {
            Self::Loading(pager) => &pager.target,
            Self::Resumed(resumed) => &resumed.target,
        }
    }

    fn has_items(&self) -> bool {
        match self {
            Self::Loading(pager) => !pager.is_empty,
            Self::Resumed(resumed) => resumed.has_items,
        }
    }
}
