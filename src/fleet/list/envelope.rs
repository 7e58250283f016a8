//! What a merged list has around its items.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use crate::api::json::quote;
use crate::api::table::Columns;
use crate::fleet::cursor::{ContinueToken, CursorId, MemberOrder, VersionVector};
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::Pager;
use crate::fleet::placeholder::Placeholder;
use crate::fleet::request::FleetRequest;
use crate::fleet::splice::append;

pub struct ListEnvelope {
    pub read: Arc<MemberRequest>,
    /// Brought up to date as members finish.
    pub token: ContinueToken,
    /// Where each member is in the token.
    positions: HashMap<CursorId, usize>,
    order: MemberOrder,
    pub columns: Columns,
    /// A custom resource's list has a kind that its CRD chooses, which may arrive after its items.
    pub kind: Option<String>,
    is_kind_written: bool,
    /// Members do not say how many of their remaining items match a selector.
    is_remaining_known: bool,
    /// As JSON, with commas between them.
    placeholders: String,
}

impl ListEnvelope {
    pub fn new(request: &FleetRequest, pagers: &[Pager], token: ContinueToken) -> Self {
        let read = request.read.clone();
        let mut columns = read.selected_columns.clone().unwrap_or_default();
        for pager in pagers.iter().filter(|_| read.selected_columns.is_none()) {
            columns.unite(&pager.columns);
        }

        if columns.0.is_empty() {
            columns = match request.placeholders.is_empty() {
                true => Columns::name_only(),
                false => Placeholder::columns(&request.path),
            };
        }

        let kind = match read.form.converted_type(true) {
            Some((kind, _)) => Some(kind.to_owned()),
            None if read.is_mirror => Some(format!("{}List", read.kind)),
            None => pagers.iter().find_map(Pager::kind).map(str::to_owned),
        };
        let has_selectors = !read.query.filter.is_empty()
            || request.route.targets.iter().any(|target| *target.selectors != Default::default());
        let positions = token.members.iter().enumerate().map(|(at, member)| (member.id, at)).collect();
        let placeholders = request.placeholders.iter().map(|it| it.to_item(request, &columns, "").to_string());
        let placeholders = placeholders.collect::<Vec<_>>().join(",");
        Self {
            read,
            token,
            positions,
            order: request.route.member_order(),
            columns,
            kind,
            is_kind_written: false,
            is_remaining_known: !has_selectors,
            placeholders,
        }
    }

    /// Up to the first member's first item.
    pub fn write_head(&mut self, out: &mut Vec<u8>) {
        out.push(b'{');
        self.kind.iter().for_each(|kind| append(out, ["\"kind\":", &quote(kind), ","]));
        self.is_kind_written = self.kind.is_some();
        append(out, ["\"apiVersion\":", &quote(self.read.type_meta().1)]);
        if self.read.form.is_table() {
            let columns = self.columns.clone().with_cluster();
            append(out, [",\"columnDefinitions\":", &json!(columns).to_string(), ",\"rows\":["]);
        } else {
            append(out, [",\"items\":["]);
        }
        append(out, [&self.placeholders]);
    }

    /// To be called when no more of the member's items will be read.
    pub fn record_progress(&mut self, pager: &Pager, remaining: Option<usize>) {
        self.record_member(pager.target.member.id, pager.kind(), pager.version(), remaining);
    }

    pub fn record_member(&mut self, id: CursorId, kind: Option<&str>, version: &str, remaining: Option<usize>) {
        self.kind = self.kind.take().or_else(|| kind.map(str::to_owned));
        if let Some(progress) = self.positions.get(&id).and_then(|at| self.token.members.get_mut(*at)) {
            progress.version = version.to_owned();
            progress.remaining = remaining;
        }
    }

    /// To be called when the caller's page ends before an item of the member, `taken` items after the token was last right.
    pub fn record_pause(&mut self, pager: &Pager, taken: usize) {
        let progress = self.positions.get(&pager.target.member.id).and_then(|at| self.token.members.get(*at));
        let remaining = progress.and_then(|progress| progress.remaining?.checked_sub(taken));
        self.record_progress(pager, remaining.filter(|remaining| *remaining > 0));
        self.token.position = pager.position();
    }

    /// `start` is where the next page begins. The token holds the whole list's remainder as its first member's.
    pub fn end_sorted_page(&mut self, start: String, remaining: usize) {
        self.token.position.token = start;
        self.is_remaining_known = true;
        for (index, member) in self.token.members.iter_mut().enumerate() {
            member.remaining = Some(if index == 0 { remaining } else { 0 });
        }
    }

    pub fn version(&self) -> String {
        let ContinueToken { name_mode, members, viewer, .. } = &self.token;
        match members.as_slice() {
            [only] if self.read.path.name.is_some() => only.version.clone(),
            _ if self.read.path.name.is_some() => String::new(),
            _ => {
                let members = members.iter().map(|member| (member.id, member.version.clone())).collect();
                let viewer = viewer.clone();
                let vector = VersionVector { name_mode: *name_mode, members, viewer, ..VersionVector::default() };
                vector.compact(&self.order, None).encode()
            }
        }
    }

    /// Returns the continue token, if the list goes on.
    pub fn write_tail(&self, out: &mut Vec<u8>) -> Option<String> {
        out.push(b']');
        if !self.is_kind_written {
            append(
                out,
                [",\"kind\":", &quote(&self.kind.clone().unwrap_or_else(|| format!("{}List", self.read.kind)))],
            );
        }

        let mut metadata = json!({"resourceVersion": self.version()});
        let remaining: Option<usize> = self.token.members.iter().map(|member| member.remaining).sum();
        let token = (remaining != Some(0)).then(|| self.token.encode(&self.order));
        if let Some(token) = &token {
            metadata["continue"] = token.as_str().into();
            remaining
                .filter(|_| self.is_remaining_known)
                .inspect(|remaining| metadata["remainingItemCount"] = (*remaining).into());
        }
        append(out, [",\"metadata\":", &metadata.to_string(), "}\n"]);
        token
    }
}
