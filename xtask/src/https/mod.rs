//! An HTTPS server on loopback that answers by a plain function. The lab's fake servers are built on it.

mod answer;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use http::{HeaderMap, Request};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

pub(crate) use self::answer::failure;
pub use self::answer::{Answer, Tunnel};
use crate::runtime::RUNTIME;
use crate::{Identity, block_on, free_port};

/// A request as a fake server received it.
#[derive(Clone, Debug)]
pub struct ReceivedRequest {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub at: Instant,
    parameters: Vec<(String, String)>,
}

impl ReceivedRequest {
    fn new(request: &Request<Incoming>) -> ReceivedRequest {
        let query = request.uri().query().unwrap_or_default();
        ReceivedRequest {
            method: request.method().to_string(),
            path: request.uri().path().to_owned(),
            query: query.to_owned(),
            headers: request.headers().clone(),
            at: Instant::now(),
            parameters: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        }
    }

    /// Empty if absent.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters(name).first().copied().unwrap_or_default()
    }

    pub fn parameters(&self, name: &str) -> Vec<&str> {
        self.parameters.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }

    /// Empty if absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn is_watch(&self) -> bool {
        matches!(self.parameter("watch"), "true" | "1")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http1,
    /// With HTTP/1.1 for clients that ask for it.
    Http2,
}

type Handler = Arc<dyn Fn(&ReceivedRequest) -> Answer + Send + Sync>;

/// Closes its port and every connection when dropped.
pub struct HttpsServer {
    port: u16,
    calls: Arc<Mutex<Vec<ReceivedRequest>>>,
    acceptor: JoinHandle<()>,
}

impl HttpsServer {
    pub fn start(
        identity: &Identity,
        protocol: Protocol,
        answer: impl Fn(&ReceivedRequest) -> Answer + Send + Sync + 'static,
    ) -> HttpsServer {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let record = calls.clone();
        let handler: Handler = Arc::new(move |call| {
            record.lock().unwrap_or_else(PoisonError::into_inner).push(call.clone());
            answer(call)
        });
        let port = free_port();
        let tls = acceptor(identity, protocol).expect("a usable certificate");
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).expect("a free port");
        let acceptor = RUNTIME.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(serve(socket, tls.clone(), handler.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        HttpsServer { port, calls, acceptor }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Every request so far.
    pub fn calls(&self) -> Vec<ReceivedRequest> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for HttpsServer {
    fn drop(&mut self) {
        self.acceptor.abort();
        _ = block_on(&mut self.acceptor);
    }
}

fn acceptor(identity: &Identity, protocol: Protocol) -> Result<TlsAcceptor, rustls::Error> {
    let (chain, key) = identity.der();
    let builder =
        ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
    config.alpn_protocols = match protocol {
        Protocol::Http1 => vec!["http/1.1".into()],
        Protocol::Http2 => vec!["h2".into(), "http/1.1".into()],
    };
    Ok(Arc::new(config).into())
}

async fn serve(socket: TcpStream, tls: TlsAcceptor, handler: Handler) {
    _ = socket.set_nodelay(true);
    let Ok(secured) = tls.accept(socket).await else { return };
    let service = service_fn(|request| {
        let answer = handler(&ReceivedRequest::new(&request));
        async { Ok::<_, Infallible>(answer.into_response(hyper::upgrade::on(request)).await) }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    // kube-apiserver's limit.
    builder.http2().max_concurrent_streams(100);
    _ = builder.serve_connection_with_upgrades(TokioIo::new(secured), service).await;
}
