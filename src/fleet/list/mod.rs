//! Lists: all members are asked at once, and their items are written in order of member name.

mod aggregation;
mod counts;
mod envelope;
mod merged_rows;
mod parallel;
mod read_ahead;
mod resume;
mod sorted;
mod writer;

use self::aggregation::Aggregation;
pub use self::writer::ListWriter;
use super::cursor::{ContinueToken, MemberProgress, NameMode};
use super::member_query::check_keys;
use super::member_request::MemberRequest;
use super::missing::MissingMembers;
use super::pager::{PageStart, Pager};
use super::pager_queue::PagerQueue;
use super::route::{Route, Target};
use super::strictness::Strictness;
use crate::api::error::RequestError;
use crate::api::table::Columns;
use crate::fleet::error::FleetError;
use crate::fleet::fan_out::fan_out;
use crate::fleet::request::{FleetRequest, FleetResponse};

const TOKEN_OF_ANOTHER_QUERY: &str = "the continue token is of another query: every page must have the type, the \
                                      namespace and the selectors of the first";

pub async fn list(mut request: FleetRequest, missing: &mut MissingMembers) -> Result<FleetResponse, FleetError> {
    let read = &request.read.clone();
    let decode_token = |token| ContinueToken::decode(token, &request.route.member_order());
    let token = request.options.continue_token.as_deref().map(decode_token).transpose()?;
    let decode_version = |version| request.decode_version(version);
    let versions = request.options.version.as_deref().map(decode_version).transpose()?.unwrap_or_default();
    let mut targets = request.view.authorized_targets(&request.route, "list", missing).await?;
    if let Some(token) = token {
        if token.query != query_digest(&request) {
            return Err(RequestError::malformed(TOKEN_OF_ANOTHER_QUERY).into());
        }
        if read.query.is_sorted_list() {
            let pagers = Box::pin(resume::reopen_all(&request, targets, &token, missing)).await?;
            return Box::pin(sorted::answer(&request, Aggregation::new(&request, pagers, token))).await;
        }
        if let Some(page) = Box::pin(read_ahead::take(&request, &targets, missing)).await {
            return Ok(page);
        }
        return resume::resume(&request, &targets, token, request.options.limit, missing).await?.begin().await;
    }

    let versions = versions.by_member();
    let is_pinned = request.options.exact;
    targets.retain(|target| !is_pinned || versions.contains_key(&target.member.id));
    let is_aggregate = read.query.is_aggregate();
    let limit = request.options.limit.filter(|_| !read.is_shared() && !is_aggregate);
    let first_page = |index| match is_aggregate {
        true => PagerQueue::first_page_of_aggregate(index, targets.len()),
        false if read.query.filter.is_empty() => PagerQueue::first_page(index, targets.len(), limit),
        false => PagerQueue::first_page_of_filter(index, targets.len(), limit),
    };

    let reservation = request.reserve((0..targets.len()).map(|index| first_page(index).cost())).await?;
    let open = |index, target: Target| {
        let start = match versions.get(&target.member.id).map(|version| version.to_string()) {
            Some(version) if is_pinned => PageStart { version, ..PageStart::default() },
            not_older_than => PageStart { not_older_than, ..PageStart::default() },
        };
        Pager::open(read.clone(), target, start, first_page(index))
    };

    let pagers = fan_out(read, &targets, missing, open).await;
    if is_pinned {
        resume::check_expiry(missing)?;
    }

    missing.check(if is_pinned { Strictness::Strict } else { request.strictness() })?;
    let queried = pagers.iter().map(Pager::as_queried).collect();
    missing.warnings.extend(Box::pin(check_keys(read, &request.view.context.schemas, queried)).await?);
    if pagers.iter().all(|pager| pager.is_empty) {
        request.route.name.as_deref().map(|name| missing.check_absent(name)).transpose()?;
        request.route.check_unknown_suffix()?;
    }

    let name_mode = name_mode(
        read,
        &request.route,
        pagers.iter().filter(|pager| !pager.is_empty).map(|pager| &pager.target),
        missing,
    )?;

    let members = initial_progress(&pagers);
    let mut token = ContinueToken { name_mode, members, query: query_digest(&request), ..ContinueToken::default() };
    if request.options.is_of_viewer() {
        request.placeholders = request.placeholders_for(&missing.outcome(&read.sources));
        token.viewer.placeholders = request.placeholders.iter().map(|placeholder| placeholder.name.clone()).collect();
    }
    if is_aggregate {
        let aggregation = Aggregation::new(&request, pagers, token);
        return match read.query.is_count() {
            true => Box::pin(counts::answer(aggregation, &mut missing.warnings)).await,
            false => Box::pin(sorted::answer(&request, aggregation)).await,
        };
    }
    drop(reservation);
    let read_ahead = read_ahead::after_first_page(&request, &pagers, limit, targets);
    let mut writer = ListWriter::new(&request, pagers, token, limit);
    writer.on_continue = read_ahead;
    writer.begin().await
}

/// Tells a token of this list from one of another, whose position would mean something else here.
fn query_digest(FleetRequest { path, options, .. }: &FleetRequest) -> u32 {
    let mut checksum = flate2::Crc::new();
    let query =
        (&path.group, &path.resource, &path.namespace, options.labels.to_string(), &options.field_selector_text);
    checksum.update(serde_json::json!(query).to_string().as_bytes());
    checksum.sum()
}

/// Decides whether a request for a plain name is answered under that name.
pub fn name_mode<'a>(
    read: &MemberRequest,
    route: &Route,
    mut with_items: impl Iterator<Item = &'a Target>,
    missing: &mut MissingMembers,
) -> Result<NameMode, FleetError> {
    if !keeps_plain_name(read, route) {
        return Ok(NameMode::NotByName);
    }
    missing.check_unambiguous(route.name.as_deref().unwrap_or_default())?;
    Ok(match (with_items.next(), with_items.next()) {
        (only, None) => NameMode::Plain(only.map(|target| target.member.id)),
        _ => NameMode::Qualified,
    })
}

pub fn keeps_plain_name(read: &MemberRequest, route: &Route) -> bool {
    route.has_plain_name() && !read.form.is_table() && !read.is_shared()
}

/// Where members' columns differ, the first member with each set of columns is marked to supply it on later pages.
pub fn initial_progress(pagers: &[Pager]) -> Vec<MemberProgress> {
    let mut sets: Vec<&Columns> = Vec::new();
    let mut members = Vec::new();
    for pager in pagers {
        let supplies_columns =
            !pager.columns.0.is_empty() && !sets.iter().any(|set| set.has_same_names(&pager.columns));
        sets.extend(supplies_columns.then_some(&pager.columns));
        members.push(MemberProgress {
            id: pager.target.member.id,
            version: String::new(),
            remaining: None,
            supplies_columns,
        });
    }
    members.iter_mut().for_each(|member| member.supplies_columns &= sets.len() > 1);
    members
}
