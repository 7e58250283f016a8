//! The steps of a path, and the tests of its filters.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::query::magnitude::Magnitude;
use crate::query::pattern::Pattern;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `.a`, `['a']`, `['a','b']`
    Fields(Vec<String>),
    /// `..a`: those fields at any depth.
    Descendants(Vec<String>),
    /// `[*]`, `.*`
    Wildcard,
    /// `[0]`, `[-1]`, `[0,2]`
    Indexes(Vec<i64>),
    /// `[1:]`, `[0:6:2]`
    Slice { start: i64, end: i64, stride: i64 },
    /// `[?(@.a)]`, `[?(@.a=="b" && !@.c)]`
    Filter(Test),
    /// The value at `fields`, or `zero` if an object has none there. It is always the last step.
    OrZero { fields: Vec<Step>, zero: &'static str },
}

/// What an element must meet.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Some value at the path meets the comparison. With none, there is a value.
    Value {
        path: Vec<Step>,
        comparison: Option<Comparison>,
    },
    /// `!=` and `!~` too, which is why an absent field meets them.
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    /// `accepted` says how the value may compare with the literal.
    Text {
        accepted: &'static [Ordering],
        literal: String,
    },
    Magnitude {
        accepted: &'static [Ordering],
        bound: Magnitude,
    },
    Matches(Arc<Pattern>),
}

impl Step {
    /// If it names exactly one.
    pub fn field_name(&self) -> Option<&str> {
        if let Self::Fields(names) = self
            && let [name] = names.as_slice()
        {
            return Some(name);
        }
        None
    }

    /// Of its regular expressions.
    pub fn memory_usage(&self) -> usize {
        let Self::Filter(test) = self else { return 0 };
        test.memory_usage()
    }
}

impl Test {
    /// Every path that it reads, from the element on.
    pub fn paths(&self) -> Vec<&[Step]> {
        match self {
            Self::Value { path, .. } => vec![path],
            Self::Not(test) => test.paths(),
            Self::All(tests) | Self::Any(tests) => tests.iter().flat_map(Self::paths).collect(),
        }
    }

    fn memory_usage(&self) -> usize {
        match self {
            Self::Value { path, comparison } => {
                let own = if let Some(Comparison::Matches(pattern)) = comparison { pattern.memory_usage() } else { 0 };
                own + path.iter().map(Step::memory_usage).sum::<usize>()
            }
            Self::Not(test) => test.memory_usage(),
            Self::All(tests) | Self::Any(tests) => tests.iter().map(Self::memory_usage).sum(),
        }
    }
}

impl Comparison {
    pub fn accepts(&self, value: &str) -> bool {
        match self {
            Self::Text { accepted, literal } => accepted.contains(&value.cmp(literal)),
            Self::Magnitude { accepted, bound } => bound.order_of(value).is_some_and(|order| accepted.contains(&order)),
            Self::Matches(pattern) => pattern.is_match(value),
        }
    }
}
