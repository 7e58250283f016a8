//! The fleet view's discovery, OpenAPI, version and health.

use std::sync::Arc;

use http::header;

use crate::api::accept::JSON;
use crate::api::error::RequestError;
use crate::api::names::is_own_group;
use crate::api::request_info::RequestInfo;
use crate::fleet::{FleetView, discovery};
use crate::server::endpoints::discovery::documents::{self, Document};
use crate::server::endpoints::discovery::{openapi, own};
use crate::server::response::{self, ServerResult};

pub async fn serve(view: &FleetView, info: &RequestInfo) -> ServerResult {
    info.require_read("the fleet view")?;
    if let Some(document) = Document::at(&info.path) {
        return documents::serve(&discovery::catalog(view), document, &info.headers);
    }
    let document = match *info.path.segments().as_slice() {
        ["version"] => {
            return Ok(response::json(&discovery::version(view).unwrap_or_else(|| Arc::new(own::version()))));
        }
        ["healthz" | "livez" | "readyz"] => return Ok(response::bytes("text/plain", "ok")),
        ["openapi", "v2"] => return openapi_v2(view, info).await,
        ["openapi", "v3"] => openapi::index(discovery::openapi_v3_paths(view).await.into_iter()).to_string(),
        ["openapi", "v3", "api", version] => discovery::openapi_v3(view, "", version).await?,
        ["openapi", "v3", "apis", group, version] if !is_own_group(group) => {
            discovery::openapi_v3(view, group, version).await?
        }
        _ => return Err(RequestError::NoSuchPath.into()),
    };
    Ok(response::compressible(documents::with_etag(JSON, document, &info.headers)))
}

async fn openapi_v2(view: &FleetView, info: &RequestInfo) -> ServerResult {
    let accept = info.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let as_protobuf = accept.contains("protobuf");
    let content_type = if as_protobuf { "application/octet-stream" } else { JSON };
    Ok(response::compressible(response::bytes(content_type, discovery::openapi_v2(view, as_protobuf).await?)))
}
