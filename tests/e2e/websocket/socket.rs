//! A WebSocket client with the address and the credential of a lab [`Client`].

use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http::HeaderMap;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};
use xtask::{Client, Reply};

pub const BINARY: &str = "binary.k8s.io";
pub const BASE64: &str = "base64.binary.k8s.io";
pub const PROTOCOL: &str = "sec-websocket-protocol";
pub const HANDSHAKE: [(&str, &str); 4] = [
    ("connection", "Upgrade"),
    ("upgrade", "websocket"),
    ("sec-websocket-version", "13"),
    ("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="),
];

pub fn token_protocol(token: &str) -> String {
    format!("base64url.bearer.authorization.k8s.io.{}", URL_SAFE_NO_PAD.encode(token))
}

/// The answer to a handshake that is expected to fail. tungstenite would not read all of its body.
#[track_caller]
pub fn refusal(client: &Client, path: &str, headers: &[(&str, &str)]) -> Reply {
    let all = HANDSHAKE.iter().chain(headers);
    all.fold(client.clone(), |client, (name, value)| client.with_header(name, value)).get(path)
}

pub struct Socket {
    /// Of the 101.
    pub headers: HeaderMap,
    pub inner: WebSocket<StreamOwned<ClientConnection, TcpStream>>,
}

impl Socket {
    #[track_caller]
    pub fn open(client: &Client, path: &str, headers: &[(&str, &str)]) -> Socket {
        match Socket::try_open(client, path, headers) {
            Ok(socket) => socket,
            Err(error) => panic!("{}{path} with {headers:?}: {error}", client.url()),
        }
    }

    /// Unless `headers` has one, the Origin is the server's own, as from clients that are no browser.
    pub fn try_open(client: &Client, path: &str, headers: &[(&str, &str)]) -> Result<Socket, String> {
        let user = client.kubeconfig_json("lab")["users"][0]["user"].take();
        let mut request = format!("{}{path}", client.url().replace("https:", "wss:")).into_client_request().unwrap();
        let origin = format!("https://127.0.0.1:{}", client.port());
        let bearer = user["token"].as_str().map(|token| format!("Bearer {token}"));
        let defaults =
            [("origin", origin.as_str())].into_iter().chain(bearer.as_deref().map(|it| ("authorization", it)));
        for (name, value) in defaults.chain(headers.iter().copied()) {
            request.headers_mut().insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
        }
        match tungstenite::client(request, connect(client, &user)) {
            Ok((inner, response)) => Ok(Socket { headers: response.into_parts().0.headers, inner }),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn protocol(&self) -> Option<&str> {
        self.headers.get(PROTOCOL).map(|protocol| protocol.to_str().unwrap())
    }

    /// The next message that is no ping.
    #[track_caller]
    pub fn message(&mut self) -> Message {
        loop {
            match self.inner.read().unwrap() {
                Message::Ping(_) => {}
                message => return message,
            }
        }
    }

    /// The next message, which must be one whole event as text.
    #[track_caller]
    pub fn event(&mut self) -> Value {
        match self.message() {
            Message::Text(text) => serde_json::from_str(&text).unwrap(),
            other => panic!("not an event: {other:?}"),
        }
    }

    /// The next events as in `ADDED web@east`, sorted, since members' events come in no order.
    #[track_caller]
    pub fn changes(&mut self, count: usize) -> Vec<String> {
        let mut changes = Vec::new();
        while changes.len() < count {
            let event = self.event();
            let kind = event["type"].as_str().unwrap();
            let name = event["object"]["metadata"]["name"].as_str();
            if kind != "BOOKMARK" {
                changes.push(format!("{kind} {}", name.unwrap_or_default()));
            }
        }
        changes.sort();
        changes
    }

    /// The code of the next message, which must be a close.
    #[track_caller]
    pub fn close_code(&mut self) -> u16 {
        match self.message() {
            Message::Close(Some(frame)) => frame.code.into(),
            other => panic!("not a close: {other:?}"),
        }
    }
}

fn connect(client: &Client, user: &Value) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(client.authority_pem().as_bytes()).flatten());
    let builder = ClientConfig::builder_with_provider(default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let pem = |field: &str| user[field].as_str().map(|data| STANDARD.decode(data).unwrap());
    let config = match pem("client-certificate-data").zip(pem("client-key-data")) {
        Some((certificate, key)) => {
            let chain = CertificateDer::pem_slice_iter(&certificate).flatten().collect();
            builder.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(&key).unwrap()).unwrap()
        }
        None => builder.with_no_client_auth(),
    };
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, client.port())).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    let name = ServerName::try_from("127.0.0.1").unwrap();
    StreamOwned::new(ClientConnection::new(Arc::new(config), name).unwrap(), socket)
}
