//! The interface through which a `Transport` opens connections.

use std::sync::Arc;

use async_trait::async_trait;
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncRead, AsyncWrite};

use super::error::TransportError;

/// Opens byte streams to one API server.
#[async_trait]
pub trait Connector: Send + Sync {
    /// The transport sets no timeout on this call, so an implementation needs its own.
    async fn connect(&self, options: ConnectOptions) -> Result<Connected, TransportError>;

    /// Whether this route does not answer while another does.
    async fn is_stalled(&self, _route: RouteId) -> bool {
        false
    }
}

/// One of several ways to the same server, such as one agent's tunnel.
pub type RouteId = u64;

pub struct Connected {
    /// Ready for HTTP.
    pub stream: Stream,
    pub protocol: Protocol,
    /// `None` if the connector has only one.
    pub route: Option<RouteId>,
}

pub struct ConnectOptions {
    pub client_certificate: Option<Arc<CertifiedKey>>,
    /// `Http1` for a request that upgrades its connection, which HTTP/2 cannot do.
    pub max_protocol: Protocol,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    Http2,
}

pub type Stream = Box<dyn Io>;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
