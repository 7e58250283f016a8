//! A query's part in reading members: what each member is asked for, and whether the keys exist there.

mod check;
mod member_query;
mod schemas;

pub use self::check::{QueriedMember, check_keys};
pub use self::member_query::MemberQuery;
pub use self::schemas::SchemaCache;
