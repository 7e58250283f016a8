//! The body of a member's answer, decompressed a little at a time.

use std::time::Duration;

use axum::body::Body;
use bytes::{Buf, Bytes};
use flate2::{Decompress, FlushDecompress};
use http::{Response, StatusCode, header};
use http_body_util::BodyExt;

use crate::api::status::Status;

/// etcd stores 1.5 MiB by default. JSON, base64 and escapes multiply that.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const STEP_BYTES: usize = 64 << 10;
const GZIP_WINDOW_BITS: u8 = 15;

pub struct Reader {
    /// Dropped at its end, which frees the stream and the decompressor.
    body: Option<Body>,
    is_gzip: bool,
    /// Present in the middle of a gzip member.
    inflater: Option<Decompress>,
    compressed: Bytes,
}

impl Reader {
    pub fn new(response: Response<Body>) -> Self {
        let is_gzip = response.headers().get(header::CONTENT_ENCODING).is_some_and(|coding| coding == "gzip");
        Self { body: Some(response.into_body()), is_gzip, inflater: None, compressed: Bytes::new() }
    }

    /// Turns anything but a success into an error that is true when kubefan says it to its own caller.
    pub async fn of_success(response: Response<Body>, patience: Duration) -> Result<Self, Status> {
        let code = response.status();
        let reader = Self::new(response);
        match code {
            StatusCode::OK | StatusCode::CREATED => Ok(reader),
            StatusCode::UNAUTHORIZED => Err(Status::unavailable("it does not accept kubefan's credential")),
            _ if code.is_client_error() || code.is_server_error() => {
                Err(Status::from_reply(code, &reader.whole(MAX_ERROR_BYTES, patience).await.unwrap_or_default()))
            }
            _ => Err(Status::bad_gateway(format!("it answered {code}"))),
        }
    }

    /// Appends some bytes, or returns false at the end. Nothing is lost if this is cancelled.
    pub async fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<bool, Status> {
        loop {
            if (self.inflater.is_some() || !self.compressed.is_empty()) && self.inflate(buffer)? {
                return Ok(true);
            }
            let Some(body) = &mut self.body else { return Ok(false) };
            match body.frame().await {
                None if self.inflater.is_some() => return Err(Status::bad_gateway("its compressed answer breaks off")),
                None => self.body = None,
                Some(Err(error)) => return Err(Status::bad_gateway(format!("its answer broke off: {error}"))),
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

    pub async fn whole(mut self, limit: usize, patience: Duration) -> Result<Vec<u8>, Status> {
        let mut buffer = Vec::new();
        let read = async {
            while self.fill(&mut buffer).await? {
                if buffer.len() > limit {
                    return Err(Status::bad_gateway(format!("its answer is larger than {} KiB", limit >> 10)));
                }
            }
            Ok(())
        };
        let stalled = |_| Status::unavailable(format!("its answer was not complete after {patience:?}"));
        tokio::time::timeout(patience, read).await.map_err(stalled)??;
        Ok(buffer)
    }

    /// Returns false once the input in hand yields no more.
    fn inflate(&mut self, buffer: &mut Vec<u8>) -> Result<bool, Status> {
        let length = buffer.len();
        buffer.reserve(STEP_BYTES);
        loop {
            let inflater = self.inflater.get_or_insert_with(|| Decompress::new_gzip(GZIP_WINDOW_BITS));
            let before = inflater.total_in();
            let outcome = inflater
                .decompress_vec(&self.compressed, buffer, FlushDecompress::None)
                .map_err(|_| Status::bad_gateway("its answer is not valid gzip"))?;
            let used = (inflater.total_in() - before) as usize;
            self.compressed.advance(used);
            if outcome == flate2::Status::StreamEnd {
                self.inflater = None;
            }
            if buffer.len() > length || self.compressed.is_empty() {
                return Ok(buffer.len() > length);
            }
            if used == 0 && self.inflater.is_some() {
                return Err(Status::bad_gateway("its answer is not valid gzip"));
            }
        }
    }
}
