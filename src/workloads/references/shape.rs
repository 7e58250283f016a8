//! The form of the table of references.
//!
//! A path is keys divided by spaces. `[]` stands for each element, and `a|b` for either key.

use crate::workloads::group_kind::GroupKind;

/// The kind of the named object, unless the fields beside its `name` state another. `None` if only they can tell.
pub type DefaultKind = Option<GroupKind<'static>>;

/// What is at the end of a path.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// The name of an object that is never a Namespace or a CRD.
    Name(DefaultKind),
    /// A name, or `*` for all.
    NameOrWildcard(DefaultKind),
    /// A map whose keys are names.
    NamesAsKeys(DefaultKind),
    /// The namespace of a named object. It is written as the request wrote its own, so that the two can be compared.
    Namespace,
    /// A `name` and a `namespace`, whose `kind` may be any.
    Reference(DefaultKind),
    /// An RBAC subject, which is an object only if it is a ServiceAccount.
    Subject,
    /// A LabelSelector of pods, in which `{}` selects all.
    Selector,
    /// A LabelSelector of pods, in which `{}` may select none.
    NonEmptySelector,
    /// The labels that pods must have. `{}` selects none.
    LabelMap,
    /// A selector of pods in the syntax of a query.
    SelectorText,
    /// A pod template, whose labels must go on matching the selector beside it.
    PodLabels,
    Fields(Paths),
}

pub type Paths = &'static [(&'static str, Shape)];

/// Each whole path as its steps, with no `|` and no `Fields` left.
pub fn expand(paths: Paths) -> Vec<(Vec<&'static str>, Shape)> {
    let mut expanded = Vec::new();
    for &(path, shape) in paths {
        let mut tails = if let Shape::Fields(inner) = shape { expand(inner) } else { vec![(Vec::new(), shape)] };
        for step in path.split_whitespace().rev() {
            let after = |key| tails.iter().map(move |(tail, shape)| ([&[key], &tail[..]].concat(), *shape));
            tails = step.split('|').flat_map(after).collect();
        }
        expanded.extend(tails);
    }
    expanded
}
