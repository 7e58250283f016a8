//! Admits a request to the memory budget. What a fleet's members add is reserved later, once they are known.

use std::sync::Arc;

use axum::body::{Body, HttpBody};

use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::api::user::UserInfo;
use crate::members::reader::cost;
use crate::memory::{Charge, MemoryAccount};
use crate::server::connection::ABORT;
use crate::server::endpoints::ApiEndpoint;
use crate::server::error::LimitError;
use crate::server::request_body;
use crate::server::state::Server;

/// The request's tasks and its stream.
const REQUEST_BYTES: usize = 12 << 10;
/// A URL or a header is held as sent, and again in several parsed forms.
const HEAD_COPIES: usize = 8;
/// A fleet's view and route, for each member.
const ROUTE_BYTES: usize = 64;
/// A `Cluster` as a JSON tree.
const CLUSTER_OBJECT_BYTES: usize = 6 << 10;
/// A fleet's OpenAPI document is put together in memory.
const OPENAPI_BYTES: usize = 8 << 20;

pub async fn admit(server: &Server, user: &UserInfo, bytes: usize) -> Result<(Arc<MemoryAccount>, Charge), LimitError> {
    let account = server.memory.open_account(&user.name, ABORT.get());
    let _reservation = account.reserve(bytes).await?;
    Ok((account.clone(), account.charge(bytes)))
}

/// For discovery and metrics, which must be served whatever other requests hold. Only a user who leaves her whole share
/// of these very responses unread is refused.
pub fn admit_exempt(server: &Server, user: &UserInfo) -> Result<(Arc<MemoryAccount>, Charge), LimitError> {
    // No user's name has a line break.
    let account = server.memory.open_account(&format!("\n{}", user.name), ABORT.get());
    account.check_share(0)?;
    Ok((account.clone(), account.charge(0)))
}

/// What the request holds for as long as it lasts, besides its members' pages and watches and its response.
pub fn request_bytes(
    server: &Server,
    endpoint: &ApiEndpoint,
    info: &RequestInfo,
    head_bytes: usize,
    body: &Body,
) -> usize {
    let members = server.fleet.registry.snapshot().members.len();
    let names_many = |path: &ResourcePath| info.verb() != "get" || path.subresource.is_some();
    let proxied = if info.is_long_running() { cost::WATCH_WINDOW_BYTES } else { cost::WINDOW_BYTES };
    let is_log = info.resource.as_ref().is_some_and(|path| path.subresource.as_deref() == Some("log"));
    let is_tunnel = info.is_long_running() && info.verb() != "watch";
    let of_endpoint = match endpoint {
        ApiEndpoint::Cluster { .. } if info.verb() == "get" && info.resource.is_some() && !is_log => {
            cost::page_bytes(1)
        }
        ApiEndpoint::Cluster { .. } => cost::STREAM_BYTES + proxied,
        ApiEndpoint::Fleet(_) if is_log || is_tunnel => cost::STREAM_BYTES + proxied,
        ApiEndpoint::Fleet(_) if matches!(info.path.segments()[..], ["openapi", "v2"] | ["openapi", "v3", _, ..]) => {
            OPENAPI_BYTES
        }
        ApiEndpoint::OwnResources if info.resource.as_ref().is_some_and(names_many) => members * CLUSTER_OBJECT_BYTES,
        ApiEndpoint::FleetMembers(_) => members * CLUSTER_OBJECT_BYTES,
        _ => members * ROUTE_BYTES,
    };

    let max_body = request_body::MAX_BYTES as u64;
    let body_bytes = if info.is_read() { 0 } else { body.size_hint().upper().unwrap_or(max_body).min(max_body) };
    REQUEST_BYTES + head_bytes * HEAD_COPIES + of_endpoint + body_bytes as usize
}
