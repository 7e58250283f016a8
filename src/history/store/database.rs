//! The connections to the database, and the limits of time and concurrency on them.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;
use std::time::Duration;

use sqlx::AnyPool;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;

use super::connect::connect;
use super::error::StoreError;
use crate::history::config::StoreLocation;

const TIMEOUT: Duration = Duration::from_secs(30);
const READERS: usize = 4;
/// SQLite has one at a time.
const POSTGRES_WRITERS: usize = 4;

pub struct Database {
    location: StoreLocation,
    /// `None` until the first attempt to open it has ended.
    pool: watch::Sender<Option<Result<AnyPool, StoreError>>>,
    /// Once this is set, nothing is written.
    damage: OnceLock<StoreError>,
    /// The lock of `is_shared`.
    first_user: OnceLock<File>,
    readers: Semaphore,
    writers: Semaphore,
}

/// The right to write. It also bounds how many batches are in memory.
pub struct Writer<'a> {
    database: &'a Database,
    _permit: Option<SemaphorePermit<'a>>,
}

impl Database {
    pub fn new(location: StoreLocation) -> Self {
        let writers = if matches!(location, StoreLocation::File(_)) { 1 } else { POSTGRES_WRITERS };
        Self {
            location,
            pool: watch::Sender::new(None),
            damage: OnceLock::new(),
            first_user: OnceLock::new(),
            readers: Semaphore::new(READERS),
            writers: Semaphore::new(writers),
        }
    }

    /// Whether another process may be writing. With a file, the first process holds a lock that says so.
    pub fn is_shared(&self) -> bool {
        let StoreLocation::File(path) = &self.location else { return true };
        if self.first_user.get().is_none()
            && let Ok(lock) =
                OpenOptions::new().append(true).create(true).mode(0o600).open(path.with_added_extension("lock"))
            && lock.try_lock().is_ok()
        {
            self.first_user.get_or_init(|| lock);
        }
        self.first_user.get().is_none()
    }

    /// Does nothing once it has succeeded.
    pub async fn open(&self) -> Result<(), StoreError> {
        if !matches!(*self.pool.borrow(), Some(Ok(_))) {
            let connections = (READERS + POSTGRES_WRITERS) as u32;
            let pool = timeout(TIMEOUT, connect(&self.location, connections)).await;
            self.pool.send_replace(Some(pool.unwrap_or(Err(StoreError::Timeout(TIMEOUT)))));
        }
        self.pool().await.map(drop)
    }

    pub fn damage(&self) -> Option<&StoreError> {
        self.damage.get()
    }

    pub async fn writer(&self) -> Writer<'_> {
        Writer { database: self, _permit: self.writers.acquire().await.ok() }
    }

    pub(super) async fn read<T, F>(&self, statements: impl FnOnce(AnyPool) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let _permit = self.readers.acquire().await;
        self.run(statements).await
    }

    async fn run<T, F>(&self, statements: impl FnOnce(AnyPool) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let outcome = timeout(TIMEOUT, Box::pin(statements(self.pool().await?))).await;
        let outcome = outcome.unwrap_or(Err(StoreError::Timeout(TIMEOUT)));
        if let Err(damage @ StoreError::Damaged(_)) = &outcome {
            self.damage.get_or_init(|| damage.clone());
        }
        outcome
    }

    async fn pool(&self) -> Result<AnyPool, StoreError> {
        let mut pools = self.pool.subscribe();
        let pool = pools.wait_for(Option::is_some).await;
        pool.ok().and_then(|pool| pool.clone()).unwrap_or(Err(StoreError::Unreachable))
    }
}

impl Writer<'_> {
    pub(super) async fn write<T, F>(&self, statements: impl FnOnce(AnyPool) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        match self.database.damage() {
            Some(damage) => Err(damage.clone()),
            None => self.database.run(statements).await,
        }
    }
}
