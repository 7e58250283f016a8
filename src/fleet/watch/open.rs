//! The start of a watch: what is asked of each member before the response's headers are sent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::shared_copies;
use super::viewer::{Viewer, list_keys};
use crate::api::outcome::Outcome;
use crate::api::table::Columns;
use crate::fleet::cursor::{CursorId, NameMode, VersionVector, is_bare};
use crate::fleet::error::FleetError;
use crate::fleet::fan_out::fan_out;
use crate::fleet::list;
use crate::fleet::member_query::{MemberQuery, QueriedMember, check_keys};
use crate::fleet::member_request::MemberRequest;
use crate::fleet::missing::MissingMembers;
use crate::fleet::pager::{FirstPage, PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::FleetRequest;
use crate::fleet::route::Target;
use crate::fleet::splice::CopyState;
use crate::fleet::strictness::Strictness;
use crate::fleet::viewer_state::Progress;
use crate::members::reader::{WatchStream, cost};
use crate::members::{MemberError, MemberErrorKind};
use crate::memory::Reservation;

/// What Headlamp sends as its version after an `ERROR` event, which has none.
const LOST_VERSION: &str = "undefined";

pub struct OpenedWatch {
    /// Where the client stands.
    pub from: VersionVector,
    /// Only this replica could expand the client's version, so it is owed a bookmark.
    pub from_short_version: bool,
    /// The client gave one member's own version, and gets versions of that kind back.
    pub is_bare: bool,
    /// Every member to watch, including those that did not answer.
    pub targets: Vec<Target>,
    pub members: Vec<OpenedMember>,
    /// What each member contributes for now.
    pub outcome: Outcome,
    pub viewer: Option<Viewer>,
    /// Held until the members' tasks have been charged.
    pub reservation: Reservation,
}

/// A member that has answered.
pub enum OpenedMember {
    /// Its objects are to be sent as initial events.
    Listed(Box<Pager>),
    Resumed(Box<ResumedMember>),
}

pub struct ResumedMember {
    pub target: Target,
    pub version: String,
    pub events: WatchStream,
    pub query: MemberQuery,
    pub columns: Columns,
    has_items: bool,
    /// For Namespaces and CRDs.
    pub copies: Vec<CopyState>,
}

/// What the watch needs from each member besides its events.
#[derive(Clone, Copy)]
struct Needs {
    /// To learn the columns, or which members have a name.
    first_item: bool,
    names: bool,
    /// From a member for which the client has no version.
    initial_events: bool,
}

pub async fn open(request: &FleetRequest, missing: &mut MissingMembers) -> Result<OpenedWatch, FleetError> {
    let FleetRequest { view, route, options, read, .. } = request;
    let mut viewer = Viewer::of(request);
    let has_lost_version = viewer.is_some() && options.version.as_deref() == Some(LOST_VERSION);
    let Start { mut from, seen } =
        if has_lost_version { Start::at(Some(VersionVector::default())) } else { Start::of(request)? };
    if let Some(from) = &mut from {
        take_viewer_state(request, from, viewer.as_mut())?;
    }

    let held = from.as_ref().map(VersionVector::by_member).unwrap_or_default();
    let seen = seen.as_ref().map(VersionVector::by_member);
    let targets = view.authorized_targets(route, "watch", missing).await?;
    let keeps_plain_name = list::keeps_plain_name(read, route);
    let known_name_mode =
        from.as_ref().map(|from| from.name_mode).filter(|mode| keeps_plain_name && *mode != NameMode::NotByName);
    let needs = Needs {
        first_item: read.form.is_table()
            || !read.query.columns.is_empty()
            || (keeps_plain_name && known_name_mode.is_none())
            || route.unknown_suffix.is_some(),
        names: read.is_merged(route),
        initial_events: from.is_some() || options.has_initial_events(),
    };

    let first_page = |index| PagerQueue::first_page(index, targets.len(), None);
    // A member that is not in the client's version is listed, but there are seldom many of those.
    let is_listed = from.is_none() && needs.initial_events;
    let cost = |index| cost::STREAM_BYTES + if is_listed { first_page(index).cost() } else { 0 };
    let reservation = request.reserve((0..targets.len()).map(cost)).await?;
    let open = |index, target: Target| {
        let version = held.get(&target.member.id).map(|version| version.to_string());
        let not_older_than = match &seen {
            Some(seen) => seen.get(&target.member.id).map(|version| version.to_string()),
            // No cache can compare itself with this, so the member answers.
            None => Some(String::new()),
        };
        let start = match viewer.as_ref().and_then(|viewer| viewer.state.partial.get(target.member.name())) {
            Some(Progress::Adding { version, .. }) => PageStart { version: version.clone(), ..PageStart::default() },
            _ => PageStart { not_older_than, ..PageStart::default() },
        };
        let opening = open_member(read.clone(), target, version, start, needs, first_page(index));
        with_keys(read, viewer.as_ref(), opening)
    };

    let members = fan_out(read, &targets, missing, open).await;
    let followed = match viewer {
        // The stream itself deletes the objects of a member that cannot be followed.
        Some(_) => targets.iter().map(|target| target.member.id).collect(),
        None => members.iter().map(|member| member.target().member.id).collect(),
    };
    check_missing_members(request, &held, &followed, needs, missing)?;
    let queried = members.iter().map(OpenedMember::as_queried).collect();
    missing.warnings.extend(Box::pin(check_keys(read, &view.context.schemas, queried)).await?);

    let mut with_items = members.iter().filter(|member| member.has_items()).map(OpenedMember::target).peekable();
    if with_items.peek().is_none() && known_name_mode.is_none() {
        let listed_name = route.name.as_deref().filter(|_| from.is_none() && needs.initial_events);
        listed_name.map(|name| missing.check_absent(name)).transpose()?;
        route.check_unknown_suffix()?;
    }

    let name_mode = match known_name_mode {
        Some(mode) => mode,
        None => list::name_mode(read, route, with_items, missing)?,
    };
    let is_bare = from.is_some() && options.version.as_deref().is_some_and(is_bare);
    let outcome = missing.outcome(&read.sources);
    if let Some(viewer) = viewer.as_mut().filter(|_| has_lost_version) {
        viewer.assume_anything(request.placeholders_for(&outcome));
    }
    let from = VersionVector { name_mode, ..from.unwrap_or_default() };
    let from_short_version = options.version.as_deref().is_some_and(VersionVector::is_short);
    Ok(OpenedWatch { from, from_short_version, is_bare, targets, members, outcome, viewer, reservation })
}

/// Where the client stands as its watch begins.
struct Start {
    /// The version at which it holds objects, if it resumes.
    from: Option<VersionVector>,
    /// Its initial events must not be older than this. `None` if its version cannot be expanded.
    seen: Option<VersionVector>,
}

impl Start {
    fn of(request: &FleetRequest) -> Result<Self, FleetError> {
        let Some(version) = &request.options.version else { return Ok(Self::at(None)) };
        let has_initial_events = request.options.has_initial_events();
        match request.decode_version(version) {
            Ok(seen) if has_initial_events => Ok(Self { from: None, seen: Some(seen) }),
            // The newest state is not older than any version, even one that has expired.
            Err(error) if has_initial_events && error.is_expired() => {
                let seen = VersionVector::decode(version).unwrap_or_default();
                Ok(Self { from: None, seen: seen.others.is_none().then_some(seen) })
            }
            from => Ok(Self::at(Some(from?))),
        }
    }

    fn at(from: Option<VersionVector>) -> Self {
        Self { from, seen: Some(VersionVector::default()) }
    }
}

/// Leaves in `from` only the members of which the client holds all objects.
fn take_viewer_state(
    request: &FleetRequest,
    from: &mut VersionVector,
    viewer: Option<&mut Viewer>,
) -> Result<(), FleetError> {
    let state = std::mem::take(&mut from.viewer);
    let members = request.route.targets.iter().map(|target| &target.member);
    let partial: HashSet<_> = members.filter(|it| state.partial.contains_key(it.name())).map(|it| it.id).collect();
    from.members.retain(|(id, _)| !partial.contains(id));

    match viewer {
        Some(viewer) => viewer.state = state,
        None if state.partial.is_empty() => {}
        None => return Err(FleetError::expired("the resourceVersion is of a watch with placeholders: list again")),
    }
    Ok(())
}

/// Learns which of a resumed member's objects the viewer holds, while the member can still say.
async fn with_keys(
    read: &MemberRequest,
    viewer: Option<&Viewer>,
    opening: impl Future<Output = Result<OpenedMember, MemberError>>,
) -> Result<OpenedMember, MemberError> {
    let opened = opening.await?;
    if let (OpenedMember::Resumed(resumed), Some(held)) = (&opened, viewer.and_then(Viewer::held_objects))
        && let Err(cause) = Box::pin(list_keys(held, read, &resumed.target, &resumed.version)).await
    {
        // The watch needs the keys only in an outage, and has other means then.
        tracing::debug!(cause = cause.message, "cannot list what the viewer holds");
    }
    Ok(opened)
}

async fn open_member(
    read: Arc<MemberRequest>,
    target: Target,
    version: Option<String>,
    start: PageStart,
    needs: Needs,
    first_page: FirstPage,
) -> Result<OpenedMember, MemberError> {
    if version.is_none() && needs.initial_events {
        return Ok(OpenedMember::Listed(Box::new(Pager::open(read, target, start, first_page).await?)));
    }
    let mut version = version.unwrap_or_default();
    let mut columns = Columns::default();
    let mut has_items = false;
    if needs.first_item || version.is_empty() {
        let one_item = FirstPage { limit: 1, ..first_page };
        let mut pager = Pager::open(read.clone(), target.clone(), start, one_item).await?;
        pager.stop().await?;
        if version.is_empty() {
            pager.version().clone_into(&mut version);
        }
        columns = pager.columns;
        has_items = !pager.is_empty;
    }

    let copies = if needs.names { shared_copies::copies_at(&read, &target, &version).await? } else { Vec::new() };
    let mut query = MemberQuery::new(read, &target);
    let events = query.watch(&target.member, &version).await?;
    Ok(OpenedMember::Resumed(Box::new(ResumedMember { target, version, events, query, columns, has_items, copies })))
}

/// The client holds objects of each member in its version. If such a member cannot be watched later either, the client
/// would never learn of their deletion, so it must list again.
fn check_missing_members(
    request: &FleetRequest,
    held: &HashMap<CursorId, &str>,
    followed: &HashSet<CursorId>,
    needs: Needs,
    missing: &mut MissingMembers,
) -> Result<(), FleetError> {
    let causes: HashMap<_, _> = missing.missing.iter().map(|(cluster, cause)| (cluster.as_str(), cause)).collect();
    let mut lost = None;
    for member in request.route.targets.iter().map(|target| &target.member) {
        if !held.contains_key(&member.id) || followed.contains(&member.id) {
            continue;
        }
        let expired = |cause: &str| FleetError::cannot_follow(member.name(), cause);
        match causes.get(member.name()) {
            Some(cause) if cause.kind == MemberErrorKind::Expired => return Err(expired(&cause.message)),
            Some(cause) if cause.is_transient() && !needs.names => {}
            Some(cause) => lost = Some(expired(&cause.message)),
            None => return Err(expired("it no longer serves the type")),
        }
    }

    missing.check(match request.strictness() {
        // Only initial events would take the member's objects out of the client's store.
        Strictness::Whole(_) if !request.options.has_initial_events() => Strictness::Partial,
        strictness => strictness,
    })?;
    lost.map_or(Ok(()), Err)
}

/// A client that is loading has no version that could have expired, and client-go retries a 410 there with no pause.
pub fn amid_initial_events(error: FleetError) -> FleetError {
    if error.is_expired() {
        FleetError::Incomplete { message: error.to_string(), causes: error.causes().to_vec() }
    } else {
        error
    }
}

impl OpenedMember {
    fn target(&self) -> &Target {
        match self {
            Self::Listed(pager) => &pager.target,
            Self::Resumed(resumed) => &resumed.target,
        }
    }

    fn as_queried(&self) -> QueriedMember<'_> {
        match self {
            Self::Listed(pager) => pager.as_queried(),
            Self::Resumed(it) => QueriedMember { member: &it.target.member, query: &it.query, columns: &it.columns },
        }
    }

    fn has_items(&self) -> bool {
        match self {
            Self::Listed(pager) => !pager.is_empty,
            Self::Resumed(resumed) => resumed.has_items,
        }
    }
}
