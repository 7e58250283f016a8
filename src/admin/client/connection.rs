//! What lies under a command's `kube::Client`. Each request has a timeout, and each error names the cluster.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderValue, Request, Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::api::accept::JSON;
use crate::client::{RequestClass, Transport};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_RESPONSE_BYTES: usize = 256 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

pub(super) struct Connection {
    /// As in "the hub".
    pub cluster: String,
    /// Goes before each path.
    pub prefix: String,
    pub transport: Transport,
}

impl Connection {
    pub fn kube_client(self: Arc<Self>) -> kube::Client {
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let connection = self.clone();
            async move { connection.call(request.map(Body::new)).await }
        });
        kube::Client::new(service, "default")
    }

    async fn call(&self, request: Request<Body>) -> Result<Response<Body>, String> {
        let cluster = &self.cluster;
        let path = request.uri().path().to_owned();

        // Logging in is outside the timeout, since it may wait for a person at a browser.
        self.transport.log_in().await.map_err(|error| format!("cannot log in to {cluster}: {error}"))?;
        let Ok(response) = timeout(REQUEST_TIMEOUT, self.send(request)).await else {
            return Err(format!("{cluster} did not answer within {} s", REQUEST_TIMEOUT.as_secs()));
        };
        let response = response?;

        let code = response.status();
        let object = serde_json::from_slice(response.body()).ok().filter(Value::is_object);
        if code.is_success() && object.is_none() {
            return Err(format!("{cluster} does not answer {path} as Kubernetes does"));
        }
        if code.is_success() {
            return Ok(response.map(Body::from));
        }

        let message = format!("{cluster} answered {code}: {}", cause_of(&response, object.as_ref()));
        let status = json!({"code": code.as_u16(), "message": message});
        let mut failure = Response::new(Body::from(status.to_string()));
        // kube would take a redirect for a success. It reads the code from the body.
        *failure.status_mut() = StatusCode::BAD_GATEWAY;
        Ok(failure)
    }

    async fn send(&self, mut request: Request<Body>) -> Result<Response<Bytes>, String> {
        let cluster = &self.cluster;
        let target = format!("{}{}", self.prefix, request.uri());
        *request.uri_mut() = target.parse().map_err(|error| format!("cannot ask {cluster} for {target:?}: {error}"))?;
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(JSON));

        let response = self.transport.send(request, RequestClass::Regular).await;
        let (head, body) = response.map_err(|error| format!("cannot reach {cluster}: {error}"))?.into_parts();
        let body = axum::body::to_bytes(body, MAX_RESPONSE_BYTES).await;
        let body = body.map_err(|error| format!("cannot read the answer of {cluster}: {error}"))?;
        Ok(Response::from_parts(head, body))
    }
}

/// On one line. `status` is the body, if that is JSON.
fn cause_of(response: &Response<Bytes>, status: Option<&Value>) -> String {
    let cause: String = match status.and_then(|status| status["message"].as_str()) {
        _ if response.status() == StatusCode::UNAUTHORIZED => "it does not accept the credentials".to_owned(),
        Some(message) => message.to_owned(),
        None => String::from_utf8_lossy(response.body()).chars().take(MAX_QUOTED_CHARACTERS).collect(),
    };
    cause.split_whitespace().collect::<Vec<_>>().join(" ")
}
