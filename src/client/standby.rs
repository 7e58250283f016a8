//! Moves requests off a route that has stopped answering, long before its keepalive gives it up.
//!
//! A request that can be repeated is sent at once, and its route is checked while the response is late. Any other is
//! sent only after the check, since nobody could tell afterwards whether it was carried out.

use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use http::{Request, Response};
use tokio::time::sleep;

use super::connection::{PooledConnection, SendError, copy_if_bodiless};
use super::connector::{Connector, RouteId};

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub(super) enum Outcome {
    Sent(Result<Response<Body>, Box<SendError>>),
    /// The request should be sent on another route.
    Stalled(Box<Request<Body>>),
}

pub(super) async fn send(
    connector: &dyn Connector,
    route: RouteId,
    connection: PooledConnection,
    request: Request<Body>,
) -> Outcome {
    let Some(copy) = copy_if_bodiless(&request).filter(|copy| copy.method().is_safe()) else {
        if connector.is_stalled(route).await {
            return Outcome::Stalled(Box::new(request));
        }
        return Outcome::Sent(connection.send(request).await);
    };

    let stalled = pin!(async {
        loop {
            sleep(CHECK_INTERVAL).await;
            if connector.is_stalled(route).await {
                break;
            }
        }
    });

    let sent = tokio::select! {
        biased;
        sent = connection.send(request) => sent,
        () = stalled => return Outcome::Stalled(Box::new(copy)),
    };
    if sent.is_err() && connector.is_stalled(route).await {
        return Outcome::Stalled(Box::new(copy));
    }
    Outcome::Sent(sent)
}
