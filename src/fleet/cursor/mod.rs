//! Resource versions and continue tokens. They hold all the state of a list or watch, so any replica can go on with it.
//! The one exception is the short version of an event on a wide fleet.
//!
//! Both are a letter, a format number, a dot and base64url. They come from the caller, so they grant nothing: they
//! only say where to resume on members for which the request is authorized.

mod continue_token;
mod encoding;
mod member_order;
#[cfg(test)]
mod tests;
mod version_vector;

pub use self::continue_token::{ContinueToken, MemberProgress, PagePosition};
pub use self::encoding::{CursorId, NameMode, is_bare};
pub use self::member_order::{MAX_MEMBERS, MAX_MEMBERS_BY_ID, MemberOrder};
pub use self::version_vector::{LogPosition, OtherMembers, VersionVector};
