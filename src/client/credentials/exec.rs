//! Decides when an exec credential plugin runs, and caches its result.
//!
//! kube's support for plugins is not used because it blocks its thread and has no timeout, so one plugin that hangs
//! would stall the requests to other members.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::exec_credential::Issued;
use super::exec_process::{self, Refresh};
use super::source::{CredentialSource, ResolvedCredential};
use crate::client::endpoint::ExecPlugin;
use crate::client::error::{Reason, TransportError};
use crate::client::run_limit::LastRun;

/// For this long after a failure, requests get the same error and the plugin is not run.
const FAILURE_TTL: Duration = Duration::from_secs(10);
const MAX_REFRESH_LEAD: SignedDuration = SignedDuration::from_mins(2);
/// Many plugins keep a cache of their own, and answer an early refresh with the same credential.
const MIN_REFRESH_INTERVAL: SignedDuration = SignedDuration::from_secs(1);

static AUTHENTICATORS: Mutex<Vec<Weak<ExecAuthenticator>>> = Mutex::new(Vec::new());

/// `None` unless this process outlives the user's commands.
static LAST_USE: Mutex<Option<Instant>> = Mutex::new(None);

/// From the first call on, a plugin that has failed is not run again before the next call. Each run may open a browser,
/// which nobody answers while the user is away.
pub fn allow_plugin_retries() {
    *LAST_USE.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
}

fn may_retry(failed_at: Instant) -> bool {
    let last_use = *LAST_USE.lock().unwrap_or_else(PoisonError::into_inner);
    failed_at.elapsed() >= FAILURE_TTL && last_use.is_none_or(|last_use| last_use > failed_at)
}

type SharedRun = Shared<BoxFuture<'static, Result<Arc<ResolvedCredential>, TransportError>>>;

pub(super) struct ExecAuthenticator {
    config: ExecPlugin,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cached: Option<CachedCredential>,
    failure: Option<Failure>,
    running: Option<SharedRun>,
    last_run: LastRun,
}

/// Uses the wall clock, because `Instant` does not advance while the machine is suspended.
struct CachedCredential {
    credential: Arc<ResolvedCredential>,
    refresh_at: Timestamp,
    expiry: Timestamp,
}

struct Failure {
    error: TransportError,
    at: Instant,
}

impl CachedCredential {
    fn new(issued: Issued, now: Timestamp) -> Self {
        let expiry = issued.expiry.unwrap_or(Timestamp::MAX);
        let lead = (expiry.duration_since(now) / 2).clamp(SignedDuration::ZERO, MAX_REFRESH_LEAD);
        let refresh_at = expiry.checked_sub(lead).unwrap_or(expiry).max(now + MIN_REFRESH_INTERVAL);
        Self { credential: Arc::new(issued.credential), refresh_at, expiry }
    }
}

impl ExecAuthenticator {
    /// Returns one instance for equal settings, so that contexts with the same user log in once.
    pub fn shared(config: &ExecPlugin) -> Arc<Self> {
        let mut plugins = AUTHENTICATORS.lock().unwrap_or_else(PoisonError::into_inner);
        plugins.retain(|plugin| plugin.strong_count() > 0);
        plugins.iter().filter_map(Weak::upgrade).find(|plugin| plugin.config == *config).unwrap_or_else(|| {
            let plugin = Arc::new(Self { config: config.clone(), state: Mutex::default() });
            plugins.push(Arc::downgrade(&plugin));
            plugin
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs in its own task, because a login can outlast the request that triggered it.
    fn spawn_run(self: &Arc<Self>, refresh: Refresh) -> SharedRun {
        let authenticator = self.clone();
        let task = tokio::spawn(async move {
            let mut last_run = authenticator.state().last_run;
            let start = || exec_process::run(&authenticator.config, refresh);
            let result = match &authenticator.config.run_limit {
                Some(limit) => limit.run(&mut last_run, start).await,
                None => start().await,
            };

            let mut state = authenticator.state();
            state.last_run = last_run;
            state.running = None;
            match result {
                Ok(issued) => {
                    tracing::debug!(expiry = ?issued.expiry, "the credential plugin issued a credential");
                    Ok(state.cached.insert(CachedCredential::new(issued, Timestamp::now())).credential.clone())
                }
                Err(problem) => {
                    let message = format!("the credential plugin {} {problem}", authenticator.config.command.display());
                    let error = TransportError::new(Reason::CredentialPluginFailed, message);
                    state.failure = Some(Failure { error: error.clone(), at: Instant::now() });
                    Err(error)
                }
            }
        });
        let stopped = |_| TransportError::new(Reason::CredentialPluginFailed, "the credential plugin was stopped");
        async move { task.await.map_err(stopped)? }.boxed().shared()
    }
}

#[async_trait]
impl CredentialSource for Arc<ExecAuthenticator> {
    async fn credential(&self) -> Result<Arc<ResolvedCredential>, TransportError> {
        let run = {
            let state = &mut *self.state();
            let now = Timestamp::now();
            state.failure.take_if(|failure| may_retry(failure.at));
            if let Some(cached) = state.cached.as_ref().filter(|cached| now < cached.expiry) {
                if now >= cached.refresh_at && state.failure.is_none() {
                    state.running.get_or_insert_with(|| self.spawn_run(Refresh::Background));
                }
                return Ok(cached.credential.clone());
            }

            if let Some(Failure { error, .. }) = &state.failure {
                return Err(error.clone());
            }
            state.running.get_or_insert_with(|| self.spawn_run(Refresh::Blocking)).clone()
        };
        run.await
    }

    fn invalidate(&self, rejected: &Arc<ResolvedCredential>) {
        self.state().cached.take_if(|cached| Arc::ptr_eq(&cached.credential, rejected));
    }
}
