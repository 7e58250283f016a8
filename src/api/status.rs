//! `Status`, the document in which the Kubernetes API reports an error.

use std::borrow::Cow;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outcome::Reason;
use super::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub code: StatusCode,
    pub reason: Cow<'static, str>,
    pub message: String,
    pub details: Option<Box<Value>>,
}

/// The `reason` of an entry in `details.causes`. These names are public.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CauseType {
    /// A term of the field selector is wrong.
    FieldValueInvalid,
    /// A term of the field selector has a key that this type lacks.
    FieldValueNotSupported,
    /// The other members answered, but the request or its fleet is strict.
    Strict,
    /// The entry's `field` names the member.
    #[serde(untagged)]
    Member(Reason),
}

impl Status {
    pub fn new(code: StatusCode, message: impl AsRef<str>) -> Self {
        Self { code, reason: default_reason(code).into(), message: one_line(message.as_ref()), details: None }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    /// Adds an entry to `details.causes`.
    pub fn with_cause(mut self, reason: CauseType, field: &str, message: &str) -> Self {
        let cause = json!({"reason": reason, "field": field, "message": one_line(message)});
        let details = self.details.get_or_insert_with(|| Box::new(json!({})));
        match &mut details["causes"] {
            Value::Array(causes) => causes.push(cause),
            other => *other = json!([cause]),
        }
        self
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
