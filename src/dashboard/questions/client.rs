//! Requests to kubefan, directly or through a hub.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::{Stream, StreamExt};
use http::header::ACCEPT;
use http::{HeaderMap, Request, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::timeout;

use super::error::ReadError;
use crate::api::accept::JSON;
use crate::client::{RequestClass, Transport};
use crate::workloads::fields::Fields;

pub const FLEET: &str = "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy";

/// A hub applies no timeout to `/proxy/` requests, so the client must.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PAGE_BYTES: usize = 1 << 30;
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Clone)]
pub struct Client(Transport);

impl Client {
    pub fn new(transport: Transport) -> Self {
        Self(transport)
    }

    /// Returns when the headers of a successful response have arrived.
    pub async fn open(&self, path: &str, accept: &str, class: RequestClass) -> Result<Response<Body>, ReadError> {
        let request = Request::get(path).header(ACCEPT, accept).body(Body::empty());
        let request = request.map_err(|error| ReadError::InvalidRequest(error.to_string()))?;
        let response = timeout(REQUEST_TIMEOUT, self.0.send(request, class))
            .await
            .map_err(|_| ReadError::Timeout(REQUEST_TIMEOUT))?;
        let response = response.map_err(|error| ReadError::Unreachable(error.to_string()))?;
        if response.status().is_success() { Ok(response) } else { Err(error_of(response).await) }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<(T, HeaderMap), ReadError> {
        let (head, body) = self.open(path, accept, RequestClass::Regular).await?.into_parts();
        let parsed = serde_json::from_slice(&read(body, MAX_PAGE_BYTES).await?);
        let unexpected = |_| ReadError::UnexpectedBody { path: path.to_owned() };
        Ok((parsed.map_err(unexpected)?, head.headers))
    }

    /// The lines of a watch, until it ends or breaks.
    pub async fn lines(&self, path: &str) -> Result<impl Stream<Item = Vec<u8>> + use<>, ReadError> {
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

async fn read(body: Body, limit: usize) -> Result<Bytes, ReadError> {
    let read = timeout(REQUEST_TIMEOUT, axum::body::to_bytes(body, limit))
        .await
        .map_err(|_| ReadError::Timeout(REQUEST_TIMEOUT))?;
    read.map_err(|error| ReadError::TruncatedBody(error.to_string()))
}

async fn error_of(response: Response<Body>) -> ReadError {
    let code = response.status();
    let body = read(response.into_body(), MAX_ERROR_BYTES).await.unwrap_or_default();
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    let message = match status.text("/message") {
        _ if code == StatusCode::UNAUTHORIZED => "the kubeconfig's credentials are not accepted".to_owned(),
        "" => format!("{code}: {:.MAX_QUOTED_CHARACTERS$}", String::from_utf8_lossy(&body).trim()),
        message => message.to_owned(),
    };
    ReadError::Api { code, message }
}
