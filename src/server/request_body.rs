//! The body of a caller's request.

use std::error::Error;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http_body_util::LengthLimitError;
use hyper::upgrade::OnUpgrade;

use super::error::{LimitError, ServerError};
use crate::api::error::RequestError;

/// kube-apiserver takes 3 MiB.
pub const MAX_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct RequestBody {
    pub body: Body,
    /// Yields the caller's connection after a 101.
    pub upgrade: Option<OnUpgrade>,
}

pub async fn read(body: Body) -> Result<Bytes, ServerError> {
    if hyper::body::Body::size_hint(&body).lower() > MAX_BYTES as u64 {
        return Err(LimitError::BodyTooLarge(MAX_BYTES).into());
    }
    match tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_BYTES)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(error)) if error.source().is_some_and(<dyn Error>::is::<LengthLimitError>) => {
            Err(LimitError::BodyTooLarge(MAX_BYTES).into())
        }
        Ok(Err(_)) => Err(RequestError::malformed("the request's body breaks off").into()),
        Err(_) => Err(LimitError::BodyTooSlow(TIMEOUT).into()),
    }
}
