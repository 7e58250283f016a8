//! kubectl's JSONPath, evaluated on JSON bytes.
//!
//! The JSONPath libraries either need a parsed tree, which takes ten times as long as a scan, or have no `[?(…)]`.
//!
//! A step selects each child at most once, a path has at most one `..`, and a filter has none. Still, the
//! values that `..` selects may lie inside each other, and each is read whole. So the work can be the object's size times
//! its depth, and `select` counts it against a limit.

mod cut;
mod omitted;
mod parse;
mod select;
mod step;
#[cfg(test)]
mod tests;

pub use self::cut::cut;
pub use self::omitted::{include_zero, zero_of};
pub use self::parse::{count_patterns, is_plain_name, parse};
pub use self::select::{Found, Visit, any_element, any_field, any_of, any_selected, select};
pub use self::step::Step;
