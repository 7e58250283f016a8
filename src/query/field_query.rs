//! A parsed query.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::condition::{Condition, ELAPSED_COLUMNS, Term};
use super::key::{Key, Source, column_key};
use super::syntax::invalid;
use crate::api::discovery::catalog::Catalog;
use crate::api::error::RequestError;
use crate::api::field_selector::FieldTerm;
use crate::api::item_form::ItemForm;
use crate::api::table::{Columns, IncludeObject};

#[derive(Debug, Default)]
pub struct FieldQuery {
    /// The terms that kubefan applies to each object.
    pub filter: Vec<Term>,
    /// The terms on `CLUSTER` and `cluster.KEY`, which choose the members to ask.
    pub cluster_terms: Vec<Term>,
    /// What `name=web` asks of the members. Unlike `metadata.name=web` it is no request for one object by its name.
    pub member_fields: Vec<FieldTerm>,
    pub sort_by: Vec<SortKey>,
    pub count_by: Vec<Key>,
    pub sums: Vec<Key>,
    pub select: Vec<Key>,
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

/// What a query does with a key.
#[derive(Clone, Copy)]
pub enum KeyUse<'a> {
    Filter(&'a Term),
    SortOrCount,
    Sum,
    Select,
}

/// Where one member's rows have one of the query's columns.
#[derive(Clone, Copy, Debug)]
pub struct ColumnBinding {
    pub cell: usize,
    pub is_elapsed: bool,
}

impl FieldQuery {
    pub fn is_count(&self) -> bool {
        !self.count_by.is_empty() || !self.sums.is_empty()
    }

    /// Whether the answer is the whole list in some order, and so may have pages.
    pub fn is_sorted_list(&self) -> bool {
        !self.sort_by.is_empty() && self.top.is_none()
    }

    /// Whether the answer is known only when all members have been read.
    pub fn is_aggregate(&self) -> bool {
        self.is_count() || self.top.is_some() || self.is_sorted_list()
    }

    /// Those that are read from objects.
    pub fn keys(&self) -> impl Iterator<Item = (&Key, KeyUse<'_>)> {
        let filtered = self.filter.iter().map(|term| (&term.key, KeyUse::Filter(term)));
        let ordered = self.sort_by.iter().map(|sort| &sort.key).chain(&self.count_by);
        filtered
            .chain(ordered.map(|key| (key, KeyUse::SortOrCount)))
            .chain(self.sums.iter().map(|key| (key, KeyUse::Sum)))
            .chain(self.select.iter().map(|key| (key, KeyUse::Select)))
    }

    /// Of all its keys and their alternatives.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let keys = self.keys().map(|(key, _)| key).chain(self.cluster_terms.iter().map(|term| &term.key));
        keys.flat_map(Key::alternatives).map(|key| &key.source)
    }

    /// Finds the type of each `uses=TYPE/NAME`. `catalogs` is called only if there is one.
    pub fn resolve_types(&mut self, catalogs: impl Fn() -> Vec<Arc<Catalog>>) -> Result<(), RequestError> {
        for term in &mut self.filter {
            if let Condition::Uses(used) = &mut term.condition {
                used.resolve(&catalogs()).map_err(|problem| invalid(&term.text, problem))?;
            }
        }
        Ok(())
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

    /// Whether time alone changes the order, given where a member has the columns.
    pub fn sorts_by_elapsed_time(&self, columns: &[Option<ColumnBinding>]) -> bool {
        self.sort_by.iter().flat_map(|sort| sort.key.alternatives()).any(|key| is_elapsed(key, columns))
    }

    /// `labels` is `None` for a member that stands for others, any of which might be chosen.
    pub fn chooses_cluster(&self, cluster: &str, labels: Option<&BTreeMap<String, String>>) -> bool {
        self.cluster_terms.iter().all(|term| {
            let value = match (&term.key.source, labels) {
                (Source::ClusterLabel(label), Some(labels)) => labels.get(label).map(String::as_str),
                (Source::ClusterLabel(_), None) => return true,
                _ => Some(cluster),
            };
            value.map_or(term.accepts_absence(), |value| term.accepts(value, "")) != term.is_negated
        })
    }

    pub fn memory_usage(&self) -> usize {
        let of_term = |term: &Term| if let Condition::Matches(it) = &term.condition { it.memory_usage() } else { 0 };
        let of_keys: usize = self.keys().map(|(key, _)| key.memory_usage()).sum();
        of_keys + self.filter.iter().chain(&self.cluster_terms).map(of_term).sum::<usize>()
    }
}

/// Whether the key is a column that tells elapsed time.
pub(super) fn is_elapsed(key: &Key, columns: &[Option<ColumnBinding>]) -> bool {
    let Source::Column(index) = key.source else { return false };
    columns.get(index).copied().flatten().is_some_and(|binding| binding.is_elapsed)
}
