//! One member's part in a request: what it is asked for, and what is left for kubefan to do with its items.
//!
//! The member is asked for the least form that both the query and the caller need. An item that matches is then cut down
//! to the caller's form. With no query, the member gets the caller's request and nothing is left to do.

use std::cell::Cell;
use std::sync::Arc;

use jiff::Timestamp;

use super::matching::MatchingObjects;
use super::verdict::{IsWanted, Verdict, Wait};
use crate::api::field_selector::FieldTerm;
use crate::api::item_form::ItemForm;
use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::route::Target;
use crate::members::reader::{Selectors, WatchEvent, WatchStream};
use crate::members::{Member, MemberError};
use crate::memory::{Charge, SLICE_WORK, ThreadTurn};
use crate::query::json_path::Found;
use crate::query::{
    ColumnBinding, FieldQuery, Item, JsonItem, MAX_TERMS, MAX_WORK, QueryContext, QueryLimit, Subject, Term, Work,
};
use crate::workloads::group_kind::GroupKind;

/// A parsed selector against its text.
const PARSED_SELECTOR_FACTOR: usize = 40;
/// An item that takes more is evaluated again, on a thread of its own.
const LIGHT_WORK: usize = SLICE_WORK / 2;

pub struct MemberQuery {
    asked: Arc<MemberRequest>,
    /// As the member gets it.
    pub read: Arc<MemberRequest>,
    pub selectors: Arc<Selectors>,
    /// The plain terms that this member cannot apply.
    pub refused_terms: Vec<Term>,
    columns: Vec<Option<ColumnBinding>>,
    /// In a watch with a filter, once the member has been listed.
    matching: Option<Box<MatchingObjects>>,
    selectors_memory: Option<Charge>,
}

impl MemberQuery {
    pub fn new(asked: Arc<MemberRequest>, target: &Target) -> Self {
        let asked = match asked.needs_more_than_cells() {
            true => Arc::new(asked.with_item_form(asked.item_form().and(FieldQuery::IDENTITY))),
            false => asked,
        };

        let mut query = Self {
            read: asked.clone(),
            asked,
            selectors: target.selectors.clone(),
            refused_terms: Vec::new(),
            columns: Vec::new(),
            matching: None,
            selectors_memory: None,
        };
        query.choose_form();
        query
    }

    pub fn has_filter(&self) -> bool {
        !self.asked.query.filter.is_empty() || !self.refused_terms.is_empty()
    }

    /// Whether the member's items have another form than the caller's.
    pub fn converts(&self) -> bool {
        !Arc::ptr_eq(&self.read, &self.asked)
    }

    fn choose_form(&mut self) {
        let query = &self.asked.query;
        if !self.has_filter() && !query.is_aggregate() {
            return;
        }
        let of_caller = if query.is_count() { ItemForm::NOTHING } else { self.asked.item_form() };
        let identity = if query.is_watch { FieldQuery::IDENTITY } else { ItemForm::NOTHING };
        let of_terms = self.refused_terms.iter().map(|term| term.key.needs());
        let form = of_terms.chain([query.needs(), identity]).fold(of_caller, ItemForm::and);
        if form != self.read.item_form() {
            self.read = Arc::new(self.asked.with_item_form(form));
        }
    }

    /// If `error` says that the member cannot select by a field, takes over the terms on it. Otherwise returns `error`.
    pub fn take_over(&mut self, error: MemberError) -> Result<(), MemberError> {
        let unselectable = error.unselectable_fields();
        let is_refused = |term: &&FieldTerm| unselectable.contains(term.field.as_str());
        let refused = self.selectors.fields.0.iter().filter(is_refused);
        let terms: Result<Vec<_>, _> = refused.map(|term| Term::from_field_term(term, &self.asked.path)).collect();
        let terms = terms.unwrap_or_default();
        if terms.is_empty() {
            return Err(error);
        }

        if self.refused_terms.len() + terms.len() > MAX_TERMS {
            return Err(error.context(format_args!("kubefan applies {MAX_TERMS} terms in a member's place at most")));
        }
        let selectors = Arc::make_mut(&mut self.selectors);
        selectors.fields.0.retain(|term| !is_refused(&term));
        let length = selectors.fields.to_string().len() + selectors.labels.to_string().len();
        self.selectors_memory = Some(self.asked.memory.charge(length * PARSED_SELECTOR_FACTOR));
        self.refused_terms.extend(terms);
        self.choose_form();
        Ok(())
    }

    pub fn bind(&mut self, columns: &Columns) {
        self.columns = self.asked.query.bind(columns);
    }

    /// Whether the item matches the filter, and `is_wanted` accepts it too. `thread` is what `take_turn` returned.
    pub fn judge(
        &mut self,
        item: &dyn Item,
        cluster: &str,
        now: Timestamp,
        thread: Option<ThreadTurn>,
        is_wanted: &mut IsWanted<'_>,
    ) -> Verdict {
        let found = match thread {
            Some(thread) => thread.run(|| self.evaluate(item, cluster, now, &Work::new(MAX_WORK), is_wanted)),
            None if self.asked.memory.turns.is_slice_spent() => return Verdict::Waits(Wait::ForSlice),
            None => {
                let work = Work::new(LIGHT_WORK);
                let found = self.evaluate(item, cluster, now, &work, is_wanted);
                self.asked.memory.turns.spend(Work::STEP + work.spent() + item.as_sent().map_or(0, <[u8]>::len));
                if found == Err(QueryLimit::Work) {
                    return Verdict::Waits(Wait::ForThread);
                }
                found
            }
        };

        match found {
            Ok(true) => Verdict::Accepted,
            Ok(false) => Verdict::Rejected,
            Err(limit) => Verdict::refused(limit, item, cluster),
        }
    }

    pub async fn take_turn(&self, wait: Wait) -> Result<Option<ThreadTurn>, MemberError> {
        let memory = &self.asked.memory;
        match wait {
            Wait::ForSlice => {
                memory.turns.next_slice().await;
                Ok(None)
            }
            Wait::ForThread => {
                // Each request that waits holds an object, which may be large.
                memory.check_other_requests().map_err(QueryLimit::from)?;
                Ok(Some(memory.turns.thread().await))
            }
        }
    }

    fn evaluate(
        &mut self,
        item: &dyn Item,
        cluster: &str,
        now: Timestamp,
        work: &Work,
        is_wanted: &mut IsWanted<'_>,
    ) -> Found {
        let for_this_item: Cell<Option<Charge>> = Cell::new(None);
        let charge = |bytes| {
            let mut memory = for_this_item.take().unwrap_or_else(|| self.asked.memory.charge(0));
            memory.try_grow_to(bytes).map(|()| for_this_item.set(Some(memory)))
        };
        let group_kind = GroupKind { group: &self.asked.path.group, kind: &self.asked.kind };
        let context = QueryContext { group_kind, health: &self.asked.health, cluster, columns: &self.columns, now };
        let subject = Subject { item, context, work, charge: &charge };

        for term in self.asked.query.filter.iter().chain(&self.refused_terms) {
            if !subject.matches(term)? {
                return Ok(false);
            }
        }
        if let Some(matching) = &mut self.matching {
            matching.insert(item, work)?;
        }
        is_wanted(&subject)
    }

    /// Writes one of the member's items in the caller's form. `None` if it lacks a part of that.
    pub fn convert(&self, item: &[u8], out: &mut Vec<u8>) -> Option<()> {
        self.read.item_form().convert(item, self.asked.item_form(), self.asked.form.meta_version(), out)
    }

    /// To be called before the member is listed. In a watch, the items that match are then remembered.
    pub fn begin_list(&mut self) {
        if self.asked.query.is_watch && self.has_filter() {
            self.matching = Some(Box::new(MatchingObjects::new(&self.asked.memory)));
        }
    }

    /// Whether the member must be listed before its events can be filtered.
    pub fn needs_list(&self) -> bool {
        self.has_filter() && self.matching.is_none()
    }

    pub async fn watch(&mut self, member: &Member, version: &str) -> Result<WatchStream, MemberError> {
        loop {
            match member.reader.watch(&self.read, &self.selectors, version).await {
                Ok(events) => return Ok(events),
                Err(error) => self.take_over(error)?,
            }
        }
    }

    /// What a member's event means under the filter. At least one event comes back, since the version moves on.
    pub async fn filter_event(&mut self, event: WatchEvent, cluster: &str) -> Result<Vec<WatchEvent>, MemberError> {
        let WatchEvent { event_type, version, items, columns } = event;
        columns.iter().for_each(|columns| self.bind(columns));
        let mut columns = columns.filter(|_| self.asked.form.is_table());
        let mut event =
            |event_type, items| WatchEvent { event_type, version: version.clone(), items, columns: columns.take() };
        let mut events = Vec::new();

        for json in items {
            let item = JsonItem { json: &json, is_row: self.read.form.is_table() };
            let matched = self.matching.as_mut().is_some_and(|matching| matching.remove(&item));
            let matches = event_type != EventType::Deleted && self.matches(&item, cluster).await?;
            let event_type = match (matched, matches) {
                (false, false) => continue,
                (false, true) => EventType::Added,
                (true, true) => EventType::Modified,
                (true, false) => EventType::Deleted,
            };

            let mut converted = Vec::new();
            if !self.converts() {
                events.push(event(event_type, vec![json]));
            } else if self.convert(&json, &mut converted).is_some() {
                events.push(event(event_type, vec![converted]));
            }
        }

        if events.is_empty() {
            events.push(event(EventType::Bookmark, Vec::new()));
        }
        Ok(events)
    }

    async fn matches(&mut self, item: &JsonItem<'_>, cluster: &str) -> Result<bool, MemberError> {
        let mut thread = None;
        loop {
            match self.judge(item, cluster, Timestamp::now(), thread.take(), &mut |_| Ok(true)) {
                Verdict::Accepted => return Ok(true),
                Verdict::Rejected => return Ok(false),
                Verdict::Waits(wait) => {
                    let _waiting_event = self.asked.memory.charge(item.json.len());
                    thread = Box::pin(self.take_turn(wait)).await?;
                }
                Verdict::Refused(error) => return Err(*error),
            }
        }
    }
}
