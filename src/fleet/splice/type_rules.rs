//! The table of references, compiled once into a rule for each type.

use std::sync::LazyLock;

use super::condition::Condition;
use super::rule::{Replacement, Rule};
use crate::workloads::references::{ANY_TYPE, Paths, Shape, TYPES, expand, row_of};

/// The rule that keeps this type's references in their cluster. It shares its parts with the compiled one.
pub fn for_type(group: &str, version: &str, resource: &str, qualify_namespace: bool) -> Rule {
    static PLAIN_NAMESPACES: LazyLock<Vec<Rule>> = LazyLock::new(|| compile_all(false));
    static QUALIFIED_NAMESPACES: LazyLock<Vec<Rule>> = LazyLock::new(|| compile_all(true));
    let row = row_of(group, version, resource);
    let rules = if qualify_namespace { &QUALIFIED_NAMESPACES } else { &PLAIN_NAMESPACES };
    rules[row.unwrap_or(TYPES.len())].clone()
}

/// One rule for each row of the table, and a last one for all other types.
fn compile_all(qualify_namespace: bool) -> Vec<Rule> {
    let compile = |paths: Paths| {
        let mut rule = Rule::NONE;
        for (path, shape) in expand(ANY_TYPE).into_iter().chain(expand(paths)) {
            add(rule.at(path), shape, qualify_namespace);
        }
        rule
    };
    TYPES.iter().map(|(_, _, paths)| *paths).chain([&[][..]]).map(compile).collect()
}

fn add(rule: &mut Rule, shape: Shape, qualify_namespace: bool) {
    let add_label = |rule: &mut Rule, labels: &'static str| {
        *rule.at(labels.split_whitespace()).at(["+kubefan.io/cluster"]) = Rule::Set(Replacement::Cluster);
    };
    match shape {
        Shape::Name(_) | Shape::NameOrWildcard(_) => *rule = Rule::Qualify,
        Shape::NamesAsKeys(_) => *rule = Rule::QualifyKeys,
        Shape::Namespace if qualify_namespace => *rule = Rule::Qualify,
        Shape::Reference(_) | Shape::Subject => {
            *rule.at(["name"]) = Rule::Qualify;
            add(rule.at(["namespace"]), Shape::Namespace, qualify_namespace);
        }
        Shape::Selector | Shape::NonEmptySelector => add_label(rule, "+matchLabels"),
        Shape::LabelMap => add_label(rule, ""),
        Shape::SelectorText => *rule = Rule::AddClusterTerm,
        Shape::PodLabels => add_label(rule, "+metadata +labels"),
        Shape::Namespace | Shape::Fields(_) => {}
    }
    let condition = match shape {
        Shape::NameOrWildcard(_) => Condition::IsNotWildcard,
        Shape::Reference(_) => Condition::KindIsNotShared,
        Shape::Subject => Condition::KindIsServiceAccount,
        Shape::NonEmptySelector => Condition::HasRequirements,
        Shape::LabelMap => Condition::HasEntries,
        _ => return,
    };
    *rule = Rule::When(condition, rule.clone().into());
}
