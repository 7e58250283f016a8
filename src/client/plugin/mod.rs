//! Exec credential plugins: when one runs, and for how long its answer is kept.

mod process;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use self::process::{Issued, Urgency};
pub use self::process::{await_prompts, release_terminal};
use super::credentials::Proof;
use super::endpoint::ExecPlugin;
use super::error::{Reason, TransportError};

const FAILURE_MEMORY: Duration = Duration::from_secs(10);
const MAX_REFRESH_LEAD: SignedDuration = SignedDuration::from_mins(2);
/// Many plugins keep a cache of their own, and answer an early refresh with the same credential.
const MIN_REFRESH_GAP: SignedDuration = SignedDuration::from_secs(1);

static PLUGINS: Mutex<Vec<Weak<Plugin>>> = Mutex::new(Vec::new());

type Run = Shared<BoxFuture<'static, Result<Arc<Proof>, TransportError>>>;

pub(super) struct Plugin {
    config: ExecPlugin,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cached: Option<Cached>,
    failure: Option<(TransportError, Instant)>,
    running: Option<Run>,
}

/// Its times are the wall clock's, which unlike `Instant` goes on while a laptop sleeps.
struct Cached {
    proof: Arc<Proof>,
    refresh: Timestamp,
    expiry: Timestamp,
}

impl Cached {
    fn new(issued: Issued, now: Timestamp) -> Self {
        let expiry = issued.expiry.unwrap_or(Timestamp::MAX);
        let lead = (expiry.duration_since(now) / 2).clamp(SignedDuration::ZERO, MAX_REFRESH_LEAD);
        let refresh = expiry.checked_sub(lead).unwrap_or(expiry).max(now + MIN_REFRESH_GAP);
        Self { proof: Arc::new(issued.proof), refresh, expiry }
    }
}

impl Plugin {
    /// Contexts that have one user share one login.
    pub fn shared(config: &ExecPlugin) -> Arc<Self> {
        let mut plugins = PLUGINS.lock().unwrap_or_else(PoisonError::into_inner);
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

    pub async fn proof(self: &Arc<Self>) -> Result<Arc<Proof>, TransportError> {
        let run = {
            let state = &mut *self.state();
            let now = Timestamp::now();
            state.failure.take_if(|(_, when)| when.elapsed() >= FAILURE_MEMORY);
            if let Some(cached) = state.cached.as_ref().filter(|cached| now < cached.expiry) {
                if now >= cached.refresh && state.failure.is_none() {
                    state.running.get_or_insert_with(|| self.start(Urgency::Ahead));
                }
                return Ok(cached.proof.clone());
            }
            if let Some((error, _)) = &state.failure {
                return Err(error.clone());
            }
            state.running.get_or_insert_with(|| self.start(Urgency::Needed)).clone()
        };
        run.await
    }

    pub fn forget(&self, proof: &Arc<Proof>) {
        self.state().cached.take_if(|cached| Arc::ptr_eq(&cached.proof, proof));
    }

    /// In a task of its own: a login takes longer than the request that asks for it will wait.
    fn start(self: &Arc<Self>, urgency: Urgency) -> Run {
        let plugin = self.clone();
        let task = tokio::spawn(async move {
            let outcome = process::run(&plugin.config, urgency).await;
            let mut state = plugin.state();
            state.running = None;
            match outcome {
                Ok(issued) => Ok(state.cached.insert(Cached::new(issued, Timestamp::now())).proof.clone()),
                Err(problem) => {
                    let message = format!("the credential plugin {} {problem}", plugin.config.command.display());
                    let error = TransportError::new(Reason::CredentialPluginFailed, message);
                    state.failure = Some((error.clone(), Instant::now()));
                    Err(error)
                }
            }
        });
        let stopped = |_| TransportError::new(Reason::CredentialPluginFailed, "the credential plugin was stopped");
        async move { task.await.map_err(stopped)? }.boxed().shared()
    }
}
