//! A tree of edits, in the shape of the JSON to which it applies.

/// What to do with one JSON value. A value of another type than its rule expects is left alone.
#[derive(Debug)]
pub enum Rule {
    Object(Vec<Field>),
    Each(Box<Rule>),
    /// Appends `@CLUSTER` to a string that is not empty.
    Qualify,
    /// The object's own name.
    Name {
        qualify: bool,
    },
    /// The object's own version, which is replaced by the one in the `WriteContext`.
    Version,
    Set(Replacement),
    /// A Table row's cells, which are put under the united columns.
    Cells {
        qualify: bool,
    },
}

#[derive(Debug)]
pub struct Field {
    pub key: &'static str,
    pub rule: Rule,
    /// Whether the field is made when it is absent or null.
    pub create: bool,
}

#[derive(Debug)]
pub enum Replacement {
    Cluster,
    RealName,
    Json(String),
}

impl Rule {
    /// Leaves an object as it is.
    pub const NONE: Self = Self::Object(Vec::new());
}
