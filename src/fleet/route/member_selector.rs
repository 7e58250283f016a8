//! The label terms that choose members. They are merged by key, so a member is checked in the time of its own labels,
//! however many terms there are.

use std::collections::{HashMap, HashSet};

use crate::api::label_selector::{Operator, Requirement};
use crate::api::names::MEMBER_LABEL_PREFIX;
use crate::members::Record;

#[derive(Default)]
pub struct MemberSelector<'a> {
    name: Constraint<'a>,
    labels: HashMap<&'a str, Constraint<'a>>,
    /// The labels that a member must have.
    required: HashSet<&'a str>,
}

/// What all the terms on one key ask of its value, if it has one.
#[derive(Default)]
struct Constraint<'a> {
    allowed: Option<HashSet<&'a str>>,
    denied: HashSet<&'a str>,
    above: Option<i64>,
    below: Option<i64>,
}

impl<'a> MemberSelector<'a> {
    /// A key without the prefix of members' labels stands for the member's name.
    pub fn add(&mut self, Requirement { key, operator }: &'a Requirement) {
        let Some(label) = key.strip_prefix(MEMBER_LABEL_PREFIX) else { return self.name.add(operator) };
        self.labels.entry(label).or_default().add(operator);
        if !operator.matches(None) {
            self.required.insert(label);
        }
    }

    /// Whether it lists the members that it wants, with `=` or `in`.
    pub fn lists_names(&self) -> bool {
        self.name.allowed.is_some()
    }

    pub fn matches(&self, record: &Record) -> bool {
        let Record { name, labels, .. } = record;
        if record.stands_for_unlisted() {
            return self.name.allows(name);
        }
        self.name.allows(name)
            && self.required.iter().all(|label| labels.contains_key(*label))
            && labels.iter().all(|(label, value)| self.labels.get(label.as_str()).is_none_or(|it| it.allows(value)))
    }
}

impl<'a> Constraint<'a> {
    fn add(&mut self, operator: &'a Operator) {
        match operator {
            Operator::Exists => {}
            Operator::DoesNotExist => self.allow_only(&[]),
            Operator::Equals(value) => self.allow_only(std::slice::from_ref(value)),
            Operator::In(values) => self.allow_only(values),
            Operator::NotEquals(value) => _ = self.denied.insert(value),
            Operator::NotIn(values) => self.denied.extend(values.iter().map(String::as_str)),
            Operator::GreaterThan(bound) => self.above = self.above.max(Some(*bound)),
            Operator::LessThan(bound) => self.below = Some(self.below.unwrap_or(*bound).min(*bound)),
        }
    }

    fn allow_only(&mut self, values: &'a [String]) {
        let is_allowed = |value: &&str| self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value));
        self.allowed = Some(values.iter().map(String::as_str).filter(is_allowed).collect());
    }

    fn allows(&self, value: &str) -> bool {
        let bounds = [self.above.map(Operator::GreaterThan), self.below.map(Operator::LessThan)];
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value))
            && !self.denied.contains(value)
            && bounds.iter().flatten().all(|bound| bound.matches(Some(value)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::api::label_selector::LabelSelector;
    use crate::api::names::CLUSTER_LABEL;
    use crate::members::Access;

    const KEY: &str = "(kubefan\\.io/cluster|cluster\\.kubefan\\.io/[ab])";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn merged_terms_choose_what_the_terms_choose_one_by_one(
            terms in prop::collection::vec(
                prop::string::string_regex(&format!(r"!?{KEY}|{KEY}((!?=|<|>)[123]| (not)?in \([12x],[23]\))")).unwrap(),
                1..4,
            ),
            name in "[12x]",
            labels in prop::collection::btree_map("[ab]", "[123x]", 0..3),
        ) {
            let selector = LabelSelector::parse(&terms.join(",")).unwrap();
            let mut merged = MemberSelector::default();
            selector.0.iter().for_each(|term| merged.add(term));
            let prefixed = labels.iter().map(|(key, value)| (format!("{MEMBER_LABEL_PREFIX}{key}"), value.clone()));
            let wanted = selector.matches(&prefixed.chain([(CLUSTER_LABEL.to_owned(), name.clone())]).collect());
            let origin = String::new();
            let connection = Err(String::new());
            let record =
                Record { name, source: "", origin, labels, created: None, access: Access::Owner, connection, alias_of: None };
            prop_assert_eq!(merged.matches(&record), wanted);
        }
    }
}
