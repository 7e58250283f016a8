//! Why the history store cannot be used.

use std::time::Duration;

use sqlx::migrate::MigrateError;

use crate::api::text::one_line;
use crate::members::MemberError;

/// The primary result codes of SQLite for a corrupt file, and for one that is no database.
const SQLITE_DAMAGED: [u32; 2] = [11, 26];
const POSTGRES_DAMAGED: [&str; 2] = ["XX001", "XX002"];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("the history store has format {0}, which a later kubefan wrote. It is left untouched: upgrade kubefan")]
    NewerFormat(i64),
    #[error("the history store is the database of another program. It is left untouched: name another")]
    Foreign,
    #[error("the history store is damaged: {0}. It is left untouched: restore a backup or move it away, and restart")]
    Damaged(String),
    #[error("the history store did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the history store cannot be reached")]
    Unreachable,
    #[error("the history store has failed: {0}")]
    Failed(String),
    #[error("a recorded version is damaged")]
    DamagedVersion,
    #[error("a cached object cannot be read")]
    UnreadableObject,
    #[error("kubefan's clock is behind the record, which reaches {0}. Recording goes on from then")]
    ClockBehind(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let Some(of_database) = error.as_database_error() else {
            return match error {
                sqlx::Error::PoolTimedOut => Self::Unreachable,
                other => Self::Failed(one_line(&other.to_string())),
            };
        };
        let code = of_database.code().unwrap_or_default();
        // PostgreSQL's codes have five characters, and SQLite's fewer.
        let is_of_sqlite = |code: u32| SQLITE_DAMAGED.contains(&(code & 0xff));
        let is_damaged = POSTGRES_DAMAGED.contains(&&*code) || code.len() < 5 && code.parse().is_ok_and(is_of_sqlite);
        let message = one_line(of_database.message());
        if is_damaged { Self::Damaged(message) } else { Self::Failed(message) }
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(format) => Self::NewerFormat(format),
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<tokio::task::JoinError> for StoreError {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Failed("the server is stopping".to_owned())
    }
}

impl From<StoreError> for MemberError {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error.to_string())
    }
}
