//! Keeps the APIServices registered for as long as the installation exists.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::StreamExt;
use k8s_openapi::api::core::v1::ServiceSpec;
use kube::api::DynamicObject;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::api_services::{ApiServices, CaSource};
use super::phase::{Action, Availability, Progress};
use crate::api::names::API_SERVICES;
use crate::server::state::Server;

const RECONCILE_TIMEOUT: Duration = Duration::from_secs(30);
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(5);
const MIN_RECONCILE_INTERVAL: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(3);
const RESYNC_PERIOD: Duration = Duration::from_secs(60);
/// The namespace controller waits 5 s before it deletes the server's rights. A Role can allow a get of its own namespace,
/// but no watch.
const NAMESPACE_POLL_INTERVAL: Duration = Duration::from_secs(2);

pub struct RegistrationConfig {
    pub namespace: String,
    /// With no CA to publish, the operator creates the APIServices, and they are not withdrawn for being unavailable.
    pub ca: Option<CaSource>,
    pub timeout: Duration,
}

struct Controller {
    server: Arc<Server>,
    api_services: Arc<ApiServices>,
    config: RegistrationConfig,
    progress: Progress,
    /// The Service that `progress` is about.
    service: Option<ServiceSpec>,
}

/// Returns when the server stops.
pub async fn keep_registered(server: Arc<Server>, hub: kube::Client, config: RegistrationConfig) {
    let stopping = server.lifecycle.stopping.clone();
    let api_services = Arc::new(ApiServices::new(hub, &config.namespace));
    let progress = Progress::new(config.timeout);
    let mut controller = Controller { server, api_services: api_services.clone(), config, progress, service: None };

    // The namespace has a loop of its own, since a reconciliation may take longer than the namespace controller waits.
    stopping.run_until_cancelled(futures::future::join(controller.run(), follow_namespace(&api_services))).await;

    let _ = timeout(WITHDRAWAL_TIMEOUT, controller.withdraw_if_unconfirmed()).await;
}

/// Leaves errors to `Controller::run`, which makes the same requests.
async fn follow_namespace(api_services: &ApiServices) {
    loop {
        sleep(NAMESPACE_POLL_INTERVAL).await;
        let check = async {
            if api_services.is_namespace_deleted().await? {
                api_services.withdraw("the namespace is being deleted").await?;
            }
            anyhow::Ok(())
        };
        let _ = timeout(WITHDRAWAL_TIMEOUT, check).await;
    }
}

impl Controller {
    async fn run(&mut self) {
        let mut changes = self.api_services.changes();
        let mut last_problem = None;
        loop {
            let outcome = timeout(RECONCILE_TIMEOUT, self.reconcile()).await.context("the hub did not answer");
            let problem = outcome.flatten().err().map(|error| format!("{error:#}"));
            if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!(error, "cannot keep the APIServices registered; trying again");
            }

            let delay = if problem.is_some() {
                RETRY_DELAY
            } else if self.progress.is_waiting() || self.is_unreached() {
                POLL_INTERVAL
            } else {
                RESYNC_PERIOD
            };
            let next = self.progress.paused_until().filter(|_| problem.is_none()).unwrap_or(Instant::now() + delay);
            last_problem = problem;
            sleep(MIN_RECONCILE_INTERVAL).await;
            let _ = timeout_at(next, changes.next()).await;
        }
    }

    fn is_unreached(&self) -> bool {
        self.server.lifecycle.awaits_hub.load(Ordering::Relaxed)
    }

    fn start_over(&mut self) {
        self.progress = Progress::new(self.config.timeout);
    }

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        // Before the Service, which `uninstall` deletes first. What it has deleted is then never registered again.
        let existing = self.api_services.existing().await.inspect_err(|_| self.progress.note_hub_failure())?;
        let Some(service) = self.api_services.service().await? else {
            self.start_over();
            return self.api_services.withdraw("the Service is gone").await;
        };

        if self.api_services.is_namespace_deleted().await? {
            self.start_over();
            return self.api_services.withdraw("the namespace is being deleted").await;
        }
        ensure!(existing.iter().all(|it| self.api_services.is_own(it)), "they lead to another installation");
        if self.service != service.spec {
            self.service.clone_from(&service.spec);
            self.start_over();
        }

        let is_complete = existing.len() == API_SERVICES.len();
        if self.config.ca.is_none() {
            self.api_services.update(&existing, &service, None).await?;
            ensure!(is_complete, "with --tls-cert-file, the server registers them only if it has --tls-ca-file too");
            return Ok(());
        }
        let may_create = !self.is_unreached() && !self.server.lifecycle.shutdown_initiated.is_cancelled();
        if existing.is_empty() && !may_create {
            self.start_over();
            return Ok(());
        }

        let fault = self.fault(&existing).await;
        let availability = match fault {
            _ if !is_complete => Availability::Absent,
            Some(_) => Availability::Unavailable,
            None => Availability::Available,
        };

        match self.progress.advance(availability, Instant::now()) {
            Action::Register => {
                if let Some(ca) = self.config.ca.as_ref().filter(|_| may_create) {
                    self.api_services.create_missing(&existing, &service, ca).await?;
                }
                self.api_services.update(&existing, &service, self.config.ca.as_ref()).await
            }
            Action::Withdraw => {
                let cause = fault.unwrap_or_else(|| "the other one could not be registered".to_owned());
                self.api_services.withdraw(&cause).await.inspect_err(|_| self.progress.note_hub_failure())
            }
            Action::Nothing => Ok(()),
        }
    }

    async fn fault(&self, existing: &[DynamicObject]) -> Option<String> {
        // An outage changes nothing then, so the hub is not asked.
        if self.progress.is_confirmed() {
            return None;
        }
        for api_service in existing {
            if let Some(fault) = self.api_services.fault(api_service).await {
                return Some(fault);
            }
        }
        None
    }

    /// Nobody else may be left to withdraw what this server has registered.
    async fn withdraw_if_unconfirmed(&self) -> anyhow::Result<()> {
        if self.progress.is_waiting()
            && let Some(fault) = self.fault(&self.api_services.existing().await?).await
        {
            self.api_services.withdraw(&fault).await?;
        }
        Ok(())
    }
}
