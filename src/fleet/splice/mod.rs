//! Rewrites an object without parsing it into a tree.
//!
//! A `Rule` is a small tree that names only the fields to change. Each type has one that is compiled once from the table
//! of references, and `RewriteOptions` add to it what depends on the request.
//!
//! `Rule::scan` walks the object's bytes and the rule together: it validates the JSON, skips whatever no rule names, and
//! notes each edit as a byte range. `ScannedObject::write` then copies the bytes between those ranges and writes the
//! edits in their place. The two steps are separate because an object may be incomplete, and nothing of it may be
//! written until it is known to be whole. Bytes that no rule names keep their exact spelling.

mod condition;
mod copies;
mod object;
mod options;
mod rule;
#[cfg(test)]
mod tests;
mod type_rules;
mod undo;

pub use self::copies::{CopyCount, CopyState, merged_uid};
pub use self::object::{ScannedObject, WriteContext, append};
pub use self::options::RewriteOptions;
pub use self::rule::Rule;
pub use self::undo::Undo;
