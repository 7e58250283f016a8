//! The dashboard's server: an embedded page on loopback, and the answers to that page's questions.

mod assets;
mod auth;
mod error;
mod same_origin;
mod socket;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use axum::routing::get;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use self::auth::Authenticator;
use crate::inspect::Client;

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
        let client = client.with_last_known_where_allowed();
        // Only the socket has data from the fleet, so only it needs the token.
        let router = Router::new()
            .route("/socket", get(socket::open).with_state((self.authenticator.clone(), client)))
            .route("/token", get(auth::redeem_ticket).with_state(self.authenticator))
            .fallback(get(assets::serve))
            .layer(middleware::from_fn(same_origin::enforce));
        axum::serve(self.listener, router).await
    }
}
