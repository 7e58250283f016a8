//! Tables, and the union of several members' columns.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

/// In one member's Table.
const MAX_COLUMNS: usize = 10_000;
/// A watch keeps every column that it has seen, and a member can send new ones with each event.
const MAX_UNITED_COLUMNS: usize = 2 * MAX_COLUMNS;
const QUANTITY_FORMAT: &str = "quantity";

/// What each row of a Table carries besides its cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IncludeObject {
    None,
    Metadata,
    Object,
}

impl IncludeObject {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "None",
            Self::Metadata => "Metadata",
            Self::Object => "Object",
        }
    }
}

/// A Table's `columnDefinitions`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns(pub Vec<Arc<Column>>);

#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Column {
    name: Box<str>,
    r#type: Box<str>,
    format: Box<str>,
    description: Box<str>,
    priority: i32,
}

/// How one member's cells become a row under the united columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellMapping {
    /// For each united column, the member's cell that belongs under it.
    pub sources: Vec<Option<usize>>,
    pub name_cell: Option<usize>,
    /// What follows the member's name in the CLUSTER cell. It needs no escaping.
    pub cluster_remark: String,
}

impl Columns {
    /// For a Table that names no columns.
    pub fn name_only() -> Self {
        Self(vec![Arc::new(Column::new("Name", "string", 0, "The object's name."))])
    }

    /// Must be called on a member's columns, which are decoded only up to one past the limit.
    pub fn check_count(&self) -> Result<(), String> {
        if self.0.len() > MAX_COLUMNS { Err(format!("its Table has more than {MAX_COLUMNS} columns")) } else { Ok(()) }
    }

    /// Adds the columns that are new, each after the one that it follows in `other`. Returns whether any was.
    pub fn unite(&mut self, other: &Self) -> bool {
        if self.has_same_names(other) {
            return false;
        }
        let mut added = Vec::new();
        let mut next = 0;

        for (column, position) in other.0.iter().zip(other.positions_in(self)) {
            match position {
                Some(position) => next = next.max(position + 1),
                None => added.push((next, column.clone())),
            }
        }

        added.truncate(MAX_UNITED_COLUMNS.saturating_sub(self.0.len()));
        let has_changed = !added.is_empty();
        // The sort is stable, so a new column comes before the old one whose position it takes.
        added.extend(self.0.drain(..).enumerate());
        added.sort_by_key(|(position, _)| *position);
        self.0.extend(added.into_iter().map(|(_, column)| column));
        has_changed
    }

    pub fn mapping_from(&self, member: &Self) -> CellMapping {
        let by_format = member.0.iter().position(|column| &*column.format == "name");
        CellMapping {
            sources: self.positions_in(member),
            name_cell: by_format.or_else(|| member.names().position(|name| name == "Name")),
            cluster_remark: String::new(),
        }
    }

    pub fn has_same_names(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.names().eq(other.names())
    }

    pub fn with_cluster(mut self) -> Self {
        self.0.push(Arc::new(Column::new("Cluster", "string", 0, "The member cluster that holds the object.")));
        self
    }

    /// For the merged rows of Namespaces and CRDs. The column stays the last when members' columns are united with it.
    pub fn with_cluster_count(mut self) -> Self {
        self.0.push(Arc::new(Column::new("Clusters", "string", 0, "How many member clusters have this name.")));
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|column| &*column.name)
    }

    /// A name may occur twice. The second column of a name then matches the second of that name in `other`.
    fn positions_in(&self, other: &Self) -> Vec<Option<usize>> {
        if self.has_same_names(other) {
            return (0..self.0.len()).map(Some).collect();
        }
        let mut unmatched = HashMap::<&str, Vec<usize>>::with_capacity(other.0.len());
        for (position, column) in other.0.iter().enumerate().rev() {
            unmatched.entry(&column.name).or_default().push(position);
        }
        self.names().map(|name| unmatched.get_mut(name)?.pop()).collect()
    }
}

impl Serialize for Columns {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.0.iter().map(|column| &**column))
    }
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(ColumnsVisitor)
    }
}

struct ColumnsVisitor;

impl<'de> Visitor<'de> for ColumnsVisitor {
    type Value = Columns;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of column definitions")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Columns, A::Error> {
        let mut columns = Vec::new();
        while let Some(column) = list.next_element()? {
            columns.push(Arc::new(column));
            if columns.len() > MAX_COLUMNS {
                IgnoredAny.visit_seq(list)?;
                break;
            }
        }
        Ok(Columns(columns))
    }
}

impl Column {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    /// A custom resource's column of this type tells the time since a date.
    pub fn is_date(&self) -> bool {
        self.is_of_type("date")
    }

    pub fn is_of_type(&self, kind: &str) -> bool {
        &*self.r#type == kind
    }

    /// Its cells are texts such as `250m` or `2Gi`.
    pub fn of_quantities(name: &str, description: &str) -> Self {
        Self { format: QUANTITY_FORMAT.into(), ..Self::new(name, "string", 0, description) }
    }

    pub fn has_quantities(&self) -> bool {
        &*self.format == QUANTITY_FORMAT
    }

    /// kubectl prints it only with `-o wide`.
    pub fn is_wide(&self) -> bool {
        self.priority > 0
    }

    pub fn new(name: &str, kind: &str, priority: u8, description: &str) -> Self {
        let format = if name == "Name" { "name" } else { "" }.into();
        Self {
            name: name.into(),
            r#type: kind.into(),
            format,
            description: description.into(),
            priority: priority.into(),
        }
    }
}

pub fn column(name: &str, kind: &str, priority: u8, description: &str) -> Value {
    json!(Column::new(name, kind, priority, description))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(names: impl IntoIterator<Item = impl AsRef<str>>) -> Columns {
        let definitions: Value = names.into_iter().map(|name| json!({"name": name.as_ref()})).collect();
        serde_json::from_value(definitions).unwrap()
    }

    fn numbered(prefix: &str, count: usize) -> Columns {
        columns((0..count).map(|number| format!("{prefix}{number}")))
    }

    #[test]
    fn a_new_column_follows_its_predecessor_and_a_repeated_name_matches_in_order() {
        let mut united = columns(["Name", "A", "B", "Age"]);
        let other = columns(["X", "B", "Y", "A", "A", "Name"]);
        assert!(united.unite(&other));
        assert_eq!(united, columns(["X", "Name", "A", "B", "Y", "A", "Age"]));
        assert!(!united.unite(&other));
        let sources = vec![Some(0), Some(5), Some(3), Some(1), Some(2), Some(4), None];
        assert_eq!(united.mapping_from(&other), CellMapping { sources, name_cell: Some(5), ..CellMapping::default() });
    }

    #[test]
    fn columns_past_the_limits_are_not_held() {
        assert_eq!(numbered("a", MAX_COLUMNS).check_count(), Ok(()));
        let too_many = numbered("a", 2 * MAX_COLUMNS);
        assert_eq!(too_many.0.len(), MAX_COLUMNS + 1);
        assert_eq!(too_many.check_count().unwrap_err(), "its Table has more than 10000 columns");

        let mut united = Columns::default();
        assert_eq!(["a", "b", "c"].map(|prefix| united.unite(&numbered(prefix, MAX_COLUMNS))), [true, true, false]);
        assert_eq!(united.0.len(), MAX_UNITED_COLUMNS);
    }
}
