//! A query's part in reading members: what each member is asked for, and whether the keys exist there.

mod check;
mod evaluator;
mod events;
mod expiring;
mod matching;
mod reader;
mod schemas;
mod verdict;

pub use self::check::{QueriedMember, check_keys};
pub use self::reader::MemberQuery;
pub use self::schemas::SchemaCache;
pub use self::verdict::{IsWanted, Verdict};
