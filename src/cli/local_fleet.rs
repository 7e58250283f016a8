//! A fleet of the user's own contexts, served by this process.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::flags::cache::CacheFlags;
use super::output::terminal::{error_chain, warn};
use crate::client::{Endpoint, await_prompts};
use crate::members::Registry;
use crate::members::sources::contexts::{Contexts, LoadedContexts, SOURCE};
use crate::server::LocalServer;

const FIRST_PROBES_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct LocalFleet {
    pub registry: Arc<Registry>,
    pub endpoint: Endpoint,
    pub loaded: LoadedContexts,
    contexts: Contexts,
}

impl LocalFleet {
    /// Returns once each member's first probe has finished or timed out.
    pub async fn start(
        contexts: Contexts,
        port: u16,
        member_timeout: Duration,
        cache: &CacheFlags,
    ) -> anyhow::Result<Self> {
        let (loaded, registry) = (contexts.read()?, Registry::new(cache.config(usize::MAX)?));
        let endpoint = LocalServer::start(port, member_timeout, registry.clone())?.endpoint;
        loaded.warnings.iter().for_each(warn);
        let fleet = Self { registry, endpoint, loaded, contexts };
        fleet.publish();
        // Time spent at a login prompt does not count towards the timeout.
        while timeout(FIRST_PROBES_TIMEOUT, fleet.registry.settled()).await.is_err() && await_prompts().await {}
        fleet.publish();
        Ok(fleet)
    }

    /// Which contexts are aliases depends on their health, so this is repeated even if the kubeconfig is unchanged.
    fn publish(&self) {
        let snapshot = self.registry.snapshot();
        let is_ready = |name: &str| snapshot.member(name).is_some_and(|member| member.health().ready);
        self.registry.publish(SOURCE, self.loaded.records(is_ready));
    }

    /// Polls the kubeconfig and updates the members. Never returns. `on_error` is not called twice in a row for the
    /// same error.
    pub async fn watch_kubeconfig(
        mut self,
        on_change: impl Fn(&Self) -> anyhow::Result<()>,
        on_error: impl Fn(String),
    ) {
        let mut last_error = String::new();
        loop {
            sleep(POLL_INTERVAL).await;
            let contexts = self.contexts.clone();
            let Ok(loaded) = tokio::task::spawn_blocking(move || contexts.read()).await else { continue };
            let result = match loaded {
                Ok(loaded) if loaded == self.loaded => {
                    self.publish();
                    Ok(())
                }
                Ok(loaded) => {
                    self.loaded = loaded;
                    self.publish();
                    on_change(&self)
                }
                Err(error) => Err(error.context("the members stay as they were")),
            };
            let message = result.err().map(|error| error_chain(&error)).unwrap_or_default();
            if !message.is_empty() && message != last_error {
                on_error(message.clone());
            }
            last_error = message;
        }
    }
}
