//! One cluster's API as the commands use it: small JSON calls, each with a deadline, whose errors say who failed.

use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::api::accept::JSON;
use crate::client::{Endpoint, RequestClass, Transport};

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 256 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// `None` when no usable answer came, so that the request may or may not have taken effect.
    pub code: Option<StatusCode>,
    message: String,
}

impl ApiError {
    pub fn is(&self, code: StatusCode) -> bool {
        self.code == Some(code)
    }
}

#[derive(Clone)]
pub struct Api {
    title: String,
    prefix: String,
    transport: Transport,
}

impl Api {
    /// `title` names the cluster in messages, as in "the hub".
    pub fn new(title: &str, endpoint: &Endpoint) -> anyhow::Result<Self> {
        let transport = Transport::new(endpoint).with_context(|| format!("cannot use the kubeconfig of {title}"))?;
        Ok(Self { title: title.to_owned(), prefix: String::new(), transport })
    }

    /// The API that this one proxies under `prefix`.
    pub fn behind(&self, prefix: String, title: String) -> Self {
        Self { title, prefix, transport: self.transport.clone() }
    }

    pub async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.call(Method::GET, path, JSON, None).await
    }

    pub async fn find(&self, path: &str) -> Result<Option<Value>, ApiError> {
        unless_absent(self.get(path).await)
    }

    pub async fn list(&self, collection: &str, label_selector: &str) -> Result<Vec<Value>, ApiError> {
        let selector: String = form_urlencoded::byte_serialize(label_selector.as_bytes()).collect();
        let mut list = self.get(&format!("{collection}?labelSelector={selector}")).await?;
        Ok(list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default())
    }

    pub async fn create(&self, collection: &str, object: &Value) -> Result<Value, ApiError> {
        self.call(Method::POST, collection, JSON, Some(object)).await
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        self.call(Method::PUT, path, JSON, Some(object)).await
    }

    /// Server-side apply, which leaves alone the fields that `object` does not name.
    pub async fn apply(&self, object: &Value) -> Result<Value, ApiError> {
        self.apply_with(object, "").await
    }

    pub async fn rehearse_apply(&self, object: &Value) -> Result<Value, ApiError> {
        self.apply_with(object, "&dryRun=All").await
    }

    async fn apply_with(&self, object: &Value, options: &str) -> Result<Value, ApiError> {
        let path = format!("{}?fieldManager=kubefan-cli&force=true{options}", path_of(object));
        self.call(Method::PATCH, &path, "application/apply-patch+yaml", Some(object)).await
    }

    /// Returns whether there was anything to delete.
    pub async fn delete(&self, path: &str) -> Result<bool, ApiError> {
        Ok(unless_absent(self.call(Method::DELETE, path, JSON, None).await)?.is_some())
    }

    /// Whether the caller may make the request that these `resourceAttributes` describe.
    pub async fn allows(&self, attributes: Value) -> Result<bool, ApiError> {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        let answer = self.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// The uid of kube-system, which stays the same through every change of a cluster's address and certificates.
    pub async fn cluster_uid(&self) -> anyhow::Result<String> {
        let namespace = self.get("/api/v1/namespaces/kube-system").await?;
        let uid = namespace["metadata"]["uid"].as_str();
        Ok(uid.with_context(|| format!("{} does not answer as Kubernetes does", self.title))?.to_owned())
    }

    /// Reads an object until it is as wanted. `None` means that patience ran out.
    pub async fn await_object(
        &self,
        path: &str,
        patience: Duration,
        wanted: fn(&Value) -> bool,
    ) -> Result<Option<Value>, ApiError> {
        let start = Instant::now();
        loop {
            let object = self.get(path).await?;
            if wanted(&object) {
                return Ok(Some(object));
            }
            if start.elapsed() >= patience {
                return Ok(None);
            }
            sleep((start.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(1))).await;
        }
    }

    async fn call(&self, method: Method, path: &str, format: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let title = &self.title;
        let unanswered = |message| ApiError { code: None, message };
        // A login in a browser may take longer than any request.
        self.transport.log_in().await.map_err(|error| unanswered(format!("cannot log in to {title}: {error}")))?;
        let exchange = async {
            let request = Request::builder()
                .method(method)
                .uri(format!("{}{path}", self.prefix))
                .header(ACCEPT, JSON)
                .header(CONTENT_TYPE, format)
                .body(body.map_or_else(Body::empty, |body| Body::from(body.to_string())))
                .map_err(|error| format!("cannot ask {title} for {path:?}: {error}"))?;
            let sent = self.transport.send(request, RequestClass::Regular).await;
            let (head, body) = sent.map_err(|error| format!("cannot reach {title}: {error}"))?.into_parts();
            let read = axum::body::to_bytes(body, MAX_REPLY_BYTES).await;
            Ok((head.status, read.map_err(|error| format!("cannot read the answer of {title}: {error}"))?))
        };
        let (code, reply) = timeout(DEADLINE, exchange)
            .await
            .unwrap_or_else(|_| Err(format!("{title} did not answer within {} s", DEADLINE.as_secs())))
            .map_err(unanswered)?;
        let object = serde_json::from_slice(&reply).ok().filter(Value::is_object);
        if code.is_success() {
            return object.ok_or_else(|| unanswered(format!("{title} does not answer {path} as Kubernetes does")));
        }
        let cause = match object.as_ref().and_then(|status| status["message"].as_str()) {
            _ if code == StatusCode::UNAUTHORIZED => "it does not accept the credentials".to_owned(),
            Some(message) => message.to_owned(),
            None => String::from_utf8_lossy(&reply).chars().take(MAX_QUOTED_CHARACTERS).collect(),
        };
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        Err(ApiError { code: Some(code), message: format!("{title} answered {code}: {cause}") })
    }
}

fn unless_absent(outcome: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match outcome {
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The string at a JSON pointer, or nothing.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The elements of the array at a JSON pointer, or none.
pub fn elements<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    elements(object, "/status/conditions").iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Every kind that the commands write forms its plural with an s.
pub fn path_of(object: &Value) -> String {
    let version = text(object, "/apiVersion");
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = object["metadata"]["namespace"].as_str().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{root}/{version}/{scope}{}s/{}", text(object, "/kind").to_lowercase(), text(object, "/metadata/name"))
}

/// As in "Role kubefan-system/kubefan".
pub fn title_of(object: &Value) -> String {
    let scope = object["metadata"]["namespace"].as_str().map(|name| format!("{name}/")).unwrap_or_default();
    format!("{} {scope}{}", text(object, "/kind"), text(object, "/metadata/name"))
}
