//! The default `Connector`: TCP, then a proxy tunnel if there is a proxy, then TLS.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower::ServiceExt;

use super::connector::{ConnectOptions, Connected, Connector, Protocol, Stream};
use super::endpoint::{Endpoint, bare_host, host_port};
use super::error::{Reason, TransportError};
use super::proxy::Proxy;
use super::tls::ServerVerifier;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// HTTP/1.1 has no pings, so the kernel has to notice a dead peer.
const TCP_KEEPALIVE: Duration = Duration::from_secs(15);

pub(super) struct Dialer {
    /// `host:port`, for messages.
    address: String,
    server: Uri,
    /// `None` for plain HTTP.
    tls_name: Option<ServerName<'static>>,
    verifier: Arc<ServerVerifier>,
    proxy: Option<Proxy>,
}

impl Dialer {
    /// `getenv` gives the proxy variables.
    pub fn new(endpoint: &Endpoint, getenv: impl Fn(&str) -> Option<String>) -> Result<Self, TransportError> {
        let server = &endpoint.server;
        let tls_name = match server.scheme_str() {
            Some("https") => Some(server_name(endpoint.tls_server_name.as_deref().unwrap_or(bare_host(server)))?),
            Some("http") => None,
            _ => return Err(TransportError::new(Reason::BadEndpoint, "the server is not an http or https URL")),
        };

        let verifier = match &endpoint.ca_pem {
            _ if endpoint.insecure => ServerVerifier::Insecure,
            Some(pem) => ServerVerifier::from_ca_bundle(pem).ok_or_else(|| {
                TransportError::new(Reason::BadEndpoint, "the certificate authority holds no PEM certificate")
            })?,
            None => ServerVerifier::SystemRoots,
        };
        let proxy = Proxy::for_endpoint(endpoint, getenv)?;
        Ok(Self { address: host_port(server), server: server.clone(), tls_name, verifier: Arc::new(verifier), proxy })
    }

    async fn connect_via_proxy(&self, proxy: &Proxy) -> Result<Stream, TransportError> {
        let address = host_port(&proxy.url);
        let failed =
            |cause: String| TransportError::new(Reason::ProxyFailed, format!("the proxy {address} failed: {cause}"));
        let mut stream = connect_tcp(&proxy.url).await.map_err(|error| failed(error.to_string()))?;
        if proxy.url.scheme_str() == Some("https") {
            // As in Go, the proxy's certificate is verified against the cluster's CA.
            let name = server_name(bare_host(&proxy.url))?;
            let options = ConnectOptions { client_certificate: None, max_protocol: Protocol::Http1 };
            let handshake = tls_handshake(stream, &self.verifier, name, options, &address).await;
            (stream, _) = handshake.map_err(|error| failed(error.to_string()))?;
        }
        proxy.tunnel(stream, &self.server).await.map_err(failed)
    }
}

#[async_trait]
impl Connector for Dialer {
    async fn connect(&self, options: ConnectOptions) -> Result<Connected, TransportError> {
        let proxy_address = self.proxy.as_ref().map(|proxy| host_port(&proxy.url));
        tracing::debug!(server = self.address, proxy = proxy_address, "dialing");
        let connecting = async {
            let stream = match &self.proxy {
                Some(proxy) => self.connect_via_proxy(proxy).await?,
                None => connect_tcp(&self.server).await?,
            };
            match &self.tls_name {
                Some(name) => tls_handshake(stream, &self.verifier, name.clone(), options, &self.address).await,
                None => Ok((stream, Protocol::Http1)),
            }
        };

        let result = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|_| {
            let route = proxy_address.map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default();
            let message =
                format!("connecting to {}{route} timed out after {}s", self.address, CONNECT_TIMEOUT.as_secs());
            Err(TransportError::new(Reason::TimedOut, message))
        });
        let (stream, protocol) =
            result.inspect_err(|error| tracing::debug!(server = self.address, %error, "dialing failed"))?;
        Ok(Connected { stream, protocol, route: None })
    }
}

fn server_name(name: &str) -> Result<ServerName<'static>, TransportError> {
    ServerName::try_from(name.to_owned())
        .map_err(|_| TransportError::new(Reason::BadEndpoint, format!("{name:?} is not a valid TLS server name")))
}

async fn connect_tcp(url: &Uri) -> Result<Stream, TransportError> {
    let address = host_port(url);
    let target =
        format!("http://{address}").parse().map_err(|error| TransportError::during_connect(&address, &error))?;
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE));
    connector.set_keepalive_interval(Some(TCP_KEEPALIVE));

    match connector.oneshot(target).await {
        Ok(stream) => Ok(Box::new(stream.into_inner())),
        // hyper-util's error type exposes its cause only as text.
        Err(error) if error.to_string().starts_with("dns error") => {
            Err(TransportError::new(Reason::UnknownHost, format!("cannot resolve the host {}", bare_host(url))))
        }
        Err(error) => Err(TransportError::during_connect(&address, &error)),
    }
}

async fn tls_handshake(
    stream: Stream,
    verifier: &Arc<ServerVerifier>,
    name: ServerName<'static>,
    options: ConnectOptions,
    address: &str,
) -> Result<(Stream, Protocol), TransportError> {
    let alpn: &[&[u8]] = if options.max_protocol == Protocol::Http2 { &[b"h2", b"http/1.1"] } else { &[b"http/1.1"] };
    let config = verifier.client_config(options.client_certificate, alpn);
    let config = config.map_err(|error| TransportError::after_connect(address, &error))?;
    let connecting = TlsConnector::from(Arc::new(config)).connect(name, stream);
    let stream = connecting.await.map_err(|error| TransportError::after_connect(address, &error))?;
    let protocol = if stream.get_ref().1.alpn_protocol() == Some(b"h2") { Protocol::Http2 } else { Protocol::Http1 };
    Ok((Box::new(stream), protocol))
}
