//! The connection to one API server, and what was last learned over it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use axum::body::Body;
use http::{Request, Response};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

use crate::api::discovery::catalog::Catalog;
use crate::api::status::Status;
use crate::api::text::one_line;
use crate::client::{RequestClass, Transport, TransportError};

const NOT_PROBED: &str = "NotProbedYet";
const REFRESH_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub ready: bool,
    /// One CamelCase word.
    pub reason: &'static str,
    pub message: String,
    /// When `ready` last changed.
    pub since: Timestamp,
    /// The last one known, which outlives an outage. So does `version`.
    pub catalog: Option<Arc<Catalog>>,
    /// The document at `/version`.
    pub version: Option<Arc<Value>>,
}

/// Why a server is not ready.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub reason: &'static str,
    pub message: String,
}

impl Fault {
    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: one_line(message.as_ref()) }
    }

    pub fn silence(patience: Duration) -> Self {
        Self::new("TimedOut", format!("timed out: it did not answer within {patience:?}"))
    }
}

impl From<TransportError> for Fault {
    fn from(error: TransportError) -> Self {
        Self::new(error.reason(), error.to_string())
    }
}

impl Health {
    pub(super) fn unknown() -> Self {
        let message = "it has not answered its first probe yet".to_owned();
        Self { ready: false, reason: NOT_PROBED, message, since: Timestamp::now(), catalog: None, version: None }
    }

    pub fn is_probed(&self) -> bool {
        self.reason != NOT_PROBED
    }

    pub fn git_version(&self) -> &str {
        self.version.as_ref().and_then(|version| version["gitVersion"].as_str()).unwrap_or_default()
    }
}

pub struct Link {
    pub(super) name: String,
    /// `None` for a record that cannot be used.
    pub(super) transport: Option<Transport>,
    health: ArcSwap<Health>,
    changed: Notify,
    /// Tells of any link's change.
    fleet_changed: watch::Sender<()>,
    answers: AtomicU64,
    /// How many answers to callers have lacked this member.
    pub misses: AtomicU64,
    last_refresh: ArcSwapOption<Instant>,
    pub(super) probe_wanted: Notify,
    /// How many probes have been asked to read discovery anew, and how many of those requests are done.
    pub(super) surveys_wanted: AtomicU64,
    pub(super) surveys_done: watch::Sender<u64>,
}

impl Link {
    pub(super) fn new(name: &str, transport: Option<Transport>, health: Health, all: watch::Sender<()>) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            transport,
            health: ArcSwap::from_pointee(health),
            changed: Notify::new(),
            fleet_changed: all,
            answers: AtomicU64::new(0),
            misses: AtomicU64::new(0),
            last_refresh: ArcSwapOption::empty(),
            probe_wanted: Notify::new(),
            surveys_wanted: AtomicU64::new(0),
            surveys_done: watch::Sender::new(0),
        })
    }

    pub fn health(&self) -> Arc<Health> {
        self.health.load_full()
    }

    /// Completes at the first change after this call, even one that comes before the future is polled.
    pub fn changed(&self) -> impl Future<Output = ()> + '_ {
        self.changed.notified()
    }

    /// Completes when the server is found not to be ready.
    pub async fn failure(&self) -> Status {
        Status::unavailable(&self.health_when(false).await.message)
    }

    pub async fn readiness(&self) {
        self.health_when(true).await;
    }

    async fn health_when(&self, ready: bool) -> Arc<Health> {
        loop {
            let changed = self.changed();
            let health = self.health();
            if health.ready == ready {
                return health;
            }
            changed.await;
        }
    }

    /// Has discovery read anew, unless that was asked for within `max_age`, and waits a moment for the result.
    pub async fn refresh(&self, max_age: Duration) {
        if !self.health.load().ready {
            return;
        }
        if self.last_refresh.load().as_ref().is_none_or(|last| last.elapsed() >= max_age) {
            self.last_refresh.store(Some(Arc::new(Instant::now())));
            self.surveys_wanted.fetch_add(1, Ordering::SeqCst);
            self.probe_wanted.notify_one();
        }
        let wanted = self.surveys_wanted.load(Ordering::SeqCst);
        let _ = timeout(REFRESH_PATIENCE, self.surveys_done.subscribe().wait_for(|done| *done >= wanted)).await;
    }

    /// Sends a request to a server that is ready. `patience` lasts until the answer's headers.
    pub async fn send(
        &self,
        request: Request<Body>,
        lane: Option<RequestClass>,
        patience: Duration,
    ) -> Result<Response<Body>, Status> {
        let health = self.health.load_full();
        if !health.ready {
            return Err(Status::unavailable(&health.message));
        }
        let answers = self.answers.load(Ordering::Relaxed);
        let mut exchange = std::pin::pin!(self.exchange(request, lane));
        let outcome = match timeout(patience / 2, &mut exchange).await {
            Ok(outcome) => outcome,
            Err(_) => {
                // The probe tells a slow request from a dead server. Only the latter is skipped from now on, lest
                // one caller's costly list take a member away from everybody.
                self.probe_wanted.notify_one();
                timeout(patience / 2, exchange).await.unwrap_or_else(|_| {
                    if self.answers.load(Ordering::Relaxed) == answers {
                        self.fail(Fault::silence(patience));
                    }
                    Err(Fault::silence(patience))
                })
            }
        };
        if !outcome.as_ref().is_ok_and(|response| response.status() != 401) {
            self.probe_wanted.notify_one();
        }
        outcome.map_err(|fault| Status::unavailable(fault.message))
    }

    /// With no lane, the request is an upgrade.
    pub(super) async fn exchange(
        &self,
        request: Request<Body>,
        lane: Option<RequestClass>,
    ) -> Result<Response<Body>, Fault> {
        let transport =
            self.transport.as_ref().ok_or_else(|| Fault::new("UnreadableRecord", "its record is unusable"))?;
        let response = match lane {
            Some(lane) => transport.send(request, lane).await?,
            None => Box::pin(transport.upgrade(request)).await?,
        };
        self.answers.fetch_add(1, Ordering::Relaxed);
        Ok(response)
    }

    pub(super) fn fail(&self, fault: Fault) {
        let health = self.health();
        self.report(Health { ready: false, reason: fault.reason, message: fault.message, ..(*health).clone() });
    }

    pub(super) fn report(&self, mut health: Health) {
        let previous = self.health();
        health.since = if health.ready == previous.ready { previous.since } else { Timestamp::now() };
        if health == *previous {
            return;
        }
        match health.reason {
            reason if reason == previous.reason => {}
            _ if health.ready => tracing::info!(cluster = self.name, "ready"),
            reason => tracing::warn!(cluster = self.name, reason, cause = health.message, "not ready"),
        }
        self.health.store(Arc::new(health));
        self.changed.notify_waiters();
        self.fleet_changed.send_replace(());
    }
}
