//! The server's errors, and their one conversion to a `Status` response.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::api::accept::JSON;
use crate::api::status::Status;
use crate::dashboard::questions::ReadError;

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
                ReadError::UnknownType { .. } => StatusCode::NOT_FOUND,
                ReadError::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
                ReadError::Api { code, .. } => *code,
                ReadError::Unreachable(_)
                | ReadError::TruncatedBody(_)
                | ReadError::UnexpectedBody { .. }
                | ReadError::Yaml(_) => StatusCode::BAD_GATEWAY,
            },
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let code = self.code();
        (code, [(CONTENT_TYPE, JSON)], Status::new(code, self.to_string()).to_json().to_string()).into_response()
    }
}
