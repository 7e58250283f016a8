//! Many members, read as one cluster.

mod authorizer;
pub mod cursor;
mod differences;
pub mod discovery;
mod error;
mod fan_out;
mod get;
mod helm;
mod list;
mod member_request;
pub mod mirror;
mod missing;
mod pager;
mod pager_queue;
mod query;
mod readiness;
mod request;
mod route;
pub mod splice;
mod strictness;
mod view;
mod watch;
mod write;

pub use self::authorizer::{FleetAuthorizer, RECHECK_INTERVAL};
pub use self::error::{FleetError, NoSuchObject, UnknownCluster};
pub use self::get::{get, locate};
pub use self::helm::{ReleaseClash, find_release_clash};
pub use self::list::list;
pub use self::missing::MissingMembers;
pub use self::readiness::probed_outcome;
pub use self::request::{FleetRequest, FleetResponse};
pub use self::view::{FleetContext, FleetView, find_fleet};
pub use self::watch::watch;
pub use self::write::{BodyEditor, FleetWrite, MemberBody};
