//! Opens the database, and brings its schema up to date.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor, SqlSafeStr};

use super::error::StoreError;
use crate::history::config::StoreLocation;

const FORMATS: [&str; 1] = [include_str!("1_format.sql")];
const FORMAT_TABLE: &str = "kubefan_formats";
/// For a new connection. The pool is large enough that nobody waits for another's.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);

/// A loss of power may undo the last transactions, which then are a gap. It cannot damage the file.
const SQLITE_SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216; \
                               PRAGMA wal_autocheckpoint = 2000; PRAGMA temp_store = MEMORY";
/// Every statement is written for an index. The tables grow faster than their statistics, which would mislead the planner.
/// A replica that vanishes must not keep its locks.
const POSTGRES_SETTINGS: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; \
                                 SET enable_mergejoin = off; SET enable_hashagg = off; SET jit = off; \
                                 SET max_parallel_workers_per_gather = 0; SET idle_in_transaction_session_timeout = '60s'";

pub async fn connect(location: &StoreLocation, connections: u32) -> Result<AnyPool, StoreError> {
    sqlx::any::install_default_drivers();
    let (url, settings) = match location {
        StoreLocation::File(path) => (create_file(path)?, SQLITE_SETTINGS),
        StoreLocation::Postgres(url) => (url.clone(), POSTGRES_SETTINGS),
    };
    let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();

    // A pool would hide why it cannot connect.
    let mut connection = options.connect().await?;
    let is_file = matches!(location, StoreLocation::File(_));
    if is_file {
        check_is_own(&mut connection).await?;
        // Less of a larger page stays empty. It has no effect on a file that has tables.
        connection.execute("PRAGMA page_size = 8192").await?;
    }
    migrator().run_direct(None, &mut connection, false).await?;
    if is_file {
        // Readers and the writer then never wait for each other.
        connection.execute("PRAGMA journal_mode = WAL").await?;
    }
    connection.close().await?;

    let pool = AnyPoolOptions::new().max_connections(connections).acquire_timeout(ACQUIRE_TIMEOUT);
    let pool =
        pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(settings).await.map(drop) }));
    Ok(pool.connect_lazy_with(options))
}

/// Returns its URL. SQLite gives its other files the mode of this one.
fn create_file(path: &Path) -> Result<String, StoreError> {
    let create = || {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        // Closing a file that exists would release the locks that SQLite holds on it.
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
    };
    match create() {
        Err(error) if !path.is_file() => Err(StoreError::Failed(format!("cannot create {}: {error}", path.display()))),
        _ => Ok(format!("sqlite:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))),
    }
}

async fn check_is_own(connection: &mut AnyConnection) -> Result<(), StoreError> {
    let tables: Vec<String> = sqlx::query_scalar("SELECT name FROM sqlite_master").fetch_all(connection).await?;
    if tables.is_empty() || tables.iter().any(|name| name == FORMAT_TABLE) { Ok(()) } else { Err(StoreError::Foreign) }
}

fn migrator() -> Migrator {
    let migration = |(format, sql): (i64, &'static str)| {
        Migration::new(format, format!("format {format}").into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    let mut migrator = Migrator::with_migrations((1..).zip(FORMATS).map(migration).collect());
    migrator.dangerous_set_table_name(FORMAT_TABLE);
    migrator
}
