//! Everything that happens to a request, in order.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use http::{HeaderValue, Request, Response, header};
use tracing::Instrument;

use super::authentication::{AuthenticationMethod, Peer};
use super::authorization::AuthorizedUser;
use super::connection::Connection;
use super::endpoints::{self, ApiEndpoint};
use super::filters::audit::Audit;
use super::filters::response_writer::ResponseWriter;
use super::filters::{cors, memory, request_size};
use super::request_body::RequestBody;
use super::response::{self, ServerResult};
use super::state::Server;
use super::websocket::{WebSocketRead, check_origin};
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
    let mut writer =
        ResponseWriter { audit, gzip, is_long_running: false, is_websocket: false, permit: None, memory: None };
    let mut websocket = None;
    let response = serve(&server, request, &mut writer, &mut websocket).instrument(span).await;
    let mut response = writer.write(&server, response.unwrap_or_else(response::error)).await;
    if let Some(websocket) = websocket {
        response = websocket.accept(response, &server.lifecycle);
    }
    // Whatever follows a refused upgrade on the connection was not meant as HTTP.
    if is_upgrade && response.status() != 101 {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn serve(
    server: &Server,
    request: Request<Body>,
    writer: &mut ResponseWriter,
    websocket: &mut Option<Box<WebSocketRead>>,
) -> ServerResult {
    let (mut head, body) = request.into_parts();
    let head_bytes = request_size::check(&head)?;
    let path = Path::parse(head.uri.path())?;
    let endpoint = ApiEndpoint::of(&path);
    writer.audit.endpoint = endpoint.label();
    // Before authentication: the kubelet's probes carry no credentials.
    if let ApiEndpoint::Public(path) = endpoint {
        return Ok(endpoints::health::serve(server, path));
    }

    let caller = head.extensions.remove::<Arc<Peer>>().zip(head.extensions.remove::<Arc<Connection>>());
    let (peer, connection) = caller.ok_or_else(|| RequestError::malformed("the request came without TLS"))?;
    let (user, method) = server.authenticator.authenticate(&peer, &mut head.headers).await?;
    writer.audit.user = Some(user.clone());
    match method {
        AuthenticationMethod::FrontProxy => connection.assign_to_hub(),
        _ => connection.assign_to_user(&user.name, &server.memory),
    }
    let origin_check = check_origin(&head.headers, method, &server.allowed_origins);
    let info = RequestInfo::new(head.method, path, Query::parse(head.uri.query().unwrap_or_default()), head.headers);
    // Before limits and authorization: if this were ever refused or slow, the hub's own discovery would break.
    if endpoint == ApiEndpoint::Discovery {
        writer.memory = Some(memory::admit_exempt(server, &user)?);
        return endpoints::discovery::serve(&server.fleet, &info);
    }

    let endpoint_access = info.access_spec();
    let mut info = endpoint.strip_prefix(info);
    *websocket = WebSocketRead::take(&mut info, &head.extensions).await?.map(Box::new);
    // A tunnel through the hub is open to the same pages as the hub's own exec is.
    if websocket.is_some() || !matches!(method, AuthenticationMethod::FrontProxy) {
        origin_check?;
    }
    writer.audit.verb = info.verb();
    writer.is_long_running = info.is_long_running();
    writer.is_websocket = websocket.is_some();
    writer.gzip = writer.gzip && websocket.is_none();
    // Before authorization, so that the limits also bound how many reviews one user can ask of the hub.
    writer.permit = Some(server.limits.admit(&user, writer.is_long_running)?);
    let (account, _) = writer.memory.insert(match endpoint {
        ApiEndpoint::Metrics => memory::admit_exempt(server, &user)?,
        _ => memory::admit(server, &user, memory::request_bytes(server, &endpoint, &info, head_bytes, &body)).await?,
    });
    let user = AuthorizedUser::authorize(server.authorizer.clone(), user, endpoint_access).await?;
    let body = RequestBody { body, upgrade: head.extensions.remove() };
    endpoints::dispatch(server, user, endpoint, info, body, account).await
}
