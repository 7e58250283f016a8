//! The server's errors, and their one conversion to a `Status` response.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::api::accept::JSON;
use crate::api::status::Status;

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("only the page itself may call this server")]
    CrossOrigin,
    #[error("Open the address that kubefan ui printed. It holds this run's token.")]
    Unauthenticated,
    #[error("there is no such page")]
    NoSuchPage,
}

impl WebError {
    fn code(&self) -> StatusCode {
        match self {
            Self::CrossOrigin => StatusCode::FORBIDDEN,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::NoSuchPage => StatusCode::NOT_FOUND,
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let code = self.code();
        let status = Status::new(code, self.to_string()).to_json().to_string();
        (code, [(CONTENT_TYPE, JSON)], status).into_response()
    }
}
