//! Evaluates a query on the items of a list, one at a time.
//!
//! Every step counts as `Work`, and whatever is kept is charged before it is copied. An evaluation that runs out of work
//! has changed no result, so it can be repeated with a higher limit.

mod count;
mod item;
mod subject;
#[cfg(test)]
mod tests;
mod top;
mod tree_size;

pub use self::count::{Counts, Groups};
pub use self::item::{Item, JsonItem};
pub use self::subject::{QueryContext, Subject};
pub use self::top::Top;
