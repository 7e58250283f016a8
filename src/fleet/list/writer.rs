//! Writes a merged list as its members' items stream past.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::try_join_all;
use serde_json::json;

use crate::api::json::quote;
use crate::api::table::Columns;
use crate::fleet::cursor::{ContinueToken, NameMode, PagePosition, VersionVector};
use crate::fleet::error::FleetError;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::Pager;
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::fleet::splice::{Rule, ScannedObject, WriteContext, append};
use crate::members::MemberError;

const CHUNK_BYTES: usize = 128 << 10;

pub struct ListWriter {
    read: Arc<MemberRequest>,
    rule: Rule,
    queue: PagerQueue,
    /// Brought up to date as members finish.
    token: ContinueToken,
    columns: Columns,
    /// A custom resource's list has a kind that its CRD chooses, which may arrive after its items.
    kind: Option<String>,
    /// For Namespaces and CRDs, the names already written.
    written_names: Option<HashSet<String>>,
    has_selectors: bool,
    has_items: bool,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Head,
    Items { kind_pending: bool },
    Done,
}

impl ListWriter {
    pub fn new(request: &FleetRequest, pagers: Vec<Pager>, token: ContinueToken, limit: Option<usize>) -> Self {
        let (read, route) = (request.read.clone(), &request.route);
        let mut columns = Columns::default();
        for pager in &pagers {
            columns.unite(&pager.columns);
        }
        if columns.0.is_empty() {
            columns = Columns::name_only();
        }
        let kind = match read.form.converted_type(true) {
            Some((kind, _)) => Some(kind.to_owned()),
            None if read.is_mirror => Some(format!("{}List", read.kind)),
            None => pagers.iter().find_map(Pager::kind).map(str::to_owned),
        };
        Self {
            rule: read.rewrite_options(route, matches!(token.name_mode, NameMode::Plain(_))).rule(),
            written_names: read.is_shared().then(HashSet::new),
            has_selectors: route.targets.iter().any(|target| *target.selectors != Default::default()),
            queue: PagerQueue { pagers: pagers.into(), room: limit, typical_size: token.typical_size },
            read,
            token,
            columns,
            kind,
            has_items: false,
            stage: Stage::Head,
        }
    }

    /// Drops the members that were asked for their columns only.
    pub fn retain_members(&mut self, mut keep: impl FnMut() -> bool) {
        self.queue.pagers.retain(|_| keep());
    }

    pub fn into_response(mut self) -> FleetResponse {
        self.queue.prefetch();
        let next = async |mut writer: Box<Self>| Ok(writer.next_chunk().await?.map(|chunk| (chunk, writer)));
        FleetResponse::List(futures::stream::try_unfold(Box::new(self), next).boxed())
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, FleetError> {
        let mut out = Vec::new();
        match self.stage {
            Stage::Done => return Ok(None),
            Stage::Head => self.write_head(&mut out),
            Stage::Items { .. } => out.reserve(CHUNK_BYTES + CHUNK_BYTES / 4),
        }
        while out.len() < CHUNK_BYTES {
            self.queue.prefetch();
            let Some(member) = self.queue.pagers.front().map(|pager| pager.target.member.clone()) else {
                self.write_tail(&mut out);
                break;
            };
            let written = self.write_items(&mut out).await;
            written.map_err(|error| FleetError::of_member(member.name(), error))?;
        }
        Ok(Some(out.into()))
    }

    fn write_head(&mut self, out: &mut Vec<u8>) {
        out.push(b'{');
        self.kind.iter().for_each(|kind| append(out, ["\"kind\":", &quote(kind), ","]));
        append(out, ["\"apiVersion\":", &quote(self.read.type_meta().1)]);
        if self.read.form.is_table() {
            let columns = self.columns.clone().with_cluster();
            append(out, [",\"columnDefinitions\":", &json!(columns).to_string(), ",\"rows\":["]);
        } else {
            append(out, [",\"items\":["]);
        }
        self.stage = Stage::Items { kind_pending: self.kind.is_none() };
    }

    /// Writes the first member's items until the chunk, its page or the caller's page is at an end.
    async fn write_items(&mut self, out: &mut Vec<u8>) -> Result<(), MemberError> {
        let Some(pager) = self.queue.pagers.front_mut() else { return Ok(()) };
        let member = pager.target.member.clone();
        let mapping = self.columns.mapping_from(&pager.columns);
        let context = WriteContext { cluster: member.name(), version: "", mapping: &mapping };
        while out.len() < CHUNK_BYTES {
            if self.queue.room == Some(0) && !(pager.is_versionless() && pager.taken > 0) {
                return self.stop().await;
            }
            let write = |item: &ScannedObject<'_>| {
                if self.written_names.as_mut().is_none_or(|written_names| written_names.insert(item.name(&mapping))) {
                    append(out, [if std::mem::replace(&mut self.has_items, true) { "," } else { "" }]);
                    item.write(&context, out);
                }
            };
            if pager.next(&self.rule, write).await?.is_none() {
                self.kind = self.kind.take().or(pager.kind().map(str::to_owned));
                self.token.position = PagePosition::default();
                self.queue.finish_member().iter().for_each(|pager| self.record_progress(pager, Some(0)));
                break;
            }
            self.queue.room = self.queue.room.map(|room| room.saturating_sub(1));
            if self.queue.room != Some(0) && !pager.page_has_item().await? {
                break;
            }
        }
        Ok(())
    }

    /// The caller's page is full: records the position of each member that was asked.
    async fn stop(&mut self) -> Result<(), MemberError> {
        let mut pagers = std::mem::take(&mut self.queue.pagers);
        let stops = try_join_all(pagers.iter_mut().map(|pager| Box::pin(pager.stop()))).await?;
        let mut position = None;
        for (pager, (stop, remaining)) in pagers.iter().zip(stops) {
            self.kind = self.kind.take().or(pager.kind().map(str::to_owned));
            self.record_progress(pager, remaining);
            if remaining != Some(0) && position.is_none() {
                // A member that fills page after page is large, and the others probably are too.
                self.queue.typical_size += if remaining.is_none() { pager.taken } else { 0 };
                position = Some(stop);
            }
        }
        self.token.position = position.unwrap_or_default();
        Ok(())
    }

    fn record_progress(&mut self, pager: &Pager, remaining: Option<usize>) {
        if let Some(progress) = self.token.members.iter_mut().find(|progress| progress.id == pager.target.member.id) {
            (progress.version, progress.remaining) = (pager.version().to_owned(), remaining);
        }
    }

    fn write_tail(&mut self, out: &mut Vec<u8>) {
        out.push(b']');
        if self.stage == (Stage::Items { kind_pending: true }) {
            append(out, [",\"kind\":", &quote(&self.kind.take().unwrap_or_else(|| format!("{}List", self.read.kind)))]);
        }
        let members = &self.token.members;
        let versions = members.iter().map(|member| (member.id, member.version.clone())).collect();
        let version = match members.as_slice() {
            [only] if self.read.path.name.is_some() => only.version.clone(),
            _ if self.read.path.name.is_some() => String::new(),
            _ => VersionVector { name_mode: self.token.name_mode, amid_initial_events: false, members: versions }
                .encode(),
        };
        let mut metadata = json!({"resourceVersion": version});
        let remaining: Option<usize> = members.iter().map(|member| member.remaining).sum();
        if remaining != Some(0) {
            self.token.typical_size = self.queue.typical_size;
            metadata["continue"] = self.token.encode().into();
            remaining
                .filter(|_| !self.has_selectors)
                .inspect(|remaining| metadata["remainingItemCount"] = (*remaining).into());
        }
        append(out, [",\"metadata\":", &metadata.to_string(), "}\n"]);
        self.stage = Stage::Done;
    }
}
