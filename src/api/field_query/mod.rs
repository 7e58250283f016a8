//! Queries: the terms of a field selector that go beyond what kube-apiserver accepts. `docs/queries.md` is the reference.
//!
//! A plain term such as `spec.nodeName=a` stays a `FieldTerm` and is sent to the members, since only each member knows
//! which fields it can select by. One that a member refuses becomes a `Term` for that member.

mod check;
mod condition;
mod key;
mod limits;
pub mod magnitude;
mod named;
mod parse;
mod pattern;
mod query;
mod syntax;
#[cfg(test)]
mod tests;

pub use self::check::{SchemaCheck, check_columns, check_path, schema_checks};
pub use self::condition::Term;
pub use self::key::{Key, Source};
pub use self::limits::{MAX_GROUP_BYTES, MAX_GROUPS, MAX_WORK, QueryLimit, Work};
pub use self::named::{HEALTH_VALUES, Named};
pub use self::parse::{MAX_TERMS, ParsedSelector, parse};
pub use self::query::{ColumnBinding, FieldQuery, SortKey};
