//! kubectl's JSONPath, evaluated on JSON bytes.
//!
//! The JSONPath libraries either need a parsed tree, which takes ten times as long as a scan, or have no `[?(…)]`.
//!
//! A step selects each child at most once, a path has at most one `..`, and a filter holds no other. So the work is
//! linear in the object's size.

mod parse;
mod select;
mod step;
#[cfg(test)]
mod tests;

pub use self::parse::{is_plain_name, parse};
pub use self::select::any_selected;
pub use self::step::Step;
