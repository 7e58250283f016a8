//! The dashboard's server: an embedded page on loopback, and read-only access to kubefan for that page alone.

mod assets;
mod auth;
mod data;
mod error;
mod narrowing;
mod proxy;
mod same_origin;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use axum::routing::get;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use self::auth::Authenticator;
use crate::api::names;
use crate::inspect::{Client, FLEET};

pub struct Dashboard {
    listener: TcpListener,
    authenticator: Arc<Authenticator>,
}

impl Dashboard {
    /// Port 0 means any free port.
    pub async fn bind(port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        Ok(Self { authenticator: Arc::new(Authenticator::new(listener.local_addr()?.port())?), listener })
    }

    /// Signs in whoever opens it, for as long as this process runs.
    pub fn address(&self) -> String {
        self.authenticator.address_with_token()
    }

    /// Signs in only once, so it is safe on a browser's command line, which other users of this machine can read.
    pub fn single_use_address(&self) -> String {
        self.authenticator.address_with_ticket()
    }

    pub async fn serve(self, client: Client) -> std::io::Result<()> {
        let router = Router::new()
            .nest("/data", data::routes())
            .route(&format!("{}/clusters", names::PROXY_PATH), get(data::clusters))
            .route(&format!("{FLEET}/{{*path}}"), get(proxy::forward))
            .with_state(client.with_last_known_where_allowed())
            // Only the routes above need the token. The static files hold no data from the fleet.
            .route_layer(middleware::from_fn_with_state(self.authenticator.clone(), auth::require_token))
            .route("/token", get(auth::redeem_ticket).with_state(self.authenticator))
            .fallback(get(assets::serve))
            .layer(middleware::from_fn(same_origin::enforce));
        axum::serve(self.listener, router).await
    }
}
