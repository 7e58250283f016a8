//! The line that each request leaves in the log, and its count in the metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::body::Body;
use http::{Method, Request, Response, Uri};
use tracing::Span;

use crate::api::status::Status;
use crate::api::text::one_line;
use crate::api::user::UserInfo;
use crate::server::response::ConsultedMembers;
use crate::server::state::Server;

/// nginx's code for a caller who left before there was a response.
const ABANDONED: u16 = 499;
const MAX_NAMES: usize = 50;

/// The line is written on drop, so that no return path can skip it.
pub struct Audit {
    server: Arc<Server>,
    /// Covers all work for the request. It is enabled at the level `debug` only, so other lines keep their form.
    pub span: Span,
    began: Instant,
    id: String,
    method: Method,
    uri: Uri,
    pub endpoint: &'static str,
    pub verb: &'static str,
    pub user: Option<Arc<UserInfo>>,
    pub code: u16,
    consulted: ConsultedMembers,
    pub error: String,
    pub is_aborted: bool,
}

impl Audit {
    pub fn begin(server: Arc<Server>, request: &Request<Body>) -> Self {
        let id = request.headers().get("audit-id").and_then(|id| id.to_str().ok()).unwrap_or_default();
        let id: String = id.chars().take(64).collect();
        Self {
            server,
            span: tracing::debug_span!(
                "request",
                id = span_id(&id),
                method = one_line(request.method().as_str()),
                path = one_line(request.uri().path()),
            ),
            began: Instant::now(),
            id,
            method: request.method().clone(),
            uri: request.uri().clone(),
            endpoint: "none",
            verb: if request.method() == Method::GET { "get" } else { "other" },
            user: None,
            code: ABANDONED,
            consulted: ConsultedMembers::default(),
            error: String::new(),
            is_aborted: false,
        }
    }

    pub fn record(&mut self, response: &mut Response<Body>) {
        self.code = response.status().as_u16();
        self.consulted = response.extensions_mut().remove().unwrap_or_default();
        self.error = response.extensions_mut().remove::<Status>().map(|status| status.message).unwrap_or_default();
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        if self.endpoint == "health" {
            return;
        }
        let elapsed = self.began.elapsed();
        let metrics = &self.server.metrics;
        metrics.count_request(self.endpoint, self.verb, self.code, elapsed);
        if self.is_aborted {
            metrics.count_abort(self.endpoint);
        }

        if !self.consulted.missing.is_empty() {
            metrics.count_missing(
                self.endpoint,
                self.code,
                &self.consulted.missing,
                &self.server.fleet.registry.snapshot(),
            );
        }

        let _span = self.span.enter();
        // The query stays out: it may hold a command with its secrets.
        tracing::info!(
            target: "audit",
            audit_id = self.id,
            user = self.user.as_ref().map(|user| one_line(&user.name)).unwrap_or_default(),
            method = one_line(self.method.as_str()),
            verb = self.verb,
            path = one_line(self.uri.path()),
            code = self.code,
            members = names(&self.consulted.answered),
            missing = names(&self.consulted.missing),
            error = self.error,
            milliseconds = elapsed.as_millis() as u64,
            "request",
        );
    }
}

/// The hub's audit ID, or a serial number for a request that did not come through the hub.
fn span_id(audit_id: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    if audit_id.is_empty() { NEXT.fetch_add(1, Ordering::Relaxed).to_string() } else { audit_id.to_owned() }
}

fn names(all: &[String]) -> String {
    match all.split_at_checked(MAX_NAMES) {
        Some((first, rest)) if !rest.is_empty() => format!("{},+{}", first.join(","), rest.len()),
        _ => all.join(","),
    }
}
