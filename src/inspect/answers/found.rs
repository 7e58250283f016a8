//! The first of the objects that were found.

use serde::Serialize;

use super::coverage::Coverage;
use crate::inspect::search::FoundObject;

/// The page says how many more there are.
const MAX_OBJECTS: usize = 300;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FoundObjects {
    objects: Vec<FoundObject>,
    total: usize,
    /// The types that were read.
    types: Vec<String>,
    coverage: Coverage,
}

impl FoundObjects {
    pub fn new(objects: &[&FoundObject], types: Vec<String>, coverage: Coverage) -> Self {
        let marked = |object: &&FoundObject| FoundObject {
            last_seen: coverage.last_known.get(&object.cluster).copied(),
            ..FoundObject::clone(object)
        };
        Self { objects: objects.iter().take(MAX_OBJECTS).map(marked).collect(), total: objects.len(), types, coverage }
    }
}
