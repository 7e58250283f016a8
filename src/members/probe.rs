//! Checks a server's health and discovery in the background, so that no request waits for them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Body;
use http::{Method, Request, StatusCode, header};
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tracing::Instrument;

use super::client::MemberClient;
use super::discovery::{DiscoveryFetcher, ProbeResponse, fetch, get};
use super::health::{Health, NotReady};
use crate::api::accept::JSON;
use crate::client::Backoff;

/// What seldom changes is read this often, and whenever the server comes back.
const FULL_PROBE_INTERVAL: Duration = Duration::from_secs(60);
/// Requests can ask for a probe, but probes are never closer together than this.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const START_UP_CHECKS: [&str; 3] = ["poststarthook/", "informer-sync", "autoregister-completion"];
/// A start-up check that still fails after this long is treated like any other.
const START_UP_TIME: Duration = Duration::from_secs(20);
const PROBE_USER: &str = "kubefan:impersonation-probe";
/// Most failures are brief, so the first retries come quickly.
const MIN_RETRY_DELAY: Duration = Duration::from_millis(500);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(4);

pub(super) struct Probe {
    client: MemberClient,
    discovery: DiscoveryFetcher,
    identifies_cluster: bool,
    last_full_probe: Option<Instant>,
    /// Since when `/readyz` has said that the server is starting.
    starting_since: Option<Instant>,
}

impl Probe {
    pub fn new(client: MemberClient) -> Self {
        Self {
            client,
            discovery: DiscoveryFetcher::default(),
            identifies_cluster: false,
            last_full_probe: None,
            starting_since: None,
        }
    }

    /// Whether to learn `Health::cluster_identity` too.
    pub fn identify_cluster(self, identifies_cluster: bool) -> Self {
        Self { identifies_cluster, ..self }
    }

    pub fn spawn(self, name: &str, interval: impl Fn() -> Duration + Send + 'static) -> JoinHandle<()> {
        tokio::spawn(self.run(interval).instrument(tracing::debug_span!(parent: None, "probe", cluster = name)))
    }

    async fn run(mut self, interval: impl Fn() -> Duration) {
        let state = self.client.health.clone();
        let mut backoff = Backoff::new(MIN_RETRY_DELAY, MAX_RETRY_DELAY);
        loop {
            let requested = state.refreshes_requested.load(Ordering::SeqCst);
            let needs_refresh = requested > *state.refreshes_done.borrow();
            let delay = match Box::pin(self.probe(needs_refresh)).await {
                Ok(health) => {
                    state.set(health);
                    backoff.reset();
                    interval()
                }
                Err(cause) => {
                    self.last_full_probe = None;
                    state.set_not_ready(cause);
                    backoff.next_delay()
                }
            };
            state.refreshes_done.send_replace(requested);

            sleep(MIN_INTERVAL).await;
            let _ = timeout(delay, state.probe_requested.notified()).await;
        }
    }

    async fn probe(&mut self, needs_refresh: bool) -> Result<Health, NotReady> {
        if let Some(transport) = &self.client.transport {
            transport.log_in().await?;
        }
        let starting_since = self.starting_since.take();
        let readyz = fetch(&self.client, get("/readyz?exclude=shutdown", "*/*")).await?;
        let failing_checks = self.check_readiness(&readyz, starting_since).await?;
        let previous = self.client.health.current();
        let is_full = self.last_full_probe.is_none_or(|last| last.elapsed() > FULL_PROBE_INTERVAL);
        let catalog = self.discovery.catalog(&self.client, is_full || needs_refresh).await?;
        let mut version = previous.version.clone();
        if is_full {
            let response = fetch(&self.client, get("/version", JSON)).await?;
            let document = response.json().filter(|document| document["gitVersion"].is_string());
            version = document.map(Arc::new).or(version);
            if self.client.access.impersonates() {
                self.check_impersonation().await?;
            }
            self.last_full_probe = Some(Instant::now());
        }

        // Every user's `/readyz` is served at the priority level `exempt`, whose uid takes no right to learn.
        let cluster_identity = match readyz.priority_level {
            _ if !self.identifies_cluster => None,
            None if is_full => self.kube_system_uid().await,
            uid => uid,
        };
        let cluster_identity = cluster_identity.or_else(|| previous.cluster_identity.clone());

        let message = "it answers, and its discovery is known".to_owned();
        Ok(Health {
            ready: true,
            reason: "Ready",
            message,
            last_transition: None,
            catalog: Some(catalog),
            version,
            cluster_identity,
            failing_checks,
            failing_watches: self.client.health.failing_watches(),
        })
    }

    /// Returns what is wrong with `/readyz`, if the server can be read nevertheless.
    ///
    /// A server that hides `/readyz` is judged by its discovery. One that is shutting down still counts as ready, since it
    /// still serves and its load balancer has others.
    async fn check_readiness(
        &mut self,
        response: &ProbeResponse,
        starting_since: Option<Instant>,
    ) -> Result<Option<String>, NotReady> {
        if !response.code.is_server_error() {
            return Ok(None);
        }
        let report = String::from_utf8_lossy(&response.body);
        let failed: Vec<&str> = report.lines().filter_map(|line| line.strip_prefix("[-]")?.split(' ').next()).collect();
        let detail = if failed.is_empty() { String::new() } else { format!("; failing: {}", failed.join(", ")) };
        let unhealthy = NotReady::new("Unhealthy", format!("its /readyz answers {}{detail}", response.code));

        // While a server starts, its RBAC and its discovery are incomplete, so its answers would mislead.
        if failed.iter().any(|check| START_UP_CHECKS.iter().any(|prefix| check.starts_with(prefix))) {
            let since = *self.starting_since.insert(starting_since.unwrap_or_else(Instant::now));
            if since.elapsed() < START_UP_TIME {
                return Err(unhealthy);
            }
        }

        let can_be_read = match fetch(&self.client, get("/api/v1/namespaces?limit=1", JSON)).await {
            Ok(read) if read.code.is_success() => true,
            // A refusal does not show whether the storage works.
            Ok(read) if read.code.is_client_error() => {
                !failed.is_empty() && !failed.iter().any(|check| check.starts_with("etcd"))
            }
            _ => false,
        };
        if can_be_read { Ok(Some(unhealthy.message)) } else { Err(unhealthy) }
    }

    /// For a server that runs without API Priority and Fairness.
    async fn kube_system_uid(&self) -> Option<String> {
        let namespace = fetch(&self.client, get("/api/v1/namespaces/kube-system", JSON)).await.ok()?.json()?;
        namespace["metadata"]["uid"].as_str().map(str::to_owned)
    }

    /// A gateway that drops the headers would give each caller the rights of the credential itself.
    async fn check_impersonation(&self) -> Result<(), NotReady> {
        let as_probe = |mut request: Request<Body>| {
            request.headers_mut().insert("impersonate-user", header::HeaderValue::from_static(PROBE_USER));
            fetch(&self.client, request)
        };

        let mut review = get("/apis/authentication.k8s.io/v1/selfsubjectreviews", JSON);
        *review.method_mut() = Method::POST;
        review.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON));
        *review.body_mut() = Body::from(r#"{"kind":"SelfSubjectReview","apiVersion":"authentication.k8s.io/v1"}"#);
        let mut response = as_probe(review).await?;
        if response.code.is_client_error() {
            // Before 1.28, only a refusal tells which user the server saw.
            response = as_probe(get("/api/v1/namespaces/kube-system/serviceaccounts/kubefan-probe", JSON)).await?;
        }

        let body: Value = response.json().unwrap_or_default();
        let refusal = body["message"].as_str().filter(|_| response.code == StatusCode::FORBIDDEN).unwrap_or_default();
        if body["status"]["userInfo"]["username"] == PROBE_USER || refusal.contains(&format!("User \"{PROBE_USER}\"")) {
            Ok(())
        } else if refusal.contains("cannot impersonate") {
            Err(NotReady::new("ImpersonationRefused", format!("its credential may not impersonate callers: {refusal}")))
        } else {
            let message = format!("it does not honour impersonation (a probe was answered with {})", response.code);
            Err(NotReady::new("ImpersonationIgnored", message))
        }
    }
}
