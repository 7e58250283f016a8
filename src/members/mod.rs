//! The member clusters: where their records come from, how they are, and how they are read.

pub mod fleets;
mod impersonation;
mod link;
mod member;
mod probe;
mod reader;
mod record;
mod registry;
pub mod sources;
mod survey;

pub use self::impersonation::Caller;
pub use self::link::{Health, Link};
pub use self::member::{Member, MemberId, distinct_catalogs};
pub use self::reader::{MAX_OBJECT_BYTES, Reader};
pub use self::record::{Access, JOINED_SOURCE, Record};
pub use self::registry::{Registry, Snapshot};
