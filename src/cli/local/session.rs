//! A fleet of the user's own contexts, served by this process.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::cli::terminal::{sentence, warn};
use crate::client::{Credential, Endpoint, await_prompts};
use crate::members::sources::contexts::{Contexts, Reading, SOURCE};
use crate::members::{Member, Registry};
use crate::server::LocalServer;

const FIRST_PROBES_PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct Session {
    pub registry: Arc<Registry>,
    pub endpoint: Endpoint,
    pub reading: Reading,
    contexts: Contexts,
}

impl Session {
    /// Returns once each member has answered or had its time.
    pub async fn start(contexts: Contexts, port: u16, patience: Duration) -> anyhow::Result<Self> {
        let (reading, registry) = (contexts.read()?, Registry::new());
        let endpoint = LocalServer::start(port, patience, registry.clone())?.endpoint;
        reading.warnings.iter().for_each(warn);
        registry.publish(SOURCE, reading.records.clone());
        // The time that a person takes to log in does not count.
        while timeout(FIRST_PROBES_PATIENCE, registry.settled()).await.is_err() && await_prompts().await {}
        Ok(Self { registry, endpoint, reading, contexts })
    }

    /// Follows the kubeconfig for ever. `complain` hears of each new problem once.
    pub async fn follow(mut self, changed: impl Fn(&Self) -> anyhow::Result<()>, complain: impl Fn(String)) {
        let mut last_problem = String::new();
        loop {
            sleep(POLL_INTERVAL).await;
            let contexts = self.contexts.clone();
            let Ok(reading) = tokio::task::spawn_blocking(move || contexts.read()).await else { continue };
            let outcome = match reading {
                Ok(reading) if reading == self.reading => Ok(()),
                Ok(reading) => {
                    self.registry.publish(SOURCE, reading.records.clone());
                    self.reading = reading;
                    changed(&self)
                }
                Err(error) => Err(error.context("the members stay as they were")),
            };
            let problem = outcome.err().map(|error| sentence(&error)).unwrap_or_default();
            if !problem.is_empty() && problem != last_problem {
                complain(problem.clone());
            }
            last_problem = problem;
        }
    }
}

/// Why the member is not ready, if it is not.
pub fn trouble(member: &Member) -> Option<String> {
    let health = member.health();
    let runs_plugin =
        member.record.endpoint.as_ref().is_ok_and(|endpoint| matches!(endpoint.credential, Credential::Plugin(_)));
    match health.ready {
        true => None,
        false if runs_plugin && !health.is_probed() => {
            Some("it or its credential plugin has not answered yet".to_owned())
        }
        false => Some(health.message.clone()),
    }
}
