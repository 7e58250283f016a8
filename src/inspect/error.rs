//! Why a read from kubefan failed.

use std::time::Duration;

use http::StatusCode;

use crate::api::status::CauseType;

/// Causes are kept as text so that the error can be cloned.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot ask that: {0}")]
    InvalidRequest(String),
    #[error("{0:?} cannot be a name")]
    InvalidName(String),
    #[error("{0}")]
    InvalidSelector(String),
    #[error("the fleet has no resource type {name:?}{}", suggestions(.nearest))]
    UnknownType { name: String, nearest: Vec<String> },
    #[error("this context has no cluster {0:?}")]
    UnknownCluster(String),
    #[error("kubefan's answer does not say which clusters it has asked: upgrade the server")]
    NoOutcome,
    #[error("you may list none of {} ({cause})", .types.join(", "))]
    AllForbidden { types: Vec<String>, cause: String },
    #[error("cannot reach kubefan: {0}")]
    Unreachable(String),
    #[error("kubefan did not answer within {} s", .0.as_secs())]
    Timeout(Duration),
    /// kubefan, or the hub in front of it, responded with an error.
    #[error("{message}")]
    Api { code: StatusCode, message: String, causes: Vec<CauseType>, retry_after: Option<Duration> },
    #[error("kubefan's answer broke off: {0}")]
    TruncatedBody(String),
    #[error("{path} is not answered as Kubernetes would")]
    UnexpectedBody { path: String },
    #[error("it has no YAML form: {0}")]
    Yaml(String),
}

impl ReadError {
    pub fn code(&self) -> Option<StatusCode> {
        if let Self::Api { code, .. } = self { Some(*code) } else { None }
    }

    /// The status with which to pass it on.
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::InvalidRequest(_) | Self::InvalidName(_) | Self::InvalidSelector(_) => StatusCode::BAD_REQUEST,
            Self::UnknownType { .. } | Self::UnknownCluster(_) => StatusCode::NOT_FOUND,
            Self::AllForbidden { .. } => StatusCode::FORBIDDEN,
            Self::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            Self::Api { code, .. } => *code,
            Self::Unreachable(_)
            | Self::TruncatedBody(_)
            | Self::UnexpectedBody { .. }
            | Self::NoOutcome
            | Self::Yaml(_) => StatusCode::BAD_GATEWAY,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(StatusCode::FORBIDDEN)
    }

    pub(super) fn has_cause(&self, cause: CauseType) -> bool {
        matches!(self, Self::Api { causes, .. } if causes.contains(&cause))
    }

    /// Whether there is no answer because a cluster gave none. One that refuses the user or the request gave one.
    pub fn is_of_missing_cluster(&self) -> bool {
        let Self::Api { code, causes, .. } = self else { return false };
        let is_missing = |cause: &CauseType| matches!(cause, CauseType::Member(reason) if reason.is_missing());
        *code != StatusCode::BAD_REQUEST && causes.iter().any(is_missing)
    }

    /// Puts `explanation` before the server's message.
    pub(super) fn explained(mut self, explanation: &str) -> Self {
        if let Self::Api { message, .. } = &mut self {
            *message = format!("{explanation} ({message})");
        }
        self
    }

    /// How long the server asked the client to wait before it tries again.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Api { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl serde::Serialize for ReadError {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn suggestions(nearest: &[String]) -> String {
    if nearest.is_empty() { String::new() } else { format!("; the nearest: {}", nearest.join(", ")) }
}
