//! The past of the cached types: every change in a database, and reads of any recorded moment.
//!
//! A stream is the record of one type of one member. Its `Recorder` copies the changes from the cache into versions, and
//! keeps spans: the times during which no change was missed. A moment within a span can be read, through `MemberReader`.
//! Any other is in a gap. Nothing that a live read needs ever waits for the database.

mod changes;
mod clock;
mod config;
mod content;
mod context;
mod differences;
mod discovery;
mod member;
mod page;
mod position;
mod reader;
mod recorder;
mod recording;
mod recording_cache;
mod resume;
mod retention;
mod selection;
mod service;
mod store;
mod stream_writer;
#[cfg(test)]
mod tests;
mod transition;

pub use self::changes::{ChangeCollector, ChangeQuery};
pub use self::config::{HistoryConfig, Limits, StoreLocation};
pub use self::recording_cache::build_cache;
pub use self::retention::MIN_RETENTION;
pub use self::service::History;
