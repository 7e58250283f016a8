//! The paths that need no credentials: health and version.

use std::sync::atomic::Ordering;

use axum::body::Body;
use http::{Response, StatusCode};

use super::api_endpoint::PublicPath;
use super::discovery::own;
use crate::server::response;
use crate::server::state::Server;

const TEXT: &str = "text/plain; charset=utf-8";

pub fn serve(server: &Server, path: PublicPath) -> Response<Body> {
    match path {
        PublicPath::Version => response::json(&own::version()),
        PublicPath::Readiness if server.lifecycle.shutdown_initiated.is_cancelled() => {
            not_ready("[-]shutdown failed: the server is stopping\n")
        }
        PublicPath::Readiness if server.lifecycle.awaits_hub.load(Ordering::Relaxed) => {
            not_ready("[-]reachability failed: the hub has not reached this pod yet\n")
        }
        PublicPath::Liveness | PublicPath::Readiness => response::bytes(TEXT, "ok"),
    }
}

fn not_ready(cause: &'static str) -> Response<Body> {
    let mut response = response::bytes(TEXT, cause);
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    response
}
