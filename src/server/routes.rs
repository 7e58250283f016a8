//! Hands a request to the part that answers it.

use axum::body::Body;
use http::{Response, StatusCode};

use super::Server;
use super::destination::{Destination, Page};
use crate::api::discovery::documents::{self, Document};
use crate::api::discovery::{openapi, own};
use crate::api::reply::{self, Reply};
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::fleet::{self, View, mirror};
use crate::server::auth::Pass;
use crate::server::inventory;
use crate::server::proxy::{self, Cargo};

const TEXT: &str = "text/plain; charset=utf-8";

pub fn public(server: &Server, page: Page) -> Response<Body> {
    match page {
        Page::Version => reply::json(&own::version()),
        Page::Readiness if server.lifecycle.leaving.is_cancelled() => {
            let mut response = reply::bytes(TEXT, "[-]shutdown failed: the server is stopping\n");
            *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            response
        }
        Page::Liveness | Page::Readiness => reply::bytes(TEXT, "ok"),
    }
}

pub fn describe(server: &Server, call: &Call) -> Reply {
    let catalog = || call.require_read("discovery").map(|()| mirror::own_catalog(&server.fleets));
    match (Document::at(&call.path), call.path.segments().as_slice()) {
        (Some(document), ["apis", ..]) => documents::serve(&catalog()?, document, &call.headers),
        (_, ["openapi", rest @ ..]) => openapi::serve(&catalog()?, rest, &call.headers),
        _ => Err(Status::no_such_path()),
    }
}

pub async fn serve(server: &Server, pass: Pass, destination: Destination, call: Call, cargo: Cargo) -> Reply {
    let fleets = &server.fleets;
    match (destination, &call.resource) {
        (Destination::Cluster(name), _) => {
            Box::pin(proxy::serve(&fleets.registry, fleets.patience, pass, &name, call, cargo)).await
        }
        (Destination::Fleet(name), _) => {
            Box::pin(fleet::serve(View::open(fleets.clone(), pass, &name).await?, call, cargo.body)).await
        }
        (Destination::Mirror, Some(path)) => Box::pin(mirror::serve(fleets, pass, path, &call)).await,
        (Destination::Inventory, Some(path)) => inventory::serve(fleets.registry.clone(), pass, path, &call),
        (Destination::Metrics, _) => call.require_read("/metrics").and_then(|()| super::metrics::scrape(server)),
        _ => Err(Status::no_such_path()),
    }
}
