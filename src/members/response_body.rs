//! The body of a member's response, decompressed a little at a time.

use std::time::Duration;

use axum::body::Body;
use bytes::{Buf, Bytes};
use flate2::{Decompress, FlushDecompress};
use http::{Response, StatusCode, header};
use http_body_util::BodyExt;

use super::error::{MemberError, retry_delay};
use crate::api::status::Status;

const MAX_ERROR_BYTES: usize = 64 << 10;
const STEP_BYTES: usize = 64 << 10;
const GZIP_WINDOW_BITS: u8 = 15;

pub struct ResponseBody {
    /// Dropped at its end, which frees the stream and the decompressor.
    body: Option<Body>,
    is_gzip: bool,
    /// Present in the middle of a gzip member.
    inflater: Option<Decompress>,
    compressed: Bytes,
}

/// Fails unless the response is a success. A 401 is about kubefan's credential, so it must not reach the caller as one.
pub async fn check_success(response: Response<Body>, timeout: Duration) -> Result<Response<Body>, MemberError> {
    let code = response.status();
    let retry_after = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match code {
        StatusCode::OK | StatusCode::CREATED => Ok(response),
        StatusCode::UNAUTHORIZED => Err(MemberError::unavailable("it does not accept kubefan's credential")),
        _ if code.is_client_error() || code.is_server_error() => {
            let json =
                Box::pin(ResponseBody::new(response).read_to_end(MAX_ERROR_BYTES, timeout)).await.unwrap_or_default();
            let error = MemberError::from(Status::from_response(code, &json));
            Err(MemberError { retry_after: retry_after.map(retry_delay).or(error.retry_after), ..error })
        }
        _ => Err(MemberError::bad_response(format!("it answered {code}"))),
    }
}

impl ResponseBody {
    pub fn new(response: Response<Body>) -> Self {
        let is_gzip = response.headers().get(header::CONTENT_ENCODING).is_some_and(|coding| coding == "gzip");
        Self { body: Some(response.into_body()), is_gzip, inflater: None, compressed: Bytes::new() }
    }

    /// Whether more may arrive.
    pub fn is_open(&self) -> bool {
        self.body.is_some()
    }

    /// Appends some bytes, or returns false at the end. Nothing is lost if this is cancelled.
    pub async fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<bool, MemberError> {
        loop {
            if (self.inflater.is_some() || !self.compressed.is_empty()) && self.inflate(buffer)? {
                return Ok(true);
            }
            let Some(body) = &mut self.body else { return Ok(false) };
            match body.frame().await {
                None if self.inflater.is_some() => {
                    return Err(MemberError::bad_response("its compressed answer breaks off"));
                }
                None => self.body = None,
                Some(Err(error)) => return Err(MemberError::bad_response(format!("its answer broke off: {error}"))),
                Some(Ok(frame)) => match frame.into_data() {
                    Ok(data) if self.is_gzip => self.compressed = data,
                    Ok(data) if !data.is_empty() => {
                        buffer.extend_from_slice(&data);
                        return Ok(true);
                    }
                    _ => {}
                },
            }
        }
    }

    pub async fn read_to_end(mut self, limit: usize, timeout: Duration) -> Result<Vec<u8>, MemberError> {
        let mut buffer = Vec::new();
        let read = async {
            while self.fill(&mut buffer).await? {
                if buffer.len() > limit {
                    return Err(MemberError::bad_response(format!("its answer is larger than {} KiB", limit >> 10)));
                }
            }
            Ok(())
        };

        let stalled = |_| MemberError::unavailable(format!("its answer was not complete after {timeout:?}"));
        tokio::time::timeout(timeout, read).await.map_err(stalled)??;
        Ok(buffer)
    }

    /// Returns false if more compressed input is needed.
    fn inflate(&mut self, buffer: &mut Vec<u8>) -> Result<bool, MemberError> {
        let length = buffer.len();
        buffer.reserve(STEP_BYTES);
        loop {
            let inflater = self.inflater.get_or_insert_with(|| Decompress::new_gzip(GZIP_WINDOW_BITS));
            let before = inflater.total_in();
            let outcome = inflater
                .decompress_vec(&self.compressed, buffer, FlushDecompress::None)
                .map_err(|_| MemberError::bad_response("its answer is not valid gzip"))?;
            let used = (inflater.total_in() - before) as usize;
            self.compressed.advance(used);
            if outcome == flate2::Status::StreamEnd {
                self.inflater = None;
            }

            if buffer.len() > length || self.compressed.is_empty() {
                return Ok(buffer.len() > length);
            }
            if used == 0 && self.inflater.is_some() {
                return Err(MemberError::bad_response("its answer is not valid gzip"));
            }
        }
    }
}
