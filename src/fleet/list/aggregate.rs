//! Lists with `top` or `countBy`, which are answered when all members have been read.
//!
//! Nothing has been sent by then, so a member that fails after its first item is an error with a `Status`.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::envelope::ListEnvelope;
use super::writer::CHUNK_BYTES;
use crate::api::error::RequestError;
use crate::api::json_parts::{field, seek_field};
use crate::api::table::{Columns, IncludeObject, column};
use crate::fleet::cursor::{ContinueToken, NameMode};
use crate::fleet::error::FleetError;
use crate::fleet::pager::Pager;
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::splice::{Rule, WriteContext, append};
use crate::members::memory::Charge;
use crate::members::{Member, MemberError};
use crate::workloads::query::{Counts, Subject, Top};

struct TopItem {
    member: Arc<(Arc<Member>, Columns)>,
    json: Vec<u8>,
}

/// Reads the members in order, as the list of the same items would.
struct Aggregation {
    envelope: ListEnvelope,
    queue: PagerQueue,
    /// For Namespaces and CRDs, of which only the first copy counts.
    seen_names: Option<HashSet<Vec<u8>>>,
    memory: Charge,
}

pub async fn aggregate(
    request: &FleetRequest,
    pagers: Vec<Pager>,
    token: ContinueToken,
) -> Result<FleetResponse, FleetError> {
    let read = &request.read;
    let rule = read.rewrite_options(&request.route, matches!(token.name_mode, NameMode::Plain(_))).rule();
    let mut aggregation = Aggregation {
        envelope: ListEnvelope::new(request, &pagers, token),
        queue: PagerQueue::new(pagers, None, 0),
        seen_names: read.is_shared().then(HashSet::new),
        memory: read.memory.charge(0),
    };
    if read.query.is_count() {
        let table = aggregation.count().await?;
        return Ok(aggregation.into_response(table));
    }
    let items = aggregation.top().await?;
    Ok(aggregation.write_top(items, rule))
}

impl Aggregation {
    async fn top(&mut self) -> Result<Vec<TopItem>, FleetError> {
        let read = self.envelope.read.clone();
        let mut top = Top::new(&read.query.sort_by, read.query.top.unwrap_or_default());
        while let Some(pager) = self.queue.pagers.front() {
            let member = Arc::new((pager.target.member.clone(), pager.columns.clone()));
            while !top.is_final() && self.seek(&mut |subject| top.admits(subject)).await? {
                let Some(pager) = self.queue.pagers.front_mut() else { break };
                let json = pager.next(&Rule::NONE, |item| item.raw().to_vec()).await;
                if let Some(json) = json.map_err(|error| failed(&member.0, error))? {
                    let bytes = json.len();
                    top.insert(TopItem { member: member.clone(), json }, bytes);
                }
                self.charge(top.bytes)?;
            }
            self.finish_member().await?;
        }
        Ok(top.into_sorted())
    }

    /// Returns the Table in pieces.
    async fn count(&mut self) -> Result<impl Iterator<Item = Vec<u8>> + use<>, FleetError> {
        let read = self.envelope.read.clone();
        let (mut counts, mut outcome) = (Counts::new(&read.query.count_by), Ok(()));
        while !self.queue.pagers.is_empty() {
            let memory = &mut read.memory.charge(0);
            let mut count = |subject: &Subject<'_>| {
                let before = counts.bytes;
                outcome = counts.add(subject).map_err(|error| RequestError::malformed(error.to_string()).into());
                if counts.bytes != before && outcome.is_ok() {
                    memory.resize(counts.bytes);
                    outcome = read.memory.check_share(0).map_err(FleetError::from);
                }
                outcome.is_err()
            };
            self.memory.resize(0);
            self.seek(&mut count).await?;
            outcome.clone()?;
            self.memory.resize(counts.bytes);
            self.finish_member().await?;
        }
        let mut groups = counts.into_sorted();
        groups.truncate(read.query.top.unwrap_or(usize::MAX));

        let of_keys = read.query.count_by.iter().map(|key| column(&key.text, "string", 0, "A value of this key."));
        let columns: Value =
            of_keys.chain([column("Count", "integer", 0, "How many objects have these values.")]).collect();
        let (api_version, metadata) = (read.type_meta().1, json!({"resourceVersion": self.envelope.version()}));
        let head = format!(
            r#"{{"kind":"Table","apiVersion":"{api_version}","metadata":{metadata},"columnDefinitions":{columns},"rows":["#
        );
        let object = (read.include_object != IncludeObject::None)
            .then(|| json!({"kind": "PartialObjectMetadata", "apiVersion": api_version, "metadata": {}}));
        let row = move |(index, (values, count)): (usize, (Vec<String>, u64))| {
            let cells: Value = values.into_iter().map(Value::from).chain([count.into()]).collect();
            format!("{}{}", if index > 0 { "," } else { "" }, json!({"cells": cells, "object": object})).into_bytes()
        };
        Ok([head.into_bytes()].into_iter().chain(groups.into_iter().enumerate().map(row)).chain([b"]}\n".to_vec()]))
    }

    /// Moves on to the first member's next item that matches and that `is_wanted` accepts.
    async fn seek(&mut self, is_wanted: &mut (dyn FnMut(&Subject<'_>) -> bool + Send)) -> Result<bool, FleetError> {
        let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else { return Ok(false) };
        let seen_names = &mut self.seen_names;
        let mut is_first_copy = |subject: &Subject<'_>| {
            let name = || {
                subject
                    .item
                    .object_with(Some("metadata"))
                    .and_then(|object| field(seek_field(object, "metadata")?, "name"))
            };
            seen_names.as_mut().is_none_or(|seen| seen.insert(name().unwrap_or_default().to_vec()))
        };
        let found = self.queue.seek(&mut |subject| is_first_copy(subject) && is_wanted(subject)).await;
        found.map_err(|error| failed(&member, error))
    }

    async fn finish_member(&mut self) -> Result<(), FleetError> {
        let Some(mut pager) = self.queue.finish_member() else { return Ok(()) };
        // A custom resource's version comes after its items.
        pager.stop().await.map_err(|error| failed(&pager.target.member, error))?;
        self.envelope.record_progress(&pager, Some(0));
        Ok(())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), FleetError> {
        self.memory.resize(bytes);
        Ok(self.envelope.read.memory.check_share(0)?)
    }

    fn write_top(mut self, items: Vec<TopItem>, rule: Rule) -> FleetResponse {
        let (mut head, mut tail, columns) = (Vec::new(), Vec::new(), self.envelope.columns.clone());
        self.envelope.write_head(&mut head);
        self.envelope.write_tail(&mut tail);
        let read = self.envelope.read.clone();
        let write = move |(index, TopItem { member, json }): (usize, TopItem)| {
            let (mut out, mapping) = (Vec::new(), read.cell_mapping(&columns, &member.1, member.0.name()));
            append(&mut out, [if index > 0 { "," } else { "" }]);
            // The pager has validated it.
            if let Ok(item) = rule.scan(&json) {
                item.write(&WriteContext { cluster: member.0.name(), version: "", mapping: &mapping }, &mut out);
            }
            out
        };
        self.into_response([head].into_iter().chain(items.into_iter().enumerate().map(write)).chain([tail]))
    }

    fn into_response(self, mut pieces: impl Iterator<Item = Vec<u8>> + Send + 'static) -> FleetResponse {
        let memory = self.memory;
        let next_chunk = move || {
            let (_held, mut chunk) = (&memory, pieces.next()?);
            while chunk.len() < CHUNK_BYTES
                && let Some(piece) = pieces.next()
            {
                chunk.extend(piece);
            }
            Some(Ok(Bytes::from(chunk)))
        };
        FleetResponse::List(stream::iter(std::iter::from_fn(next_chunk)).boxed())
    }
}

fn failed(member: &Member, error: MemberError) -> FleetError {
    FleetError::Incomplete(format!("cluster {} failed after its first objects: {error}", member.name()))
}
