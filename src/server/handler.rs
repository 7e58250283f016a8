//! Everything that happens to a request, in order.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use http::{HeaderValue, Request, Response, header};
use tracing::Instrument;

use super::authentication::Peer;
use super::authorization::AuthorizedUser;
use super::endpoints::{self, ApiEndpoint};
use super::filters::audit::Audit;
use super::filters::response_writer::ResponseWriter;
use super::filters::{cors, request_size};
use super::request_body::RequestBody;
use super::response::{self, ServerResult};
use super::state::Server;
use crate::api::accept;
use crate::api::error::RequestError;
use crate::api::path::Path;
use crate::api::query::Query;
use crate::api::request_info::RequestInfo;

pub fn router(server: Arc<Server>) -> Router {
    let cors = cors::layer(&server.allowed_origins);
    let router = Router::new().fallback(handle).with_state(server);
    // Outermost: a preflight has no credentials, and a page must be able to read a refusal.
    cors.into_iter().fold(router, Router::layer)
}

async fn handle(State(server): State<Arc<Server>>, request: Request<Body>) -> Response<Body> {
    let is_upgrade = request.headers().contains_key(header::UPGRADE);
    let audit = Audit::begin(server.clone(), &request);
    let span = audit.span.clone();
    let gzip = server.compresses && accept::accepts_gzip(request.headers());
    let mut writer = ResponseWriter { audit, gzip, is_long_running: false, permit: None };
    let mut response = serve(&server, request, &mut writer).instrument(span).await.unwrap_or_else(response::error);
    // Whatever follows a refused upgrade on the connection was not meant as HTTP.
    if is_upgrade && response.status() != 101 {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    writer.write(&server, response)
}

async fn serve(server: &Server, request: Request<Body>, writer: &mut ResponseWriter) -> ServerResult {
    let (mut head, body) = request.into_parts();
    request_size::check(&head)?;
    let path = Path::parse(head.uri.path())?;
    let endpoint = ApiEndpoint::of(&path);
    writer.audit.endpoint = endpoint.label();
    // Before authentication: the kubelet's probes carry no credentials.
    if let ApiEndpoint::Public(path) = endpoint {
        return Ok(endpoints::health::serve(server, path));
    }

    let peer = head.extensions.remove::<Arc<Peer>>();
    let peer = peer.ok_or_else(|| RequestError::malformed("the request came without TLS"))?;
    let user = server.authenticator.authenticate(&peer, &mut head.headers).await?;
    writer.audit.user = Some(user.clone());
    let info = RequestInfo::new(head.method, path, Query::parse(head.uri.query().unwrap_or_default()), head.headers);
    // Before limits and authorization: if this were ever refused or slow, the hub's own discovery would break.
    if endpoint == ApiEndpoint::Discovery {
        return endpoints::discovery::serve(&server.fleet, &info);
    }

    let endpoint_access = info.access_spec();
    let info = endpoint.strip_prefix(info);
    (writer.audit.verb, writer.is_long_running) = (info.verb(), info.is_long_running());
    // Before authorization, so that the limits also bound how many reviews one user can ask of the hub.
    writer.permit = Some(server.limits.admit(&user, writer.is_long_running)?);
    let user = AuthorizedUser::authorize(server.authorizer.clone(), user, endpoint_access).await?;
    endpoints::dispatch(server, user, endpoint, info, RequestBody { body, upgrade: head.extensions.remove() }).await
}
