//! One new connection: TCP, the proxy's tunnel, then TLS.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower::ServiceExt;

use super::endpoint::{Endpoint, bare_host, port};
use super::error::{Reason, TransportError};
use super::proxy::Proxy;
use super::tls::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// HTTP/1.1 has no pings, so the kernel has to notice a dead peer.
const TCP_KEEPALIVE: Duration = Duration::from_secs(15);

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Stream = Box<dyn Duplex>;
pub(super) type Identity = Option<Arc<CertifiedKey>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Http1,
    Http2,
}

pub(super) struct Dialer {
    /// `host:port`, for messages.
    pub address: String,
    server: Uri,
    /// `None` for plain HTTP.
    tls_name: Option<ServerName<'static>>,
    trust: Arc<Trust>,
    proxy: Option<Proxy>,
}

impl Dialer {
    pub fn new(endpoint: &Endpoint) -> Result<Self, TransportError> {
        let server = &endpoint.server;
        let tls_name = match server.scheme_str() {
            Some("https") => Some(server_name(endpoint.tls_server_name.as_deref().unwrap_or(bare_host(server)))?),
            Some("http") => None,
            _ => return Err(TransportError::new(Reason::BadEndpoint, "the server is not an http or https URL")),
        };
        let trust = match &endpoint.authority_pem {
            _ if endpoint.insecure => Trust::Anyone,
            Some(pem) => Trust::bundle(pem)?,
            None => Trust::System,
        };
        let proxy = Proxy::choose(endpoint, |name| std::env::var(name).ok())?;
        Ok(Self { address: address(server), server: server.clone(), tls_name, trust: Arc::new(trust), proxy })
    }

    /// Connects, and says which protocol the server chose of those up to `newest`.
    pub async fn dial(&self, identity: Identity, newest: Protocol) -> Result<(Stream, Protocol), TransportError> {
        let connecting = Box::pin(async {
            let stream = match &self.proxy {
                Some(proxy) => self.through(proxy).await?,
                None => tcp(&self.server).await?,
            };
            match &self.tls_name {
                Some(name) => secure(stream, &self.trust, name.clone(), identity, newest, &self.address).await,
                None => Ok((stream, Protocol::Http1)),
            }
        });
        tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|_| {
            let route = self.proxy.as_ref().map(|proxy| format!(" through the proxy {}", address(&proxy.url)));
            let (route, seconds) = (route.unwrap_or_default(), CONNECT_TIMEOUT.as_secs());
            let message = format!("connecting to {}{route} timed out after {seconds}s", self.address);
            Err(TransportError::new(Reason::TimedOut, message))
        })
    }

    async fn through(&self, proxy: &Proxy) -> Result<Stream, TransportError> {
        let address = address(&proxy.url);
        let failed =
            |cause: String| TransportError::new(Reason::ProxyFailed, format!("the proxy {address} failed: {cause}"));
        let mut stream = tcp(&proxy.url).await.map_err(|error| failed(error.to_string()))?;
        if proxy.url.scheme_str() == Some("https") {
            // As in Go, the cluster's authority vouches for the proxy too.
            let name = server_name(bare_host(&proxy.url))?;
            let secured = secure(stream, &self.trust, name, None, Protocol::Http1, &address).await;
            (stream, _) = secured.map_err(|error| failed(error.to_string()))?;
        }
        proxy.tunnel(stream, &self.server).await.map_err(failed)
    }
}

fn address(url: &Uri) -> String {
    format!("{}:{}", url.host().unwrap_or_default(), port(url))
}

fn server_name(name: &str) -> Result<ServerName<'static>, TransportError> {
    ServerName::try_from(name.to_owned())
        .map_err(|_| TransportError::new(Reason::BadEndpoint, format!("{name:?} is not a valid TLS server name")))
}

async fn tcp(url: &Uri) -> Result<Stream, TransportError> {
    let address = address(url);
    let target = format!("http://{address}").parse().map_err(|error| TransportError::connecting(&address, &error))?;
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE));
    connector.set_keepalive_interval(Some(TCP_KEEPALIVE));
    match connector.oneshot(target).await {
        Ok(stream) => Ok(Box::new(stream.into_inner())),
        // The connector's error has no kinds, only this text.
        Err(error) if error.to_string().starts_with("dns error") => {
            Err(TransportError::new(Reason::UnknownHost, format!("cannot resolve the host {}", bare_host(url))))
        }
        Err(error) => Err(TransportError::connecting(&address, &error)),
    }
}

async fn secure(
    stream: Stream,
    trust: &Arc<Trust>,
    name: ServerName<'static>,
    identity: Identity,
    newest: Protocol,
    address: &str,
) -> Result<(Stream, Protocol), TransportError> {
    let offered: &[&[u8]] = if newest == Protocol::Http2 { &[b"h2", b"http/1.1"] } else { &[b"http/1.1"] };
    let config = trust.client_config(identity, offered).map_err(|error| TransportError::talking(address, &error))?;
    let connecting = TlsConnector::from(Arc::new(config)).connect(name, stream);
    let stream = connecting.await.map_err(|error| TransportError::talking(address, &error))?;
    let protocol = if stream.get_ref().1.alpn_protocol() == Some(b"h2") { Protocol::Http2 } else { Protocol::Http1 };
    Ok((Box::new(stream), protocol))
}
