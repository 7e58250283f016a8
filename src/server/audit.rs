//! The line that each request leaves in the log, and its count in the metrics.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use http::{Method, Request, Response, Uri};

use super::Server;
use crate::api::reply::Consulted;
use crate::api::status::Status;
use crate::api::text::one_line;
use crate::members::Caller;

/// As nginx has it: the caller left before there was an answer.
const ABANDONED: u16 = 499;
const MAX_NAMES: usize = 50;

/// Is written when it is dropped, so no way out of a request can skip it.
pub struct Audit {
    server: Arc<Server>,
    began: Instant,
    id: String,
    method: Method,
    uri: Uri,
    pub door: &'static str,
    pub verb: &'static str,
    pub caller: Option<Arc<Caller>>,
    code: u16,
    consulted: Consulted,
    pub error: String,
    pub is_aborted: bool,
}

impl Audit {
    pub fn begin(server: Arc<Server>, request: &Request<Body>) -> Self {
        let id = request.headers().get("audit-id").and_then(|id| id.to_str().ok()).unwrap_or_default();
        Self {
            server,
            began: Instant::now(),
            id: id.chars().take(64).collect(),
            method: request.method().clone(),
            uri: request.uri().clone(),
            door: "none",
            verb: if request.method() == Method::GET { "get" } else { "other" },
            caller: None,
            code: ABANDONED,
            consulted: Consulted::default(),
            error: String::new(),
            is_aborted: false,
        }
    }

    pub fn note(&mut self, response: &mut Response<Body>) {
        self.code = response.status().as_u16();
        self.consulted = response.extensions_mut().remove().unwrap_or_default();
        self.error = response.extensions_mut().remove::<Status>().map(|status| status.message).unwrap_or_default();
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        if self.door == "health" {
            return;
        }
        let (elapsed, metrics) = (self.began.elapsed(), &self.server.metrics);
        metrics.count_request(self.door, self.verb, self.code, elapsed);
        if self.is_aborted {
            metrics.count_abort(self.door);
        }
        if !self.consulted.missing.is_empty() {
            metrics.count_missing(
                self.door,
                self.code,
                &self.consulted.missing,
                &self.server.fleets.registry.snapshot(),
            );
        }
        // The query stays out: it may hold a command with its secrets.
        tracing::info!(
            target: "audit",
            audit_id = self.id,
            user = self.caller.as_ref().map(|caller| one_line(&caller.name)).unwrap_or_default(),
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

fn names(all: &[String]) -> String {
    match all.split_at_checked(MAX_NAMES) {
        Some((first, rest)) if !rest.is_empty() => format!("{},+{}", first.join(","), rest.len()),
        _ => all.join(","),
    }
}
