//! Tables, and the union of several members' columns.

use serde_json::{Value, json};

/// What each row of a Table carries besides its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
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
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct Columns(pub Vec<Value>);

/// How one member's cells become a row under the united columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellMapping {
    /// For each united column, the member's cell that belongs under it.
    pub sources: Vec<Option<usize>>,
    pub name_cell: Option<usize>,
}

impl Columns {
    /// Adds the columns that are new, each after the one that it follows in `other`. Returns whether any was.
    pub fn unite(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        let mut next = 0;
        for (index, column) in other.0.iter().enumerate() {
            let position = self.position(other.identity(index)).unwrap_or_else(|| {
                self.0.insert(next, column.clone());
                next
            });
            next = next.max(position + 1);
        }
        self.0.len() != before
    }

    pub fn mapping_from(&self, member: &Self) -> CellMapping {
        let by_format = member.0.iter().position(|column| column["format"] == "name");
        CellMapping {
            sources: (0..self.0.len()).map(|index| member.position(self.identity(index))).collect(),
            name_cell: by_format.or_else(|| member.position(("Name", 0))),
        }
    }

    pub fn has_same_names(&self, other: &Self) -> bool {
        self.0.iter().map(name).eq(other.0.iter().map(name))
    }

    pub fn with_cluster(mut self) -> Self {
        self.0.push(column("Cluster", "string", 0, "The member cluster that holds the object."));
        self
    }

    /// A name may occur twice, so a column is known by its name and by how many columns of that name precede it.
    fn identity(&self, index: usize) -> (&str, usize) {
        let own = name(&self.0[index]);
        (own, self.0[..index].iter().filter(|column| name(column) == own).count())
    }

    fn position(&self, (wanted, occurrence): (&str, usize)) -> Option<usize> {
        self.0.iter().enumerate().filter(|(_, column)| name(column) == wanted).nth(occurrence).map(|(index, _)| index)
    }
}

pub fn column(name: &str, kind: &str, priority: u8, description: &str) -> Value {
    let format = if name == "Name" { "name" } else { "" };
    json!({"name": name, "type": kind, "format": format, "description": description, "priority": priority})
}

fn name(column: &Value) -> &str {
    column["name"].as_str().unwrap_or_default()
}
