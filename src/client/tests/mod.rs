//! The transport against scripted servers.

mod connections;
mod credentials;
mod custom_parts;
mod retries;

use axum::body::Body;
use http::{Request, Response};
use xtask::{Answer, Authority, HttpsServer, Protocol, ReceivedRequest, block_on};

use super::{Endpoint, RequestClass, Transport, TransportError};

fn endpoint(port: u16, authority: &Authority) -> Endpoint {
    let server = format!("https://127.0.0.1:{port}").parse().unwrap();
    Endpoint { ca_pem: Some(authority.pem().into_bytes()), ..Endpoint::new(server) }
}

fn serve(
    protocol: Protocol,
    answer: impl Fn(&ReceivedRequest) -> Answer + Send + Sync + 'static,
) -> (HttpsServer, Endpoint) {
    let authority = Authority::new("ca");
    let server = HttpsServer::start(&authority.server(&[]), protocol, answer);
    let endpoint = endpoint(server.port(), &authority);
    (server, endpoint)
}

fn plain(text: &str) -> Answer {
    Answer::bytes(200, "text/plain", text.to_owned())
}

fn open(transport: &Transport, path: &str, class: RequestClass) -> Result<Response<Body>, TransportError> {
    let sending = transport.send(Request::get(path).body(Body::empty()).unwrap(), class);
    block_on(async { tokio::time::timeout(std::time::Duration::from_secs(60), sending).await }).expect("an outcome")
}

fn get(transport: &Transport, path: &str) -> Result<String, TransportError> {
    let body = open(transport, path, RequestClass::Regular)?.into_body();
    Ok(String::from_utf8(block_on(axum::body::to_bytes(body, usize::MAX)).unwrap().to_vec()).unwrap())
}
