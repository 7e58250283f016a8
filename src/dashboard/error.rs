//! The server's errors, and their one conversion to a `Status` response.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CONTENT_TYPE, RETRY_AFTER};

use crate::api::accept::JSON;
use crate::api::status::Status;
use crate::inspect::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("only the page itself may call this server")]
    CrossOrigin,
    #[error("Open the address that kubefan ui printed. It holds this run's token.")]
    Unauthenticated,
    #[error("there is no such page")]
    NoSuchPage,
    #[error("a path may not hold `..`")]
    PathTraversal,
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl WebError {
    fn code(&self) -> StatusCode {
        match self {
            Self::CrossOrigin => StatusCode::FORBIDDEN,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::NoSuchPage => StatusCode::NOT_FOUND,
            Self::PathTraversal => StatusCode::BAD_REQUEST,
            Self::Read(error) => match error {
                ReadError::InvalidRequest(_) | ReadError::InvalidName(_) | ReadError::InvalidSelector(_) => {
                    StatusCode::BAD_REQUEST
                }
                ReadError::UnknownType { .. } | ReadError::UnknownCluster(_) => StatusCode::NOT_FOUND,
                ReadError::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
                ReadError::Api { code, .. } => *code,
                ReadError::Unreachable(_)
                | ReadError::TruncatedBody(_)
                | ReadError::UnexpectedBody { .. }
                | ReadError::NoOutcome
                | ReadError::Yaml(_) => StatusCode::BAD_GATEWAY,
                ReadError::AllForbidden { .. } => StatusCode::FORBIDDEN,
            },
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let code = self.code();
        let delay = if let Self::Read(error) = &self { error.retry_after() } else { None };
        let retry_after = delay.map(|delay| [(RETRY_AFTER, delay.as_secs().to_string())]);
        let status = Status::new(code, self.to_string()).to_json().to_string();
        (code, [(CONTENT_TYPE, JSON)], retry_after, status).into_response()
    }
}
