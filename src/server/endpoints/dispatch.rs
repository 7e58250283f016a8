//! Hands an authorized request to its endpoint.

use std::sync::Arc;

use super::api_endpoint::ApiEndpoint;
use super::{cluster, fleet, metrics, own_resources, tunnel};
use crate::api::error::RequestError;
use crate::api::request_info::RequestInfo;
use crate::memory::MemoryAccount;
use crate::server::authorization::AuthorizedUser;
use crate::server::request_body::RequestBody;
use crate::server::response::ServerResult;
use crate::server::state::Server;

pub async fn dispatch(
    server: &Server,
    user: AuthorizedUser,
    endpoint: ApiEndpoint,
    info: RequestInfo,
    body: RequestBody,
    memory: &Arc<MemoryAccount>,
) -> ServerResult {
    let context = &server.fleet;
    match (endpoint, &info.resource) {
        (ApiEndpoint::Cluster { name, fleet }, _) => {
            Box::pin(cluster::serve(context, user, &name, fleet.as_deref(), &info, body)).await
        }
        (ApiEndpoint::Fleet(name), _) => Box::pin(fleet::serve(context, user, &name, &info, body, memory)).await,
        (ApiEndpoint::Mirror, Some(path)) => {
            Box::pin(fleet::serve_mirror(context, user, path, &info, body, memory)).await
        }
        (ApiEndpoint::OwnResources, Some(path)) => own_resources::serve(context.registry.clone(), user, path, &info),
        (ApiEndpoint::FleetMembers(fleet), _) => {
            own_resources::serve_members(context.registry.clone(), user, fleet, &info).await
        }
        (ApiEndpoint::Tunnel(name), _) => tunnel::serve(server, user, &name, &info, body),
        (ApiEndpoint::Metrics, _) => {
            info.require_read("/metrics")?;
            metrics::serve(server)
        }
        _ => Err(RequestError::NoSuchPath.into()),
    }
}
