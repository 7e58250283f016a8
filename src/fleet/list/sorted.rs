//! Answers `top` and `sortBy`.
//!
//! Each page of a sorted list reads every member anew, and keeps the first objects after the position in its token. So a
//! replica holds nothing between pages, and an object whose sort keys stay the same is in exactly one of them.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::aggregation::{Aggregation, FinishedMember, Part, ReadPart, respond};
use super::merged_rows::{HeldItem, failed_after_first_item};
use crate::api::client_kind::ClientKind;
use crate::api::error::RequestError;
use crate::fleet::cursor::ContinueToken;
use crate::fleet::error::FleetError;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::splice::{Rule, ScannedObject};
use crate::members::MemberError;
use crate::memory::SharedCharge;
use crate::query::{FieldQuery, SortPosition, Source, StoredItem, Subject, Top, TopPart};

/// Unless its user chooses another.
const KUBECTL_PAGE: usize = 500;
const MAX_PAGE_BYTES: usize = 16 << 20;
/// The handle of a cached object, with its allocation.
const STORED_ITEM_BYTES: usize = 48;

/// Where a page begins, as a continue token holds it.
#[derive(Deserialize, Serialize)]
pub struct SortedStart {
    position: SortPosition,
    /// Every page is read at the versions of the first.
    pub is_exact: bool,
}

struct Candidate {
    /// The index of its member among those that have been read.
    member: usize,
    item: CandidateItem,
}

enum CandidateItem {
    /// In the caller's form.
    Json(Vec<u8>),
    /// Most candidates give way to later ones, so the cache writes only those that stay.
    Stored(Box<dyn StoredItem>),
}

/// How much of the sorted list the answer has.
#[derive(Clone)]
struct Extent {
    position: SortPosition,
    page_limit: Option<usize>,
    max_page_bytes: usize,
}

impl Extent {
    fn empty_top<'q>(&self, query: &'q FieldQuery) -> Top<'q, Candidate> {
        let position = self.position.clone();
        match self.page_limit {
            Some(limit) => Top::page(&query.sort_by, limit, self.max_page_bytes, position),
            None => Top::new(&query.sort_by, query.top.unwrap_or(usize::MAX), position),
        }
    }
}

impl SortedStart {
    /// That of the first page, unless the token is of an earlier one.
    pub fn of(token: &ContinueToken, request: &FleetRequest) -> Result<Self, RequestError> {
        if request.options.continue_token.is_none() {
            return Ok(Self {
                position: SortPosition::start(request.read.freshness.now()),
                is_exact: request.options.exact,
            });
        }
        let start = serde_json::from_str(&token.position.token);
        start.map_err(|_| RequestError::malformed("the continue token is not one that kubefan made"))
    }
}

/// Of Namespaces and CRDs it ranks the merged rows.
pub async fn answer(request: &FleetRequest, mut aggregation: Aggregation) -> Result<FleetResponse, FleetError> {
    let read = &request.read;
    let SortedStart { position, is_exact } = SortedStart::of(&aggregation.envelope.token, request)?;
    let page_limit = page_limit(request, &aggregation);
    let max_page_bytes = MAX_PAGE_BYTES.min(read.memory.share() / 4);
    let extent = Extent { position, page_limit, max_page_bytes };
    let first_pages_members =
        request.options.continue_token.as_ref().map(|_| aggregation.envelope.token.members.clone());

    if read.is_merged(&request.route) {
        aggregation.merge().await?;
    }
    // With no order, the first members alone may give the answer.
    let is_sorted = !read.query.sort_by.is_empty();
    let parts = aggregation.read_in_parts(is_sorted, |part, memory| rank(part, memory, extent.clone())).await?;
    let mut top = extent.empty_top(&read.query);
    let mut seen = 0;
    let ranked_bytes = parts.iter().map(TopPart::bytes).sum();
    let merge_and_sort = || {
        parts.into_iter().for_each(|part| top.merge(part));
        seen = top.seen();
        top.into_sorted()
    };
    let (mut position, ranked) = aggregation.sort(ranked_bytes, merge_and_sort).await;

    let mut memory = aggregation.memory.another_part();
    let mut members = std::mem::take(&mut aggregation.finished);
    let mut items = Vec::with_capacity(ranked.len());
    let mut written_bytes = 0;
    for ranked in ranked {
        if page_limit.is_some() && written_bytes > max_page_bytes {
            break;
        }
        let Candidate { member, item } = ranked.pass(&mut position);
        let json = match item {
            CandidateItem::Json(json) => json,
            CandidateItem::Stored(stored) => {
                let json = write_stored(&mut members[member], &*stored).await?;
                written_bytes += json.len();
                memory.try_grow_to(written_bytes)?;
                json
            }
        };
        items.push(HeldItem { source: members[member].source.clone(), json });
    }

    let envelope = &mut aggregation.envelope;
    // A watch from the list's version must bring whatever has changed since its first page.
    envelope.token.members = first_pages_members.unwrap_or(std::mem::take(&mut envelope.token.members));
    let remaining = if page_limit.is_some() { seen - items.len() } else { 0 };
    envelope.end_sorted_page(json!(SortedStart { position, is_exact }).to_string(), remaining);
    Ok(respond(write(aggregation, items), memory))
}

/// `None` if the answer comes in one page.
fn page_limit(request: &FleetRequest, aggregation: &Aggregation) -> Option<usize> {
    let FleetRequest { read, options, .. } = request;
    let mut sort_keys = read.query.sort_by.iter().flat_map(|sort| sort.key.alternatives());
    // The token would hold a value, and URLs are logged.
    let may_sort_by_secret = read.path.is("", "secrets") && sort_keys.any(|key| matches!(key.source, Source::Path(_)));
    let changes_with_time = aggregation.queue.pagers.iter().any(|pager| pager.query.sorts_by_elapsed_time());
    let is_first_page = options.continue_token.is_none();
    if !read.query.is_sorted_list() || may_sort_by_secret || changes_with_time && is_first_page {
        return None;
    }

    match options.limit {
        // It reads every page, and each costs a whole list.
        Some(KUBECTL_PAGE) if options.client == ClientKind::KubectlReader && read.form.is_table() => Some(usize::MAX),
        None if is_first_page => None,
        limit => Some(limit.unwrap_or(usize::MAX)),
    }
}

/// Offers every item that matches to a `Top`.
async fn rank(
    mut part: Part,
    mut memory: SharedCharge,
    extent: Extent,
) -> Result<ReadPart<TopPart<Candidate>>, FleetError> {
    let read = part.read.clone();
    let mut top = extent.empty_top(&read.query);
    let mut charge = |bytes| memory.try_grow_to(bytes);
    let is_sorted = !read.query.sort_by.is_empty();
    while !part.queue.pagers.is_empty() {
        let member = part.member;
        while !top.is_final() {
            let mut is_to_be_copied = |subject: &Subject<'_>| {
                if !top.admits(subject, &mut charge)? {
                    return Ok(false);
                }
                let Some(stored) = subject.item.stored().filter(|_| is_sorted) else { return Ok(true) };
                top.insert(STORED_ITEM_BYTES, &mut charge, || Candidate {
                    member,
                    item: CandidateItem::Stored(stored),
                })?;
                Ok(false)
            };
            let has_item = part.seek(&mut is_to_be_copied).await?;
            let Some(pager) = part.queue.pagers.front_mut().filter(|_| has_item) else { break };

            let insert = |item: &ScannedObject<'_>| {
                let copy = || Candidate { member, item: CandidateItem::Json(item.raw().to_vec()) };
                top.insert(item.raw().len(), &mut charge, copy)
            };
            let inserted = pager.next(&Rule::NONE, insert).await;
            inserted.map_err(|error| failed_after_first_item(&pager.target.member, error))?.transpose()?;
        }
        part.finish_member().await?;
    }
    Ok(ReadPart { part, result: top.into_part() })
}

async fn write_stored(member: &mut FinishedMember, stored: &dyn StoredItem) -> Result<Vec<u8>, FleetError> {
    // Nothing else here waits, so other requests would not get their turn.
    tokio::task::coop::consume_budget().await;
    let FinishedMember { source, query, .. } = member;
    let failed = |error| failed_after_first_item(&source.member, error);
    let json = stored.to_json().ok_or_else(|| failed(MemberError::bad_response("a cached object cannot be read")))?;
    query.in_callers_form(&json, &source.member).await.map_err(failed)
}

fn write(aggregation: Aggregation, items: Vec<HeldItem>) -> impl Iterator<Item = Vec<u8>> {
    let Aggregation { mut envelope, items: mut writer, .. } = aggregation;
    let mut head = Vec::new();
    envelope.write_head(&mut head);
    let mut tail = Vec::new();
    envelope.write_tail(&mut tail);

    let write = move |item: HeldItem| {
        let mut out = Vec::new();
        writer.write_held(&item, &envelope.columns, &mut out);
        out
    };
    [head].into_iter().chain(items.into_iter().map(write)).chain([tail])
}
