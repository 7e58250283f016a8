//! The database, which is SQLite or PostgreSQL. Both have the same schema and get the same statements.

mod append;
mod columns;
mod compression;
mod connect;
mod database;
mod discovery;
mod epochs;
mod error;
mod limits;
mod rows;
mod streams;
mod trim;
mod versions;

pub use self::append::{Append, NewVersion, SpanUpdate};
pub use self::compression::{Compressed, Decompressor};
pub use self::database::Database;
pub use self::error::StoreError;
pub use self::streams::{Span, Stream, TypeDescription};
pub use self::versions::{Action, ChangeFilter, KeyRange, StoredChange};
