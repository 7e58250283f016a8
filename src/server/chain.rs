//! Everything that happens to a request, in order.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use http::{HeaderValue, Request, Response, header};

use super::audit::Audit;
use super::delivery::{self, Delivery};
use super::destination::Destination;
use super::{Server, cors, limits, routes};
use crate::api::accept;
use crate::api::path::Path;
use crate::api::query::Query;
use crate::api::reply::{self, Reply};
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::server::auth::Peer;
use crate::server::proxy::Cargo;

pub fn build(server: Arc<Server>) -> Router {
    let cors = cors::layer(&server.allowed_origins);
    let router = Router::new().fallback(handle).with_state(server);
    // Outermost: a preflight has no credentials, and a page must be able to read a refusal.
    cors.into_iter().fold(router, Router::layer)
}

async fn handle(State(server): State<Arc<Server>>, request: Request<Body>) -> Response<Body> {
    let asks_upgrade = request.headers().contains_key(header::UPGRADE);
    let mut delivery = Delivery {
        audit: Audit::begin(server.clone(), &request),
        gzip: server.compresses && accept::accepts_gzip(request.headers()),
        is_long_running: false,
        permit: None,
    };
    let mut response = admit_and_serve(&server, request, &mut delivery).await.unwrap_or_else(reply::error);
    // What follows a refused upgrade on the connection was not meant as HTTP.
    if asks_upgrade && response.status() != 101 {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    delivery::deliver(&server, response, delivery)
}

async fn admit_and_serve(server: &Server, request: Request<Body>, delivery: &mut Delivery) -> Reply {
    let (mut head, body) = request.into_parts();
    limits::check_size(&head)?;
    let path = Path::parse(head.uri.path())?;
    let destination = Destination::of(&path);
    delivery.audit.door = destination.label();
    // The kubelet's probes carry no credentials.
    if let Destination::Public(page) = destination {
        return Ok(routes::public(server, page));
    }

    let peer =
        head.extensions.remove::<Arc<Peer>>().ok_or_else(|| Status::bad_request("the request came without TLS"))?;
    let caller = server.authenticator.authenticate(&peer, &mut head.headers).await?;
    delivery.audit.caller = Some(caller.clone());
    let call = Call::new(head.method, path, Query::parse(head.uri.query().unwrap_or_default()), head.headers);
    // Ahead of limits and reviews: were this ever refused or slow, the hub's own discovery would break.
    if destination == Destination::Description {
        return routes::describe(server, &call);
    }

    let door = call.access();
    let call = destination.enter(call);
    (delivery.audit.verb, delivery.is_long_running) = (call.verb(), call.is_long_running());
    // Ahead of the reviews, so that the limits also bound what one caller can make the hub do.
    delivery.permit = Some(server.limits.admit(&caller, delivery.is_long_running)?);
    let pass = crate::server::auth::Pass::enter(server.gate.clone(), caller, door).await?;
    routes::serve(server, pass, destination, call, Cargo { body, upgrade: head.extensions.remove() }).await
}
