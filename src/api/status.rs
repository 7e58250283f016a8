//! The one shape of every error.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::{Value, json};

use super::path::type_name;
use super::text::one_line;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    pub code: StatusCode,
    pub reason: Cow<'static, str>,
    pub message: String,
    pub details: Option<Box<Value>>,
}

impl Status {
    pub fn new(code: StatusCode, message: impl AsRef<str>) -> Self {
        Self { code, reason: usual_reason(code).into(), message: one_line(message.as_ref()), details: None }
    }

    pub fn bad_request(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn not_found(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn method_not_allowed(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, message)
    }

    /// Tells a client to list again.
    pub fn expired(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::GONE, message)
    }

    pub fn bad_gateway(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, message)
    }

    pub fn unavailable(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn no_such_path() -> Self {
        Self::not_found("the server could not find the requested resource")
    }

    pub fn no_such_object(group: &str, resource: &str, name: &str) -> Self {
        Self::not_found(format!("{} {name:?} not found", type_name(group, resource)))
            .with_details(json!({"name": name, "group": group, "kind": resource}))
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    /// The same error, told as part of something larger.
    pub fn within(self, context: impl std::fmt::Display) -> Self {
        Self { message: one_line(&format!("{context}: {}", self.message)), ..self }
    }

    /// Reads another server's error, whose body may be anything.
    pub fn from_reply(code: StatusCode, body: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let Some(message) = body["message"].as_str().filter(|_| body["kind"] == "Status") else {
            return Self::new(code, format!("it answered {code}"));
        };
        let mut status = Self::new(code, message);
        if let Some(reason) = body["reason"].as_str() {
            status.reason = one_line(reason).into();
        }
        status.details = body.get("details").filter(|details| details.is_object()).cloned().map(Box::new);
        status
    }

    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        self.code.is_server_error() || self.code == StatusCode::TOO_MANY_REQUESTS
    }

    pub fn retry_after_seconds(&self) -> Option<u64> {
        self.details.as_ref()?["retryAfterSeconds"].as_u64()
    }

    pub fn to_json(&self) -> Value {
        let mut status = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": self.message,
            "reason": self.reason,
            "code": self.code.as_u16(),
        });
        if let Some(details) = &self.details {
            status["details"] = (**details).clone();
        }
        status
    }
}

fn usual_reason(code: StatusCode) -> &'static str {
    match code.as_u16() {
        400 | 414 | 431 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        405 => "MethodNotAllowed",
        406 => "NotAcceptable",
        408 | 504 => "Timeout",
        409 => "Conflict",
        410 => "Expired",
        413 => "RequestEntityTooLarge",
        415 => "UnsupportedMediaType",
        422 => "Invalid",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        _ => "InternalError",
    }
}
