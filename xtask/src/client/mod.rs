//! One user of one API: raw requests, kubectl, and a kubeconfig for anything else.

mod connection;
mod reply;

use std::path::PathBuf;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

pub use self::connection::Connection;
pub use self::reply::{Reply, Stream};
use crate::cleanup::scratch_file;
use crate::command::{Command, Output, kubefan};
use crate::pki::Identity;
use crate::programs::{self, Version};

const PROXY_API: &str = "/apis/proxy.kubefan.io/v1alpha1";

/// Cheap to derive from: the `with_` methods return a changed copy.
#[derive(Clone)]
pub struct Client {
    port: u16,
    prefix: String,
    authority: String,
    credential: Credential,
    headers: Vec<(String, String)>,
    http2: bool,
}

#[derive(Clone)]
enum Credential {
    None,
    Token(String),
    Certificate(Identity),
}

impl Client {
    /// An anonymous client of a loopback port, which trusts these PEM certificates.
    pub fn new(port: u16, authority: &str) -> Client {
        let prefix = String::new();
        let authority = authority.to_owned();
        Client { port, prefix, authority, credential: Credential::None, headers: Vec::new(), http2: false }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}{}", self.port, self.prefix)
    }

    pub fn authority_pem(&self) -> &str {
        &self.authority
    }

    pub fn anonymous(&self) -> Client {
        Client { credential: Credential::None, ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Client {
        Client { credential: Credential::Token(token.to_owned()), ..self.clone() }
    }

    pub fn with_certificate(&self, identity: Identity) -> Client {
        Client { credential: Credential::Certificate(identity), ..self.clone() }
    }

    /// This address with the other client's credential.
    pub fn with_user_of(&self, other: &Client) -> Client {
        Client { credential: other.credential.clone(), ..self.clone() }
    }

    pub fn with_port(&self, port: u16) -> Client {
        Client { port, ..self.clone() }
    }

    pub fn with_authority(&self, pem: &str) -> Client {
        Client { authority: pem.to_owned(), ..self.clone() }
    }

    /// For raw requests only, as is [`Client::with_http2`].
    pub fn with_header(&self, name: &str, value: &str) -> Client {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn with_http2(&self) -> Client {
        Client { http2: true, ..self.clone() }
    }

    /// Asks for Tables, as kubectl does.
    pub fn tables(&self) -> Client {
        self.with_header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json")
    }

    /// The API under this path.
    pub fn at(&self, prefix: &str) -> Client {
        Client { prefix: format!("{}{prefix}", self.prefix), ..self.clone() }
    }

    /// The view of the fleet `all`, from a client of the hub or of kubefan.
    pub fn fleet(&self) -> Client {
        self.named_fleet("all")
    }

    pub fn named_fleet(&self, name: &str) -> Client {
        self.at(&format!("{PROXY_API}/fleets/{name}/proxy"))
    }

    /// The per-cluster proxy, from a client of the hub or of kubefan.
    pub fn member(&self, name: &str) -> Client {
        self.at(&format!("{PROXY_API}/clusters/{name}/proxy"))
    }

    /// Sends the path as it is, on a new connection, and returns once the headers are in.
    pub fn try_open(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Result<Stream> {
        let response = crate::block_on(connection::send(self, method, path, body.into()))?;
        Ok(Stream::new(format!("{method} {}{path}", self.prefix), response))
    }

    /// An HTTP/2 connection that stays open.
    pub fn connect(&self) -> Result<Connection> {
        crate::block_on(Connection::open(self.with_http2()))
    }

    /// An error means no answer, or one that was cut off.
    pub fn try_get(&self, path: &str) -> Result<Reply> {
        self.try_open("GET", path, "")?.finish()
    }

    /// A watch or a log, to be read as it comes.
    #[track_caller]
    pub fn stream(&self, path: &str) -> Stream {
        match self.try_open("GET", path, "") {
            Ok(stream) => stream,
            Err(error) => panic!("GET {}{path}: {error:#}", self.url()),
        }
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Reply {
        match self.try_open(method, path, body).and_then(Stream::finish) {
            Ok(reply) => reply,
            Err(error) => panic!("{method} {}{path}: {error:#}", self.url()),
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.with_header("content-type", "application/json").send("POST", path, body.to_string())
    }

    /// A POST that must succeed.
    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        self.post(path, object).ok()
    }

    /// A merge patch that must succeed.
    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        self.with_header("content-type", "application/merge-patch+json").send("PATCH", path, patch.to_string()).ok()
    }

    /// A DELETE that must succeed.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.send("DELETE", path, "").ok();
    }

    /// Makes the namespace unless it exists.
    #[track_caller]
    pub fn create_namespace(&self, name: &str) {
        let reply = self.post("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
        assert!(matches!(reply.status, 201 | 409), "{reply:?}");
    }

    /// A kubeconfig with inline data. Its one cluster, user and context all have this name.
    pub fn kubeconfig_json(&self, name: &str) -> Value {
        let user = match &self.credential {
            Credential::None => json!({}),
            Credential::Token(token) => json!({"token": token}),
            Credential::Certificate(identity) => json!({
                "client-certificate-data": STANDARD.encode(&identity.certificate),
                "client-key-data": STANDARD.encode(&identity.key),
            }),
        };
        let cluster = json!({"server": self.url(), "certificate-authority-data": STANDARD.encode(&self.authority)});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        })
    }

    /// A new kubeconfig file, whose context is called `lab`.
    pub fn kubeconfig(&self) -> PathBuf {
        scratch_file("kubeconfig", format!("{:#}", self.kubeconfig_json("lab")))
    }

    /// Any program, with `KUBECONFIG` set for this client.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        Command::new(program).env("KUBECONFIG", self.kubeconfig())
    }

    #[track_caller]
    pub fn kubectl_command(&self, words: &str) -> Command {
        let programs = programs::kubernetes(Version::Current).unwrap_or_else(|error| panic!("{error:#}"));
        self.command(programs.kubectl).tuned_for_go().words(words)
    }

    /// Runs kubectl with an empty discovery cache.
    #[track_caller]
    pub fn kubectl(&self, words: &str) -> Output {
        self.kubectl_command(words).run()
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        self.kubectl_command("apply --server-side --force-conflicts --validate=false -f -").stdin(manifests).run().ok();
    }

    /// Runs kubefan with `KUBECONFIG` set for this client.
    #[track_caller]
    pub fn kubefan(&self, words: &str) -> Output {
        self.kubefan_command(words).run()
    }

    pub fn kubefan_command(&self, words: &str) -> Command {
        kubefan(words).env("KUBECONFIG", self.kubeconfig())
    }
}
