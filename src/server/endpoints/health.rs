//! The paths that need no credentials: health and version.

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
            let mut response = response::bytes(TEXT, "[-]shutdown failed: the server is stopping\n");
            *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            response
        }
        PublicPath::Liveness | PublicPath::Readiness => response::bytes(TEXT, "ok"),
    }
}
