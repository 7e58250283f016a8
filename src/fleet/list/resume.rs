//! Pages after the first, which ask only the members that they need.

use std::collections::HashMap;

use super::sorted::SortedStart;
use super::writer::ListWriter;
use crate::fleet::cursor::{ContinueToken, MemberProgress};
use crate::fleet::error::FleetError;
use crate::fleet::fan_out::fan_out;
use crate::fleet::missing::MissingMembers;
use crate::fleet::pager::{FirstPage, PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::FleetRequest;
use crate::fleet::route::Target;
use crate::fleet::strictness::Strictness;
use crate::members::reader::LAST_KNOWN_PREFIX;
use crate::members::{MemberError, MemberErrorKind};

/// How many bytes of a member's id stand for its name.
const NAME_PART: usize = 3;

/// The members of one page, in the order of the list.
#[derive(Default)]
struct PagePlan {
    targets: Vec<Target>,
    /// One for each target.
    starts: Vec<Start>,
    /// Those after the page is expected to be full. A filter may leave room for them.
    unopened: Vec<(Target, PageStart)>,
}

struct Start {
    page: PageStart,
    /// `None` for a member that is asked only for its columns.
    limit: Option<usize>,
}

/// For the next `limit` items, or for all.
pub async fn resume(
    request: &FleetRequest,
    authorized: &[Target],
    token: ContinueToken,
    limit: Option<usize>,
    missing: &mut MissingMembers,
) -> Result<ListWriter, FleetError> {
    if authorized.is_empty() {
        missing.check(Strictness::Strict)?;
    }
    let PagePlan { targets, starts, unopened } = plan_page(request, authorized, &token, limit, missing)?;

    let first_page = |index: usize| first_page_of(index, &starts, limit.is_some());
    let _reservation = request.reserve((0..starts.len()).map(|index| first_page(index).cost())).await?;
    let pagers = open_all(request, &targets, missing, |index| (starts[index].page.clone(), first_page(index))).await?;

    let has_filter = pagers.iter().any(|pager| pager.query.has_filter());
    let mut writer = ListWriter::new(request, pagers, token, limit);
    if has_filter {
        writer.fill_page_from(unopened);
    }
    let mut has_items = starts.iter().map(|start| start.limit.is_some());
    writer.retain_members(|| has_items.next() == Some(true));
    Ok(writer)
}

/// For a later page of a sorted list, which reads the members of the first from their start.
pub async fn reopen_all(
    request: &FleetRequest,
    authorized: Vec<Target>,
    token: &ContinueToken,
    missing: &mut MissingMembers,
) -> Result<Vec<Pager>, FleetError> {
    if authorized.is_empty() {
        missing.check(Strictness::Strict)?;
    }
    let is_exact = SortedStart::of(token, request)?.is_exact;
    let mut authorized: HashMap<_, _> = authorized.into_iter().map(|target| (target.member.id, target)).collect();
    let target_of = |it: &MemberProgress| authorized.remove(&it.id).ok_or_else(|| not_found(it, request, missing));
    let targets = token.members.iter().map(target_of).collect::<Result<Vec<_>, _>>()?;

    let first_page = |index| PagerQueue::first_page_of_aggregate(index, targets.len());
    let _reservation = request.reserve((0..targets.len()).map(|index| first_page(index).cost())).await?;
    let start = |index: usize| match token.members[index].version.clone() {
        version if is_exact || version.is_empty() => PageStart { version, ..PageStart::default() },
        // Another replica's cache may be behind the one that gave the first page.
        version => PageStart { not_older_than: Some(version), ..PageStart::default() },
    };
    open_all(request, &targets, missing, |index| (start(index), first_page(index))).await
}

/// Fails unless every member answers.
async fn open_all(
    request: &FleetRequest,
    targets: &[Target],
    missing: &mut MissingMembers,
    page_of: impl Fn(usize) -> (PageStart, FirstPage),
) -> Result<Vec<Pager>, FleetError> {
    let open = |index, target| {
        let (start, first_page) = page_of(index);
        Pager::open(request.read.clone(), target, start, first_page)
    };
    *missing = MissingMembers::default();
    let pagers = fan_out(&request.read, targets, missing, open).await;

    check_expiry(missing)?;
    if pagers.len() < targets.len() { Err(page_failure(missing)) } else { Ok(pagers) }
}

fn plan_page(
    request: &FleetRequest,
    authorized: &[Target],
    token: &ContinueToken,
    limit: Option<usize>,
    missing: &mut MissingMembers,
) -> Result<PagePlan, FleetError> {
    let authorized: HashMap<_, _> = authorized.iter().map(|target| (target.member.id, target)).collect();
    let typical_size = token.typical_size.max(1);
    let mut room = limit.unwrap_or(usize::MAX);
    // It belongs to the first unfinished member.
    let mut position = Some(token.position.clone());
    let mut plan = PagePlan::default();

    for progress in token.members.iter().filter(|progress| progress.remaining != Some(0) || progress.supplies_columns) {
        let target = *authorized.get(&progress.id).ok_or_else(|| not_found(progress, request, missing))?;
        let is_unfinished = progress.remaining != Some(0);
        let health = target.member.health();
        let needs_member = request.read.freshness.at.is_none() && !progress.version.starts_with(LAST_KNOWN_PREFIX);
        if is_unfinished && needs_member && !health.ready {
            missing.add(target.member.name(), MemberError::unavailable(&health.message));
            return Err(missing.incomplete(MEMBER_LOST));
        }

        let at_version = PageStart { version: progress.version.clone(), ..PageStart::default() };
        if is_unfinished && room > 0 {
            let limit = match progress.remaining {
                // A page's memory is reserved by its limit. With one more, the member need not offer a further page.
                Some(remaining) => room.min(remaining + 1),
                None if position.is_some() => room,
                None => room.min(typical_size * 2),
            };
            let page = PageStart { position: position.take().unwrap_or_default(), ..at_version };
            room = room.saturating_sub(progress.remaining.unwrap_or(typical_size));
            plan.targets.push(target.clone());
            plan.starts.push(Start { page, limit: Some(limit) });
            continue;
        }

        if is_unfinished {
            plan.unopened.push((target.clone(), at_version));
        }
        if progress.supplies_columns {
            plan.targets.push(target.clone());
            plan.starts.push(Start { page: PageStart::default(), limit: None });
        }
    }
    Ok(plan)
}

fn first_page_of(index: usize, starts: &[Start], is_paged: bool) -> FirstPage {
    let limit = match starts[index].limit {
        None => 1,
        Some(limit) if is_paged => limit,
        Some(_) => PagerQueue::first_page(0, starts.len(), None).limit,
    };
    // The size of a page decides what to prefetch from the members after it.
    let count_items = starts[index].limit.is_some() && index + 1 < starts.len();
    FirstPage { limit, count_items, ..PagerQueue::first_page(index, starts.len(), None) }
}

fn page_failure(missing: &mut MissingMembers) -> FleetError {
    let causes = &missing.missing;
    if let Some((cluster, rejection)) = causes.iter().find(|(_, cause)| cause.kind == MemberErrorKind::BadRequest) {
        return FleetError::Members { error: rejection.clone(), causes: vec![rejection.outcome_of(cluster)] };
    }

    // The token is still good, so the client need only ask for this page again.
    let is_throttled = causes.iter().all(|(_, cause)| cause.kind == MemberErrorKind::TooManyRequests);
    match causes.first().filter(|_| is_throttled) {
        Some((cluster, cause)) => {
            missing.has_told_causes = true;
            FleetError::of_member(cluster, cause.clone())
        }
        None => missing.incomplete(MEMBER_LOST),
    }
}

const MEMBER_LOST: &str = "a cluster was lost between two pages, so list again";

/// A token or version that has expired on one member has expired for the fleet.
pub fn check_expiry(missing: &mut MissingMembers) -> Result<(), FleetError> {
    let Some((cluster, cause)) = missing.missing.iter().find(|(_, cause)| cause.kind == MemberErrorKind::Expired)
    else {
        return Ok(());
    };
    let expired = FleetError::expired(format!("cluster {cluster}: {cause}"));
    *missing = MissingMembers::default();
    Err(expired)
}

/// Why a member of the token is not among those that the caller may list.
fn not_found(progress: &MemberProgress, request: &FleetRequest, missing: &mut MissingMembers) -> FleetError {
    let same_name =
        request.route.targets.iter().find(|target| target.member.id[..NAME_PART] == progress.id[..NAME_PART]);
    match same_name.map(|target| &target.member) {
        Some(member) if member.id == progress.id => missing.incomplete(MEMBER_LOST),
        Some(member) => {
            FleetError::expired(format!("{} is another cluster than on the first page: list again", member.name()))
        }
        None => FleetError::Incomplete { message: MEMBER_LOST.to_owned(), causes: Vec::new() },
    }
}
