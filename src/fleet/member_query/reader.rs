//! One member's part in a request: what it is asked for, and what is left for kubefan to do with its items.
//!
//! The member is asked for the least form that both the query and the caller need. An item that matches is then cut down
//! to the caller's form. With no query, the member gets the caller's request and nothing is left to do.

use std::sync::Arc;

use jiff::Timestamp;

use super::evaluator::Evaluator;
use super::matching::MatchingObjects;
use super::verdict::{IsWanted, Verdict, Wait};
use crate::api::field_selector::FieldTerm;
use crate::api::item_form::ItemForm;
use crate::api::table::Columns;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::route::Target;
use crate::members::reader::Selectors;
use crate::members::{Member, MemberError};
use crate::memory::{Charge, ThreadTurn};
use crate::query::json_path::Found;
use crate::query::{FieldQuery, Item, JsonItem, MAX_TERMS, Projection, Subject, Term};

/// A parsed selector against its text.
const PARSED_SELECTOR_FACTOR: usize = 40;

pub struct MemberQuery {
    pub(super) evaluator: Evaluator,
    /// As the member gets it.
    pub read: Arc<MemberRequest>,
    pub selectors: Arc<Selectors>,
    /// The plain terms that this member cannot apply.
    pub refused_terms: Vec<Term>,
    /// In a watch with a filter, once the member has been listed.
    pub(super) matching: Option<Box<MatchingObjects>>,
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
            evaluator: Evaluator::new(asked),
            selectors: target.selectors.clone(),
            refused_terms: Vec::new(),
            matching: None,
            selectors_memory: None,
        };
        query.choose_form();
        query
    }

    pub fn has_filter(&self) -> bool {
        !self.evaluator.asked.query.filter.is_empty() || !self.refused_terms.is_empty()
    }

    pub fn selects(&self) -> bool {
        self.evaluator.asked.selects()
    }

    /// Whether the member's items have another form than the caller's.
    pub fn converts(&self) -> bool {
        !Arc::ptr_eq(&self.read, &self.evaluator.asked) || self.selects()
    }

    pub fn sorts_by_elapsed_time(&self) -> bool {
        self.evaluator.asked.query.sorts_by_elapsed_time(&self.evaluator.columns)
    }

    fn choose_form(&mut self) {
        let asked = &self.evaluator.asked;
        let query = &asked.query;
        if !self.has_filter() && !query.is_aggregate() && !self.selects() {
            return;
        }
        let of_caller = match () {
            () if query.is_count() => ItemForm::NOTHING,
            () if self.selects() => FieldQuery::IDENTITY,
            () => asked.item_form(),
        };
        let identity = if query.is_watch { FieldQuery::IDENTITY } else { ItemForm::NOTHING };
        let of_terms = self.refused_terms.iter().map(|term| term.key.needs());
        let form = of_terms.chain([query.needs(), identity]).fold(of_caller, ItemForm::and);
        if form != self.read.item_form() {
            self.read = Arc::new(asked.with_item_form(form));
        }
    }

    /// If `error` says that the member cannot select by a field, takes over the terms on it. Otherwise returns `error`.
    pub fn take_over(&mut self, error: MemberError) -> Result<(), MemberError> {
        let unselectable = error.unselectable_fields();
        let is_refused = |term: &&FieldTerm| unselectable.contains(term.field.as_str());
        let refused = self.selectors.fields.0.iter().filter(is_refused);
        let terms: Result<Vec<_>, _> =
            refused.map(|term| Term::from_field_term(term, &self.evaluator.asked.path)).collect();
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
        self.selectors_memory = Some(self.evaluator.asked.memory.charge(length * PARSED_SELECTOR_FACTOR));
        self.refused_terms.extend(terms);
        self.choose_form();
        Ok(())
    }

    pub fn bind(&mut self, columns: &Columns) {
        self.evaluator.columns = self.evaluator.asked.query.bind(columns);
    }

    /// Whether the item matches the filter, and `is_wanted` accepts it too. `thread` is what `take_turn` returned.
    pub fn judge(
        &mut self,
        item: &dyn Item,
        member: &Member,
        now: Timestamp,
        thread: Option<ThreadTurn>,
        is_wanted: &mut IsWanted<'_>,
    ) -> Verdict {
        let Self { evaluator, read, refused_terms, matching, .. } = self;
        let mut is_matching_and_wanted = |subject: &Subject<'_>| {
            Ok(meets_terms(subject, &read.query, refused_terms, matching)? && is_wanted(subject)?)
        };
        evaluator.attempt(item, member, now, thread, &mut is_matching_and_wanted)
    }

    pub async fn take_turn(&self, wait: Wait) -> Result<Option<ThreadTurn>, MemberError> {
        self.evaluator.take_turn(wait).await
    }

    /// Writes one of the member's items in the caller's form, for a query with no `select`. `None` if it lacks a part.
    pub fn convert(&self, item: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        self.read.item_form().convert(
            item,
            self.evaluator.asked.item_form(),
            self.evaluator.asked.form.meta_version(),
            &mut out,
        )?;
        Some(out)
    }

    /// The same for any query.
    pub async fn in_callers_form(&mut self, json: &[u8], member: &Member) -> Result<Vec<u8>, MemberError> {
        if !self.selects() {
            let converted = if self.converts() { self.convert(json) } else { Some(json.to_vec()) };
            return converted.ok_or_else(|| MemberError::bad_response("a row of its Table lacks the object"));
        }

        let asked = self.evaluator.asked.clone();
        let projection = Projection { keys: &asked.query.select };
        let mut selected = Vec::new();
        let mut select = |subject: &Subject<'_>| {
            selected = projection.write(subject, asked.item_form(), asked.form.meta_version())?;
            Ok(true)
        };
        self.evaluator.complete(&JsonItem { json, is_row: self.read.form.is_table() }, member, &mut select).await?;
        Ok(selected)
    }

    /// To be called before the member is listed. In a watch, the items that match are then remembered.
    pub fn begin_list(&mut self) {
        if self.evaluator.asked.query.is_watch && self.has_filter() {
            self.matching = Some(Box::new(MatchingObjects::new(&self.evaluator.asked.memory)));
        }
    }
}

/// Adds an item that does to `matching`.
pub(super) fn meets_terms(
    subject: &Subject<'_>,
    query: &FieldQuery,
    refused_terms: &[Term],
    matching: &mut Option<Box<MatchingObjects>>,
) -> Found {
    if !(subject.matches_all(&query.filter)? && subject.matches_all(refused_terms)?) {
        return Ok(false);
    }
    if let Some(matching) = matching {
        matching.insert(subject.item, subject.work)?;
    }
    Ok(true)
}
