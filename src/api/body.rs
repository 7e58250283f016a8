//! The body of a caller's request.

use std::error::Error;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::StatusCode;
use http_body_util::LengthLimitError;

use super::status::Status;

/// kube-apiserver takes 3 MiB.
const MAX_BYTES: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn read(body: Body) -> Result<Bytes, Status> {
    let too_large =
        || Status::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a request's body may have {} MiB", MAX_BYTES >> 20));
    if hyper::body::Body::size_hint(&body).lower() > MAX_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(PATIENCE, axum::body::to_bytes(body, MAX_BYTES)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(error)) if error.source().is_some_and(<dyn Error>::is::<LengthLimitError>) => Err(too_large()),
        Ok(Err(_)) => Err(Status::bad_request("the request's body breaks off")),
        Err(_) => Err(Status::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("the request's body was not complete after {PATIENCE:?}"),
        )),
    }
}
