//! Writes a merged list as its members' items stream past.

use std::collections::HashSet;
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures::future::try_join_all;
use http::Response;
use serde_json::json;

use crate::api::json::quote;
use crate::api::reply::{self, Compressible};
use crate::api::status::Status;
use crate::api::table::{Columns, column};
use crate::fleet::cursor::{Naming, Position, Token, Vector};
use crate::fleet::pager::Pager;
use crate::fleet::read::Read;
use crate::fleet::route::Route;
use crate::fleet::sequence::Sequence;
use crate::fleet::splice::{Rule, Scanned, Stamp, append};

const CHUNK_BYTES: usize = 128 << 10;

pub struct Listing {
    read: Arc<Read>,
    rule: Rule,
    sequence: Sequence,
    /// Brought up to date as members finish.
    token: Token,
    columns: Columns,
    /// A custom resource's list has a kind of its own choosing, which may arrive after its items.
    kind: Option<String>,
    /// For Namespaces and CRDs, the names already given.
    given: Option<HashSet<String>>,
    has_selectors: bool,
    has_items: bool,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Head,
    Items { owes_kind: bool },
    Done,
}

impl Listing {
    pub fn new(read: Arc<Read>, route: &Route, pagers: Vec<Pager>, token: Token, limit: Option<usize>) -> Self {
        let mut columns = Columns::default();
        for pager in &pagers {
            columns.unite(&pager.columns);
        }
        if columns.0.is_empty() {
            columns.0.push(column("Name", "string", 0, "The object's name."));
        }
        let kind = match read.form.converted_type(true) {
            Some((kind, _)) => Some(kind.to_owned()),
            None if read.is_mirror => Some(format!("{}List", read.kind)),
            None => pagers.iter().find_map(Pager::kind).map(str::to_owned),
        };
        Self {
            rule: read.look(route, matches!(token.naming, Naming::Plain(_))).rule(),
            given: read.is_shared().then(HashSet::new),
            has_selectors: route.targets.iter().any(|target| target.selectors != Default::default()),
            sequence: Sequence { pagers: pagers.into(), room: limit, typical: token.typical },
            read,
            token,
            columns,
            kind,
            has_items: false,
            stage: Stage::Head,
        }
    }

    /// Drops the members that were asked for their columns only.
    pub fn keep(&mut self, mut has_turn: impl FnMut() -> bool) {
        self.sequence.pagers.retain(|_| has_turn());
    }

    pub fn into_response(mut self) -> Response<Body> {
        self.sequence.plan();
        let chunks = futures::stream::try_unfold(Box::new(self), |mut listing| async move {
            Ok(listing.next_chunk().await?.map(|chunk| (chunk, listing)))
        });
        let mut response = reply::json_stream(chunks);
        response.extensions_mut().insert(Compressible);
        response
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Status> {
        let mut out = Vec::new();
        match self.stage {
            Stage::Done => return Ok(None),
            Stage::Head => self.write_head(&mut out),
            Stage::Items { .. } => out.reserve(CHUNK_BYTES + CHUNK_BYTES / 4),
        }
        while out.len() < CHUNK_BYTES {
            self.sequence.plan();
            let Some(member) = self.sequence.pagers.front().map(|pager| pager.target.member.clone()) else {
                self.write_tail(&mut out);
                break;
            };
            let turn = self.write_items(&mut out).await;
            turn.map_err(|status| status.within(format!("cluster {}", member.name())))?;
        }
        Ok(Some(out.into()))
    }

    fn write_head(&mut self, out: &mut Vec<u8>) {
        out.push(b'{');
        self.kind.iter().for_each(|kind| append(out, ["\"kind\":", &quote(kind), ","]));
        append(out, ["\"apiVersion\":", &quote(self.read.type_meta().1)]);
        if self.read.form.is_table() {
            let columns =
                if self.read.is_shared() { self.columns.clone() } else { self.columns.clone().with_cluster() };
            append(out, [",\"columnDefinitions\":", &json!(columns).to_string(), ",\"rows\":["]);
        } else {
            append(out, [",\"items\":["]);
        }
        self.stage = Stage::Items { owes_kind: self.kind.is_none() };
    }

    /// Writes the first member's items until the chunk, its page or the caller's page is at an end.
    async fn write_items(&mut self, out: &mut Vec<u8>) -> Result<(), Status> {
        let Some(pager) = self.sequence.pagers.front_mut() else { return Ok(()) };
        let member = pager.target.member.clone();
        let layout = self.columns.layout_of(&pager.columns);
        let stamp = Stamp { cluster: member.name(), version: "", layout: &layout };
        while out.len() < CHUNK_BYTES {
            if self.sequence.room == Some(0) && !(pager.is_versionless() && pager.taken > 0) {
                return self.stop().await;
            }
            let write = |item: &Scanned<'_>| {
                if self.given.as_mut().is_none_or(|given| given.insert(item.name(&layout))) {
                    append(out, [if std::mem::replace(&mut self.has_items, true) { "," } else { "" }]);
                    item.write(&stamp, out);
                }
            };
            if pager.next(&self.rule, write).await?.is_none() {
                self.kind = self.kind.take().or(pager.kind().map(str::to_owned));
                self.token.position = Position::default();
                self.sequence.finish_member().iter().for_each(|pager| self.note(pager, Some(0)));
                break;
            }
            self.sequence.room = self.sequence.room.map(|room| room.saturating_sub(1));
            if self.sequence.room != Some(0) && !pager.page_has_item().await? {
                break;
            }
        }
        Ok(())
    }

    /// The caller's page is full: notes where each member that was asked stands.
    async fn stop(&mut self) -> Result<(), Status> {
        let mut pagers = std::mem::take(&mut self.sequence.pagers);
        let stops = try_join_all(pagers.iter_mut().map(|pager| Box::pin(pager.stop()))).await?;
        let mut position = None;
        for (pager, (stop, left)) in pagers.iter().zip(stops) {
            self.kind = self.kind.take().or(pager.kind().map(str::to_owned));
            self.note(pager, left);
            if left != Some(0) && position.is_none() {
                // A member that fills page after page is large, and so are its peers likely to be.
                self.sequence.typical += if left.is_none() { pager.taken } else { 0 };
                position = Some(stop);
            }
        }
        self.token.position = position.unwrap_or_default();
        Ok(())
    }

    fn note(&mut self, pager: &Pager, left: Option<usize>) {
        if let Some(progress) = self.token.members.iter_mut().find(|progress| progress.id == pager.target.member.id) {
            (progress.version, progress.left) = (pager.version().to_owned(), left);
        }
    }

    fn write_tail(&mut self, out: &mut Vec<u8>) {
        out.push(b']');
        if self.stage == (Stage::Items { owes_kind: true }) {
            append(out, [",\"kind\":", &quote(&self.kind.take().unwrap_or_else(|| format!("{}List", self.read.kind)))]);
        }
        let members = &self.token.members;
        let versions = members.iter().map(|member| (member.id, member.version.clone())).collect();
        let version = match members.as_slice() {
            [only] if self.read.path.name.is_some() => only.version.clone(),
            _ if self.read.path.name.is_some() => String::new(),
            _ => Vector { naming: self.token.naming, loading: false, members: versions }.encode(),
        };
        let mut metadata = json!({"resourceVersion": version});
        let left: Option<usize> = members.iter().map(|member| member.left).sum();
        if left != Some(0) {
            self.token.typical = self.sequence.typical;
            metadata["continue"] = self.token.encode().into();
            left.filter(|_| !self.has_selectors).inspect(|left| metadata["remainingItemCount"] = (*left).into());
        }
        append(out, [",\"metadata\":", &metadata.to_string(), "}\n"]);
        self.stage = Stage::Done;
    }
}
