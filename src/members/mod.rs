//! The member clusters: their records, their health and discovery, and how they are read.

pub mod agent;
pub mod cache;
pub mod client;
mod discovery;
mod error;
pub mod health;
mod id;
mod impersonation;
mod member;
mod named_fleet;
mod probe;
pub mod reader;
mod record;
mod registry;
mod response_body;
mod review;
mod warnings;

pub use self::error::{MemberError, MemberErrorKind};
#[cfg(test)]
pub use self::health::Health;
pub use self::health::HealthState;
pub use self::id::MemberId;
pub use self::impersonation::name_on_member;
pub use self::member::{Member, distinct_catalogs};
pub use self::named_fleet::{FleetDefinition, NamedFleet};
pub use self::record::{Access, AgentRecord, Connection, JOINED_SOURCE, LABELS_UNKNOWN_LABEL, Record, UNLISTED_SOURCE};
pub use self::registry::{Registry, Snapshot};
pub use self::response_body::{ResponseBody, check_success};
pub use self::warnings::MemberWarnings;
