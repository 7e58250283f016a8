//! Requests to kubefan, directly or through a hub.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::{Stream, StreamExt};
use http::header::ACCEPT;
use http::{HeaderMap, Request, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::api::accept::JSON;
use crate::client::{RequestClass, Transport};
use crate::workloads::fields::Fields;

pub const FLEET: &str = "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy";

/// A hub never cuts a request to `/proxy/`, so the deadline is ours.
const DEADLINE: Duration = Duration::from_secs(60);
const MAX_PAGE_BYTES: usize = 1 << 30;
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn unanswered(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, message)
    }

    pub fn to_status(&self) -> Value {
        let (code, message) = (self.code.as_u16(), &self.message);
        json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message})
    }

    async fn of(response: Response<Body>) -> Self {
        let code = response.status();
        let body = read(response.into_body(), MAX_ERROR_BYTES).await.unwrap_or_default();
        let status: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = match status.text("/message") {
            _ if code == StatusCode::UNAUTHORIZED => "the kubeconfig's credentials are not accepted".to_owned(),
            "" => format!("{code}: {:.MAX_QUOTED_CHARACTERS$}", String::from_utf8_lossy(&body).trim()),
            message => message.to_owned(),
        };
        Self { code, message }
    }
}

#[derive(Clone)]
pub struct Client(Transport);

impl Client {
    pub fn new(transport: Transport) -> Self {
        Self(transport)
    }

    /// Returns once the headers of a successful answer are in.
    pub async fn open(&self, path: &str, accept: &str, lane: RequestClass) -> Result<Response<Body>, Failure> {
        let request = Request::get(path).header(ACCEPT, accept).body(Body::empty());
        let request =
            request.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, format!("cannot ask that: {error}")))?;
        let response = timeout(DEADLINE, self.0.send(request, lane)).await.map_err(|_| late())?;
        let response = response.map_err(|error| Failure::unanswered(format!("cannot reach kubefan: {error}")))?;
        if response.status().is_success() { Ok(response) } else { Err(Failure::of(response).await) }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<(T, HeaderMap), Failure> {
        let (head, body) = self.open(path, accept, RequestClass::Regular).await?.into_parts();
        let parsed = serde_json::from_slice(&read(body, MAX_PAGE_BYTES).await?);
        let foreign = |_| Failure::unanswered(format!("{path} is not answered as Kubernetes would"));
        Ok((parsed.map_err(foreign)?, head.headers))
    }

    /// The lines of a watch, until it ends or breaks.
    pub async fn lines(&self, path: &str) -> Result<impl Stream<Item = Vec<u8>> + use<>, Failure> {
        let chunks = self.open(path, JSON, RequestClass::LongRunning).await?.into_body().into_data_stream();
        let lines = chunks.scan(Vec::new(), |unfinished, chunk| {
            let lines = chunk.ok().map(|chunk| {
                let mut lines = Vec::new();
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    unfinished.extend_from_slice(piece);
                    lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(unfinished)));
                }
                futures::stream::iter(lines)
            });
            std::future::ready(lines)
        });
        Ok(lines.flatten())
    }
}

async fn read(body: Body, limit: usize) -> Result<Bytes, Failure> {
    let read = timeout(DEADLINE, axum::body::to_bytes(body, limit)).await.map_err(|_| late())?;
    read.map_err(|error| Failure::unanswered(format!("kubefan's answer broke off: {error}")))
}

fn late() -> Failure {
    Failure::new(StatusCode::GATEWAY_TIMEOUT, format!("kubefan did not answer within {} s", DEADLINE.as_secs()))
}
