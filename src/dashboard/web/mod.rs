//! The dashboard's server: an embedded page on loopback, and read-only access to kubefan for that page alone.

mod assets;
mod guard;
mod insight;
mod relay;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;

use self::guard::Guard;
use crate::api::accept::JSON;
use crate::api::names;
use crate::dashboard::questions::{Client, FLEET, Failure};

pub struct Dashboard {
    listener: TcpListener,
    guard: Arc<Guard>,
}

impl Dashboard {
    /// Port 0 takes any that is free.
    pub async fn bind(port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        Ok(Self { guard: Arc::new(Guard::new(listener.local_addr()?.port())?), listener })
    }

    /// Signs in whoever opens it, for as long as this process runs.
    pub fn address(&self) -> String {
        self.guard.address_with_token()
    }

    /// Signs in the first who opens it. Other users of this machine can read a browser's command line.
    pub fn single_use_address(&self) -> String {
        self.guard.address_with_ticket()
    }

    pub async fn serve(self, client: Client) -> std::io::Result<()> {
        let router = Router::new()
            .nest("/insight", insight::routes())
            .route(&format!("{}/clusters", names::PROXY_PATH), get(relay::relay))
            .route(&format!("{FLEET}/{{*path}}"), get(relay::relay))
            .with_state(client)
            // Only the routes above need the token. The page's own files hold nothing of the fleet.
            .route_layer(middleware::from_fn_with_state(self.guard.clone(), guard::require_token))
            .route("/token", get(guard::redeem_ticket).with_state(self.guard))
            .fallback(get(assets::serve))
            .layer(middleware::from_fn(guard::confine));
        axum::serve(self.listener, router).await
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.code, [(CONTENT_TYPE, JSON)], self.to_status().to_string()).into_response()
    }
}
