//! A tree of edits, in the shape of the JSON to which it applies.

use std::sync::Arc;

use super::condition::Condition;

/// A set of one object's fields, with a bit for each. Its width limits how many a rule can name.
pub type FieldSet = u32;

/// What to do with one JSON value. A value of another type than its rule expects is left alone.
///
/// A clone shares its parts with the original, and copies only those that `at` passes through.
#[derive(Clone, Debug)]
pub enum Rule {
    Skip,
    Object(Arc<Vec<Field>>),
    Each(Arc<Rule>),
    When(Condition, Arc<Rule>),
    /// Appends `@CLUSTER` to a string that is not empty.
    Qualify,
    /// Does that to each key of a map.
    QualifyKeys,
    /// Appends a term for the cluster to the text of a selector that is not empty.
    AddClusterTerm,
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

#[derive(Clone, Debug)]
pub struct Field {
    pub key: &'static str,
    pub rule: Rule,
    /// Whether the field is made when it is absent or null.
    pub create: bool,
}

#[derive(Clone, Debug)]
pub enum Replacement {
    Cluster,
    RealName,
    MergedUid,
    ClusterCount,
    TerminatingCount,
    Json(String),
}

impl Rule {
    /// Leaves an object as it is.
    pub const NONE: Self = Self::Skip;

    /// The rule at the end of a path, which is added if need be. `[]` stands for each element, and `+` makes a key that
    /// is absent.
    pub(super) fn at(&mut self, path: impl IntoIterator<Item = &'static str>) -> &mut Self {
        path.into_iter().fold(self, Self::child)
    }

    fn child(&mut self, step: &'static str) -> &mut Self {
        if let Self::Skip = self {
            *self = if step == "[]" { Self::Each(Arc::new(Self::Skip)) } else { Self::Object(Arc::default()) };
        }
        match (self, step) {
            (Self::Each(inner), "[]") => Arc::make_mut(inner),
            (Self::Object(fields), _) => {
                let fields = Arc::make_mut(fields);
                let key = step.trim_start_matches('+');
                let index = fields.iter().position(|field| field.key == key).unwrap_or_else(|| {
                    fields.push(Field { key, rule: Self::Skip, create: false });
                    fields.len() - 1
                });
                assert!(index < FieldSet::BITS as usize, "a rule names too many fields beside {key}");
                fields[index].create |= step.starts_with('+');
                &mut fields[index].rule
            }
            // Paths are constants, so no input leads here.
            (rule, _) => unreachable!("a path goes on with {step} from {rule:?}"),
        }
    }
}
