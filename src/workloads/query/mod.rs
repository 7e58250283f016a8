//! Evaluates a query on the items of a list, one at a time.

mod count;
mod item;
mod subject;
mod top;

pub use self::count::Counts;
pub use self::item::{Item, JsonItem};
pub use self::subject::{QueryContext, Subject};
pub use self::top::Top;
