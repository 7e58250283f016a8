//! The member clusters: where their records come from, their health and discovery, and how they are read.

pub mod agent;
pub mod cache;
mod client;
mod discovery;
mod error;
mod health;
mod impersonation;
mod member;
pub mod memory;
mod named_fleet;
mod probe;
pub mod reader;
mod record;
mod registry;
mod response_body;
mod review;
pub mod sources;
mod warnings;

pub use self::error::{MemberError, MemberErrorKind};
#[cfg(test)]
pub use self::health::Health;
pub use self::health::HealthState;
pub use self::impersonation::name_on_member;
pub use self::member::{Member, MemberId, distinct_catalogs};
pub use self::named_fleet::{FleetDefinition, NamedFleet};
pub use self::record::{Access, Connection, JOINED_SOURCE, Record};
pub use self::registry::{Registry, Snapshot};
pub use self::response_body::{ResponseBody, check_success};
pub use self::warnings::MemberWarnings;
