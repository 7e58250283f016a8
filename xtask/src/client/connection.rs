//! Requests on TLS connections.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Client, Credential};
use crate::wait::TIMEOUT;

/// For many requests, at once or one after another.
#[derive(Clone)]
pub struct Connection {
    client: Arc<Client>,
    sender: http2::SendRequest<Full<Bytes>>,
}

impl Connection {
    pub(super) async fn open(client: Client) -> Result<Connection> {
        // Go's HTTP/2 window sizes, which kubectl uses.
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.initial_stream_window_size(4 << 20).initial_connection_window_size(1 << 30).max_frame_size(1 << 20);
        let (sender, connection) = builder.handshake(secure(&client).await?).await?;
        tokio::spawn(connection);
        let connection = Connection { client: Arc::new(client), sender };
        // kubefan closes a connection that sends no request.
        connection.get("/version").await?;
        Ok(connection)
    }

    pub async fn get(&self, path: &str) -> Result<Response<Incoming>> {
        self.send("GET", path, String::new()).await
    }

    pub async fn send(&self, method: &str, path: &str, body: String) -> Result<Response<Incoming>> {
        let answer = self.sender.clone().send_request(request(&self.client, method, path, body.into())?);
        Ok(tokio::time::timeout(TIMEOUT, answer).await.context("no answer")??)
    }
}

pub async fn send(client: &Client, method: &str, path: &str, body: Vec<u8>) -> Result<Response<Incoming>> {
    let request = request(client, method, path, body)?;
    tokio::time::timeout(TIMEOUT, exchange(client, request)).await.context("no answer")?
}

fn request(client: &Client, method: &str, path: &str, body: Vec<u8>) -> Result<Request<Full<Bytes>>> {
    let mut request = Request::builder().method(method);
    if client.headers.iter().all(|(name, _)| name != "user-agent") {
        request = request.header("user-agent", "kubefan-lab");
    }
    request = match client.http2 {
        true => request.uri(format!("{}{path}", client.url())),
        false => request.uri(format!("{}{path}", client.prefix)).header("host", format!("127.0.0.1:{}", client.port)),
    };
    if let Credential::Token(token) = &client.credential {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    for (name, value) in &client.headers {
        request = request.header(name, value);
    }
    Ok(request.body(body.into())?)
}

async fn secure(client: &Client) -> Result<TokioIo<TlsStream<TcpStream>>> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, client.port)).await?;
    socket.set_nodelay(true)?;
    let name = ServerName::from(std::net::IpAddr::from(Ipv4Addr::LOCALHOST));
    Ok(TokioIo::new(TlsConnector::from(Arc::new(tls(client)?)).connect(name, socket).await?))
}

async fn exchange(client: &Client, request: Request<Full<Bytes>>) -> Result<Response<Incoming>> {
    let secured = secure(client).await?;
    if client.http2 {
        let (mut sender, connection) = http2::handshake(TokioExecutor::new(), secured).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request).await?)
    } else {
        let (mut sender, connection) = http1::handshake(secured).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request).await?)
    }
}

fn tls(client: &Client) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(client.authority.as_bytes()).flatten());
    let builder =
        ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let builder = builder.with_root_certificates(roots);
    let mut config = match &client.credential {
        Credential::Certificate(identity) => {
            let (chain, key) = identity.der();
            builder.with_client_auth_cert(chain, key)?
        }
        Credential::None | Credential::Token(_) => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![if client.http2 { "h2" } else { "http/1.1" }.into()];
    Ok(config)
}
