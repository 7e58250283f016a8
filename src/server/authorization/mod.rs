//! What the caller may do.

mod action;
mod authorizer;
mod grants;
mod hub_rights;
mod viewer;

pub(super) use self::action::Action;
pub use self::authorizer::{AuthorizedUser, Authorizer};
pub use self::grants::HubGrants;
pub(super) use self::hub_rights::REVIEWS_AT_ONCE;
