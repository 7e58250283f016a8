//! `Status`, the document in which the Kubernetes API reports an error.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::{Value, json};

use super::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub code: StatusCode,
    pub reason: Cow<'static, str>,
    pub message: String,
    pub details: Option<Box<Value>>,
}

impl Status {
    pub fn new(code: StatusCode, message: impl AsRef<str>) -> Self {
        Self { code, reason: default_reason(code).into(), message: one_line(message.as_ref()), details: None }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    /// Reads another server's error response, whose body may be anything.
    pub fn from_response(code: StatusCode, body: &[u8]) -> Self {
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

fn default_reason(code: StatusCode) -> &'static str {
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
