//! What is known of a server's health, and the ways to wait for it to change.

mod recovery;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout, timeout_at};

pub use self::recovery::Expiry;
use self::recovery::Recovery;
use super::error::MemberError;
use crate::api::discovery::catalog::Catalog;
use crate::api::text::one_line;
use crate::client::TransportError;

const NOT_PROBED: &str = "NotProbedYet";
const UNAUTHORIZED: &str = "Unauthorized";
/// A watch failure is shown for this long after the last one.
const WATCH_FAILURE_LIFETIME: Duration = Duration::from_secs(30);
/// For this long after a member is added, a request waits for its first probe. A silent member holds up none later.
const FIRST_PROBE_WAIT: Duration = Duration::from_secs(5);
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub ready: bool,
    /// One CamelCase word.
    pub reason: &'static str,
    pub message: String,
    /// When `ready` was seen to change. The first probe sees no change: it may find an outage that is older than kubefan.
    pub last_transition: Option<Timestamp>,
    /// The last one known. It is kept during an outage, as is `version`.
    pub catalog: Option<Arc<Catalog>>,
    /// The document at `/version`.
    pub version: Option<Arc<Value>>,
    /// The same for all users of one cluster, and different for another. It too is kept during an outage.
    pub cluster_identity: Option<String>,
    /// What is wrong with `/readyz` on a server that can still be read.
    pub failing_checks: Option<String>,
    /// Why watches of the server have lately been failing.
    pub failing_watches: Option<String>,
}

/// Why a server is not ready.
#[derive(Clone, Debug)]
pub(super) struct NotReady {
    pub reason: &'static str,
    pub message: String,
}

impl NotReady {
    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: one_line(message.as_ref()) }
    }

    pub fn timed_out(timeout: Duration) -> Self {
        Self::new("TimedOut", format!("timed out: it did not answer within {timeout:?}"))
    }
}

impl From<TransportError> for NotReady {
    fn from(error: TransportError) -> Self {
        Self::new(error.reason(), error.to_string())
    }
}

impl Health {
    pub fn unknown() -> Self {
        let message = "it has not answered its first probe yet".to_owned();
        Self {
            ready: false,
            reason: NOT_PROBED,
            message,
            last_transition: None,
            catalog: None,
            version: None,
            cluster_identity: None,
            failing_checks: None,
            failing_watches: None,
        }
    }

    pub fn is_probed(&self) -> bool {
        self.reason != NOT_PROBED
    }

    pub fn is_credential_rejected(&self) -> bool {
        self.reason == UNAUTHORIZED
    }

    /// Whether another user of the same server might still be served.
    pub fn has_failed_credential(&self) -> bool {
        self.is_credential_rejected() || matches!(self.reason, "BadCredential" | "CredentialPluginFailed")
    }

    pub fn git_version(&self) -> &str {
        self.version.as_ref().and_then(|version| version["gitVersion"].as_str()).unwrap_or_default()
    }
}

struct WatchFailure {
    summary: String,
    at: Instant,
}

/// The probe writes it, and requests read it without a lock.
pub struct HealthState {
    name: String,
    created: Instant,
    current: ArcSwap<Health>,
    changed: Notify,
    /// In milliseconds since 1970.
    last_ready: AtomicI64,
    /// Shared by all members of a registry.
    any_changed: watch::Sender<()>,
    /// How many responses the server has sent.
    pub(super) responses: AtomicU64,
    /// How many of kubefan's answers have left this member out.
    pub times_missing: AtomicU64,
    /// How many of its watch streams have failed after they began.
    pub watch_failures: AtomicU64,
    last_watch_failure: ArcSwapOption<WatchFailure>,
    pub(super) probe_requested: Notify,
    last_refresh: ArcSwapOption<Instant>,
    /// How many refreshes of discovery have been requested, and how many of those the probe has done.
    pub(super) refreshes_requested: AtomicU64,
    pub(super) refreshes_done: watch::Sender<u64>,
    pub recovery: Recovery,
}

impl HealthState {
    pub fn new(name: &str, health: Health, any_changed: watch::Sender<()>) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            created: Instant::now(),
            current: ArcSwap::from_pointee(health),
            changed: Notify::new(),
            last_ready: AtomicI64::new(0),
            any_changed,
            responses: AtomicU64::new(0),
            times_missing: AtomicU64::new(0),
            watch_failures: AtomicU64::new(0),
            last_watch_failure: ArcSwapOption::empty(),
            probe_requested: Notify::new(),
            last_refresh: ArcSwapOption::empty(),
            refreshes_requested: AtomicU64::new(0),
            refreshes_done: watch::Sender::new(0),
            recovery: Recovery::default(),
        })
    }

    pub fn current(&self) -> Arc<Health> {
        self.current.load_full()
    }

    /// When a probe last succeeded.
    pub fn last_ready(&self) -> Timestamp {
        Timestamp::from_millisecond(self.last_ready.load(Ordering::Relaxed)).unwrap_or_default()
    }

    /// Completes at the first change after this call, even one that comes before the future is polled.
    pub fn changed(&self) -> impl Future<Output = ()> + '_ {
        self.changed.notified()
    }

    /// Waits for the first probe of a member that was just added, so that it does not count as missing meanwhile.
    pub async fn probed(&self, timeout: Duration) -> Arc<Health> {
        let health = self.current();
        if health.is_probed() {
            return health;
        }

        let deadline = self.created + FIRST_PROBE_WAIT.min(timeout);
        Box::pin(timeout_at(deadline, self.wait_until(Health::is_probed))).await.unwrap_or(health)
    }

    /// Completes, with the cause, when the server is not ready.
    pub async fn wait_until_unready(&self) -> MemberError {
        self.probed(FIRST_PROBE_WAIT).await;
        MemberError::unavailable(&self.wait_until(|health| !health.ready).await.message)
    }

    pub async fn wait_until_ready(&self) {
        self.wait_until(|health| health.ready).await;
    }

    async fn wait_until(&self, is_wanted: fn(&Health) -> bool) -> Arc<Health> {
        loop {
            let changed = self.changed();
            let health = self.current();
            if is_wanted(&health) {
                return health;
            }
            changed.await;
        }
    }

    pub fn request_probe(&self) {
        self.probe_requested.notify_one();
    }

    /// Has the probe read discovery again, unless that was requested within `max_age`, and waits briefly for it.
    pub async fn refresh_discovery(&self, max_age: Duration) {
        if !self.current.load().ready {
            return;
        }
        if self.last_refresh.load().as_ref().is_none_or(|last| last.elapsed() >= max_age) {
            self.last_refresh.store(Some(Arc::new(Instant::now())));
            self.refreshes_requested.fetch_add(1, Ordering::SeqCst);
            self.probe_requested.notify_one();
        }
        let requested = self.refreshes_requested.load(Ordering::SeqCst);
        let _ = timeout(REFRESH_TIMEOUT, self.refreshes_done.subscribe().wait_for(|done| *done >= requested)).await;
    }

    /// Records that watches of a type keep failing after they begin. The probe publishes it.
    pub fn report_failing_watches(&self, type_name: &str, cause: &MemberError) {
        // Every reader of the `Cluster` sees the summary, and the member's own words may name another user.
        let summary = match &cause.response {
            Some(status) => {
                format!("watches of {type_name} fail: it sends an error with the code {}", status.code.as_u16())
            }
            None => format!("watches of {type_name} fail: {cause}"),
        };

        let is_new = self.failing_watches().is_none();
        self.last_watch_failure.store(Some(Arc::new(WatchFailure { summary, at: Instant::now() })));
        if is_new {
            tracing::warn!(cluster = self.name, resource = type_name, cause = cause.message, "watches fail");
            self.probe_requested.notify_one();
        }
    }

    pub(super) fn failing_watches(&self) -> Option<String> {
        let last = self.last_watch_failure.load();
        last.as_deref().filter(|last| last.at.elapsed() < WATCH_FAILURE_LIFETIME).map(|last| last.summary.clone())
    }

    pub(super) fn set_not_ready(&self, cause: NotReady) {
        self.set(Health {
            ready: false,
            reason: cause.reason,
            message: cause.message,
            failing_checks: None,
            failing_watches: None,
            ..(*self.current()).clone()
        });
    }

    /// Gives a server that has not answered this process what an earlier process knew of it.
    pub fn restore(&self, catalog: Arc<Catalog>, outage_began: Option<Timestamp>) {
        self.current.rcu(|known| match known.catalog {
            None => {
                Arc::new(Health { catalog: Some(catalog.clone()), last_transition: outage_began, ..(**known).clone() })
            }
            Some(_) => known.clone(),
        });
        self.changed.notify_waiters();
        self.any_changed.send_replace(());
    }

    #[cfg(test)]
    pub fn set_ready(&self, ready: bool) {
        self.set(Health { ready, message: "down".to_owned(), ..(*self.current()).clone() });
    }

    pub(super) fn set(&self, mut health: Health) {
        if health.ready {
            self.last_ready.store(Timestamp::now().as_millisecond(), Ordering::Relaxed);
        }
        let previous = self.current();
        let is_transition = previous.is_probed() && health.ready != previous.ready;
        let is_same_state = health.ready == previous.ready;
        health.last_transition =
            is_transition.then(Timestamp::now).or(previous.last_transition.filter(|_| is_same_state));
        if health == *previous {
            return;
        }

        match health.reason {
            reason if reason == previous.reason => {}
            _ if health.ready => tracing::info!(cluster = self.name, "ready"),
            reason => tracing::warn!(cluster = self.name, reason, cause = health.message, "not ready"),
        }

        if let Some(cause) = health.failing_checks.as_ref().filter(|_| health.failing_checks != previous.failing_checks)
        {
            tracing::warn!(cluster = self.name, cause, "it can be read, but is unhealthy");
        }
        if health.ready != previous.ready {
            self.recovery.reset();
        }
        self.current.store(Arc::new(health));
        self.changed.notify_waiters();
        self.any_changed.send_replace(());
    }
}
