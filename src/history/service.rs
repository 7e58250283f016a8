//! The history as the rest of the server sees it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::changes::ChangeCollector;
use super::clock::{Clock, Micros, SECOND, micros, timestamp};
use super::config::{HistoryConfig, Limits};
use super::context::{Context, Pace};
use super::discovery::{SAVE_INTERVAL, restore};
use super::member::MemberHistory;
use super::retention;
use super::store::StoreError;
use crate::api::changes::{HistoryStatus, RecordedType};
use crate::api::path::ResourcePath;
use crate::cache::ServedType;
use crate::members::reader::Selectors;
use crate::members::{Member, MemberError, MemberId, distinct_catalogs};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(5);
/// How long a request waits for what the store knows of the whole fleet.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct History {
    pub(super) config: HistoryConfig,
    pub(super) context: Arc<Context>,
    members: Mutex<HashMap<MemberId, Weak<MemberHistory>>>,
    /// The store's bytes at the last maintenance.
    size: Mutex<Result<u64, StoreError>>,
    /// `None` until those of `config` have been saved.
    limits: Mutex<Option<Limits>>,
    was_awaited: AtomicBool,
}

impl History {
    pub fn new(config: HistoryConfig) -> Arc<Self> {
        let context = Arc::new(Context::new(config.store.clone(), Clock::default(), Pace::default()));
        Arc::new(Self {
            config,
            context,
            members: Mutex::default(),
            size: Mutex::new(Ok(0)),
            limits: Mutex::default(),
            was_awaited: AtomicBool::new(false),
        })
    }

    /// Opens the store and enforces retention, for as long as the process runs.
    pub async fn maintain(self: Arc<Self>) {
        loop {
            let size = self.maintain_once().await;
            let former = std::mem::replace(&mut *lock(&self.size), size.clone());
            if let Some(problem) = size.err().filter(|problem| former.err().as_ref() != Some(problem)) {
                tracing::error!(cause = %problem, "no history");
            }
            sleep(MAINTENANCE_INTERVAL).await;
        }
    }

    async fn maintain_once(&self) -> Result<u64, StoreError> {
        let Context { database, clock, .. } = &*self.context;
        database.open().await?;
        if lock(&self.limits).is_none() {
            database.writer().await.save_limits(&self.config).await?;
        }
        let limits = database.limits().await?;
        *lock(&self.limits) = Some(limits);

        let now = clock.read().wall;
        let bytes = retention::enforce(database, now, limits.retention, limits.max_bytes).await?;
        database.writer().await.delete_catalogs(now - 2 * micros(SAVE_INTERVAL)).await?;
        Ok(bytes)
    }

    /// Waits until the store is open, and the members that are down have their last known types. The error says why not.
    /// Only the first call waits.
    pub async fn wait_until_open(&self) -> Result<(), String> {
        if self.was_awaited.swap(true, Relaxed) {
            return lock(&self.size).as_ref().map(drop).map_err(ToString::to_string);
        }
        let open = async {
            self.context.database.streams_of_type("").await?;
            let members: Vec<_> = lock(&self.members).values().filter_map(Weak::upgrade).collect();
            for member in members {
                let health = member.client.load().health.clone();
                if health.current().catalog.is_none() {
                    restore(&member, &health).await?;
                }
            }
            Ok(())
        };
        within_timeout(open).await.map_err(|error| error.to_string())
    }

    pub(super) fn register(&self, id: MemberId, member: &Arc<MemberHistory>) {
        let mut members = lock(&self.members);
        if members.len() == members.capacity() {
            members.retain(|_, member| member.strong_count() > 0);
        }
        members.insert(id, Arc::downgrade(member));
    }

    fn of(&self, member: &Member) -> Option<Arc<MemberHistory>> {
        lock(&self.members).get(&member.id)?.upgrade().filter(|_| member.cache.is_some())
    }

    pub async fn add_changes(
        &self,
        collector: &ChangeCollector<'_>,
        member: &Member,
        selectors: &Arc<Selectors>,
    ) -> Result<(), MemberError> {
        collector.add(member, self.of(member).ok_or_else(MemberError::without_past)?, selectors).await
    }

    /// As in `deployments.apps`, the types that are recorded on any of these members.
    pub fn types(&self, members: &[Arc<Member>]) -> BTreeSet<String> {
        let catalogs = distinct_catalogs(members);
        let resolve =
            |name: &String| Vec::from_iter(catalogs.iter().filter_map(|it| ServedType::resolve(name, it, "")));
        let served = self.config.types.iter().flat_map(resolve);
        served.map(|served| served.path.type_name()).collect()
    }

    /// The earliest moment that any of these members has on record.
    pub async fn start(&self, members: &[Arc<Member>], path: &ResourcePath) -> Result<Option<Timestamp>, MemberError> {
        let members: Vec<_> = members.iter().filter_map(|member| self.of(member)).collect();
        let ids: HashSet<&str> = members.iter().map(|member| member.id.as_str()).collect();
        let streams = within_timeout(self.context.database.streams_of_type(&path.type_name())).await?;
        let starts = streams.iter().filter(|stream| ids.contains(stream.member.as_str())).filter_map(|it| it.start);
        Ok(starts.min().map(timestamp))
    }

    /// It reads the database, and says nothing of other members than these.
    pub async fn recorded_types(&self, members: &[Arc<Member>]) -> Vec<RecordedType> {
        let ids: HashSet<String> = members.iter().filter_map(|member| Some(self.of(member)?.id.clone())).collect();
        let mut starts: BTreeMap<String, Option<Micros>> =
            self.types(members).into_iter().map(|it| (it, None)).collect();
        let streams = within_timeout(self.context.database.streams()).await.unwrap_or_default();
        for stream in streams.into_iter().filter(|stream| ids.contains(&stream.member)) {
            if let Some(earliest) = starts.get_mut(&stream.resource) {
                *earliest = earliest.iter().copied().chain(stream.start).min();
            }
        }
        starts.into_iter().map(|(name, start)| RecordedType { name, since: start.map(timestamp) }).collect()
    }

    /// It reads only what is in memory. The lag is that of these members.
    pub fn status(&self, members: &[Arc<Member>]) -> HistoryStatus {
        let reading = self.context.clock.read();
        let size = lock(&self.size).clone();
        let mut problem = self.context.database.damage().cloned().or(size.clone().err());
        let mut lag = 0;
        for member in members.iter().filter_map(|member| self.of(member)) {
            for recording in &member.recordings {
                let Some(current_since) = recording.current_since(reading) else { continue };
                let progress = recording.progress.borrow();
                lag = lag.max(reading.wall - progress.until.max(current_since));
                problem = problem.or_else(|| progress.problem.clone());
            }
        }

        let limits = lock(&self.limits).unwrap_or(Limits::DEFAULT);
        HistoryStatus {
            types: Vec::new(),
            retention_seconds: limits.retention.as_secs(),
            bytes: size.ok(),
            limit_bytes: limits.max_bytes,
            lag_seconds: (lag / SECOND) as u64,
            versions: self.context.versions.load(Relaxed),
            gaps: self.context.gaps.load(Relaxed),
            problem: problem.map(|problem| problem.to_string()),
        }
    }
}

async fn within_timeout<T>(read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    timeout(TIMEOUT, read).await.unwrap_or(Err(StoreError::Timeout(TIMEOUT)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
