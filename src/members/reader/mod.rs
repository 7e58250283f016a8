//! The one interface through which a member's objects are read, and its implementation over HTTP.

pub mod cost;
mod freshness;
mod interface;
mod list_decoder;
mod live;
mod other_users;
mod streamed_page;
mod watch_decoder;

pub use self::freshness::{AnswerSource, AnswerSources, Freshness, LAST_KNOWN_PREFIX, PAST_PREFIX};
pub use self::interface::{
    ItemFilter, ItemVisitor, ListHeader, ListMeta, ListPage, ListRequest, ListStart, MAX_OBJECT_BYTES, MemberReader,
    PendingObject, ReadRequest, STALL_FACTOR, Selectors, WatchError, WatchEvent, WatchStream, next_item,
};
pub(super) use self::other_users::{AnyUserReader, OtherUsers};
#[cfg(test)]
pub use self::streamed_page::StreamedPage;
