//! A parsed query.

use super::condition::{Condition, ELAPSED_COLUMNS, Term};
use super::key::{Key, column_key};
use crate::api::field_selector::FieldTerm;
use crate::api::item_form::ItemForm;
use crate::api::table::{Columns, IncludeObject};

#[derive(Debug, Default)]
pub struct FieldQuery {
    /// The terms that kubefan applies to each object.
    pub filter: Vec<Term>,
    /// The terms on `CLUSTER`, which choose the members to ask.
    pub cluster_terms: Vec<Term>,
    /// What `name=web` asks of the members. Unlike `metadata.name=web` it is no request for one object by its name.
    pub member_fields: Vec<FieldTerm>,
    pub sort_by: Vec<SortKey>,
    pub count_by: Vec<Key>,
    pub top: Option<usize>,
    /// The printed columns that its keys name.
    pub columns: Vec<String>,
    pub is_watch: bool,
}

#[derive(Debug)]
pub struct SortKey {
    pub key: Key,
    pub is_descending: bool,
}

/// Where one member's rows have one of the query's columns.
#[derive(Clone, Copy, Debug)]
pub struct ColumnBinding {
    pub cell: usize,
    pub is_elapsed: bool,
}

impl FieldQuery {
    pub fn is_count(&self) -> bool {
        !self.count_by.is_empty()
    }

    /// Whether the answer is known only when all members have been read.
    pub fn is_aggregate(&self) -> bool {
        self.is_count() || self.top.is_some()
    }

    /// Each with the term that tests it, if it is in one.
    pub fn keys(&self) -> impl Iterator<Item = (&Key, Option<&Term>)> {
        let others = self.sort_by.iter().map(|sort| &sort.key).chain(&self.count_by);
        self.filter.iter().map(|term| (&term.key, Some(term))).chain(others.map(|key| (key, None)))
    }

    /// The least that an item must hold to answer it.
    pub fn needs(&self) -> ItemForm {
        self.keys().map(|(key, _)| key.needs()).fold(ItemForm::NOTHING, ItemForm::and)
    }

    /// What it takes to tell one object from another.
    pub const IDENTITY: ItemForm = ItemForm { has_cells: false, object: IncludeObject::Metadata };

    /// In the order of `self.columns`.
    pub fn bind(&self, of_member: &Columns) -> Vec<Option<ColumnBinding>> {
        if self.columns.is_empty() {
            return Vec::new();
        }
        let names: Vec<String> = of_member.names().map(column_key).collect();
        let bind = |wanted: String| {
            let cell = names.iter().position(|name| *name == wanted)?;
            Some(ColumnBinding { cell, is_elapsed: of_member.0[cell].is_date() || ELAPSED_COLUMNS.contains(&&*wanted) })
        };
        self.columns.iter().map(|column| bind(column_key(column))).collect()
    }

    pub fn chooses_cluster(&self, cluster: &str) -> bool {
        self.cluster_terms.iter().all(|term| term.accepts(cluster, "") != term.is_negated)
    }

    pub fn memory_usage(&self) -> usize {
        let of_term = |term: &Term| if let Condition::Matches(it) = &term.condition { it.memory_usage() } else { 0 };
        let of_keys: usize = self.keys().map(|(key, _)| key.memory_usage()).sum();
        of_keys + self.filter.iter().chain(&self.cluster_terms).map(of_term).sum::<usize>()
    }
}
