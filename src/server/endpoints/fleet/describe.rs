//! The fleet view's discovery, OpenAPI, version and health.

use std::sync::Arc;

use http::{StatusCode, header};
use serde_json::json;
use tokio::sync::Semaphore;

use super::warnings;
use crate::api::accept::{self, JSON};
use crate::api::error::RequestError;
use crate::api::names::is_own_group;
use crate::api::outcome::OUTCOME;
use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::api::text::one_line;
use crate::fleet::{FleetView, discovery, probed_outcome};
use crate::query::list_options::ListOptions;
use crate::server::endpoints::discovery::documents::{self, Document};
use crate::server::endpoints::discovery::{openapi, own};
use crate::server::error::ServerError;
use crate::server::response::{self, ServerResult};

/// Bounds the threads and the memory that uniting the members' catalogs takes.
static UNITING: Semaphore = Semaphore::const_new(2);

pub async fn serve(view: &FleetView, info: &RequestInfo) -> ServerResult {
    info.require_read("the fleet view")?;
    if Document::at(&info.path).is_some() {
        return serve_discovery(view, info).await;
    }

    let document = match *info.path.segments().as_slice() {
        ["version"] => {
            return Ok(response::json(&discovery::version(view).unwrap_or_else(|| Arc::new(own::version()))));
        }
        ["healthz" | "livez" | "readyz"] => return Ok(response::bytes("text/plain", "ok")),
        [OUTCOME] => {
            let options = ListOptions::parse(&ResourcePath::default(), &info.query, false)?;
            return Ok(response::json(&json!(probed_outcome(view, &options)?)));
        }
        ["openapi", "v2"] => return openapi_v2(view, info).await,
        ["openapi", "v3"] => openapi::index(discovery::openapi_v3_paths(view).await?.into_iter()).to_string(),
        ["openapi", "v3", "api", version] => discovery::openapi_v3(view, "", version).await?,
        ["openapi", "v3", "apis", group, version] if !is_own_group(group) => {
            discovery::openapi_v3(view, group, version).await?
        }
        _ => return Err(RequestError::NoSuchPath.into()),
    };
    Ok(response::compressible(documents::with_etag(JSON, document, &info.headers)))
}

async fn serve_discovery(view: &FleetView, info: &RequestInfo) -> ServerResult {
    let undiscovered = match view.undiscovered_members() {
        Ok(undiscovered) => undiscovered,
        // In aggregated discovery client-go ignores a Status, and a 503's body of any kind. It quotes the text of a 502.
        Err(error) if accept::discovery_version(&info.headers)?.is_some() => {
            let mut response = response::bytes("text/plain; charset=utf-8", one_line(&error.to_string()));
            *response.status_mut() = StatusCode::BAD_GATEWAY;
            return Ok(response);
        }
        Err(error) => return Err(error.into()),
    };

    let view = view.clone();
    let path = info.path.clone();
    let headers = info.headers.clone();
    let permit = UNITING.acquire().await;

    // The largest catalogs take too long for a thread that serves requests.
    let write = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let document = Document::at(&path).ok_or(RequestError::NoSuchPath)?;
        documents::serve(&discovery::catalog(&view, document.only_group()), document, &headers)
    });
    let outcome = write.await.unwrap_or(Err(ServerError::Unavailable("the server is stopping")));
    let mut response = outcome.unwrap_or_else(response::error);
    warnings::add(&mut response, undiscovered);
    Ok(response)
}

async fn openapi_v2(view: &FleetView, info: &RequestInfo) -> ServerResult {
    let accept = info.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let as_protobuf = accept.contains("protobuf");
    let content_type = if as_protobuf { "application/octet-stream" } else { JSON };
    Ok(response::compressible(response::bytes(content_type, discovery::openapi_v2(view, as_protobuf).await?)))
}
