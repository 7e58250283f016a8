//! A transport whose connector and credential source are not the default ones.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::*;
use crate::client::connector::{ConnectOptions, Connected, Connector, Protocol};
use crate::client::credentials::{CredentialSource, ResolvedCredential};

/// Serves HTTP/2 in memory. Echoes the URL and the Authorization header, with 401 under `/expired`.
#[derive(Default)]
struct InMemory {
    connections: AtomicUsize,
}

#[async_trait]
impl Connector for InMemory {
    async fn connect(&self, _: ConnectOptions) -> Result<Connected, TransportError> {
        self.connections.fetch_add(1, Ordering::SeqCst);
        let (client, server) = tokio::io::duplex(4096);
        let echo = hyper::service::service_fn(|request: Request<Incoming>| async move {
            let code = if request.uri().path().ends_with("/expired") { 401 } else { 200 };
            let text = format!("{} {}", request.uri(), request.headers()["authorization"].to_str().unwrap());
            Ok::<_, Infallible>(Response::builder().status(code).body(Body::from(text)).unwrap())
        });
        tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(server), echo));
        Ok(Connected { stream: Box::new(client), protocol: Protocol::Http2, route: None })
    }
}

/// Its token is the number of tokens that have been rejected.
#[derive(Default)]
struct CountingTokens(AtomicUsize);

#[async_trait]
impl CredentialSource for CountingTokens {
    async fn credential(&self) -> Result<Arc<ResolvedCredential>, TransportError> {
        let authorization = Some(format!("Bearer {}", self.0.load(Ordering::SeqCst)).parse().unwrap());
        Ok(Arc::new(ResolvedCredential { authorization, client_certificate: None }))
    }

    fn invalidate(&self, _: &Arc<ResolvedCredential>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

#[test]
fn a_transport_pools_the_given_connectors_streams_and_uses_the_given_credentials() {
    let connector = Arc::new(InMemory::default());
    let server = "https://member.invalid/prefix".parse().unwrap();
    let transport = Transport::from_parts(server, connector.clone(), Box::<CountingTokens>::default(), None).unwrap();

    assert_eq!(get(&transport, "/api").unwrap(), "https://member.invalid/prefix/api Bearer 0");
    assert_eq!(open(&transport, "/expired", RequestClass::Regular).unwrap().status(), 401);
    assert_eq!(get(&transport, "/api").unwrap(), "https://member.invalid/prefix/api Bearer 1");
    assert_eq!(connector.connections.load(Ordering::SeqCst), 1);

    assert_eq!(open(&transport, "/api?watch=true", RequestClass::LongRunning).unwrap().status(), 200);
    assert_eq!(connector.connections.load(Ordering::SeqCst), 2);
}
