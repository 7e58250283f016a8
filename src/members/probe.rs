//! Keeps a server's health and discovery, off the request path.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Body;
use http::{Method, Request, StatusCode, header};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::link::{Fault, Health, Link};
use super::survey::{Survey, ask, get};
use crate::api::accept::JSON;

/// What seldom changes is read this often, and whenever the server comes back.
const THOROUGH_INTERVAL: Duration = Duration::from_secs(60);
/// Callers can ask for a probe, but not for more than this allows.
const MIN_GAP: Duration = Duration::from_millis(100);
const PROBE_USER: &str = "kubefan:impersonation-probe";

pub(super) struct Probe {
    link: Arc<Link>,
    impersonates: bool,
    survey: Survey,
    last_thorough: Option<Instant>,
}

impl Probe {
    pub fn new(link: Arc<Link>, impersonates: bool) -> Self {
        Self { link, impersonates, survey: Survey::default(), last_thorough: None }
    }

    pub async fn run(mut self, interval: impl Fn() -> Duration) {
        let link = self.link.clone();
        let mut failures = 0u32;
        loop {
            let wanted = link.surveys_wanted.load(Ordering::SeqCst);
            let asked = wanted > *link.surveys_done.borrow();
            match Box::pin(self.examine(asked)).await {
                Ok(health) => {
                    failures = 0;
                    link.report(health);
                }
                Err(fault) => {
                    failures = failures.saturating_add(1);
                    self.last_thorough = None;
                    link.fail(fault);
                }
            }
            link.surveys_done.send_replace(wanted);
            // Most faults are brief, so the first attempts follow each other closely.
            let pause = if failures == 0 { interval() } else { Duration::from_millis(250 << failures.min(4)) };
            sleep(MIN_GAP).await;
            let _ = timeout(pause, link.probe_wanted.notified()).await;
        }
    }

    async fn examine(&mut self, asked: bool) -> Result<Health, Fault> {
        if let Some(transport) = &self.link.transport {
            transport.log_in().await?;
        }
        self.check_readiness().await?;
        let previous = self.link.health();
        let thorough = self.last_thorough.is_none_or(|last| last.elapsed() > THOROUGH_INTERVAL);
        let catalog = self.survey.catalog(&self.link, thorough || asked).await?;
        let mut version = previous.version.clone();
        if thorough {
            let answer = ask(&self.link, get("/version", JSON)).await?;
            let document = answer.json().filter(|document| document["gitVersion"].is_string());
            version = document.map(Arc::new).or(version);
            if self.impersonates {
                self.check_impersonation().await?;
            }
            self.last_thorough = Some(Instant::now());
        }
        let message = "it answers, and its discovery is known".to_owned();
        Ok(Health { ready: true, reason: "Ready", message, since: Timestamp::now(), catalog: Some(catalog), version })
    }

    /// A server that hides `/readyz` is judged by its discovery. One that is shutting down still serves, and has peers.
    async fn check_readiness(&self) -> Result<(), Fault> {
        let answer = ask(&self.link, get("/readyz?exclude=shutdown", "*/*")).await?;
        if !answer.code.is_server_error() {
            return Ok(());
        }
        let report = String::from_utf8_lossy(&answer.body);
        let failed: Vec<&str> = report.lines().filter_map(|line| line.strip_prefix("[-]")?.split(' ').next()).collect();
        let detail = if failed.is_empty() { String::new() } else { format!("; failing: {}", failed.join(", ")) };
        Err(Fault::new("Unhealthy", format!("its /readyz answers {}{detail}", answer.code)))
    }

    /// A gateway that drops the headers would give each caller the rights of the credential itself.
    async fn check_impersonation(&self) -> Result<(), Fault> {
        let as_probe = |mut request: Request<Body>| {
            request.headers_mut().insert("impersonate-user", header::HeaderValue::from_static(PROBE_USER));
            ask(&self.link, request)
        };
        let mut review = get("/apis/authentication.k8s.io/v1/selfsubjectreviews", JSON);
        *review.method_mut() = Method::POST;
        review.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON));
        *review.body_mut() = Body::from(r#"{"kind":"SelfSubjectReview","apiVersion":"authentication.k8s.io/v1"}"#);
        let mut answer = as_probe(review).await?;
        if answer.code.is_client_error() {
            // Before 1.28, only a refusal tells who the server took us for.
            answer = as_probe(get("/api/v1/namespaces/kube-system/serviceaccounts/kubefan-probe", JSON)).await?;
        }
        let body: Value = answer.json().unwrap_or_default();
        let refusal = body["message"].as_str().filter(|_| answer.code == StatusCode::FORBIDDEN).unwrap_or_default();
        if body["status"]["userInfo"]["username"] == PROBE_USER || refusal.contains(&format!("User \"{PROBE_USER}\"")) {
            Ok(())
        } else if refusal.contains("cannot impersonate") {
            Err(Fault::new("ImpersonationRefused", format!("its credential may not impersonate callers: {refusal}")))
        } else {
            let message = format!("it does not honour impersonation (a probe was answered with {})", answer.code);
            Err(Fault::new("ImpersonationIgnored", message))
        }
    }
}
