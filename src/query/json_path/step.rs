//! The steps of a path.

use std::cmp::Ordering;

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
    /// `[?(@.a)]`, `[?(@.a=="b")]`
    Filter { path: Vec<Step>, comparison: Option<Comparison> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// How the value may compare with the literal.
    pub accepted: &'static [Ordering],
    pub literal: String,
    /// Set if the literal is a number with no quotes.
    pub number: Option<f64>,
}
