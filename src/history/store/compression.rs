//! Stored bytes: a zstd frame, followed by the CRC-32 of the plain bytes.
//!
//! A version is compressed against a base, which is an earlier version of the object or of one like it. So a read takes two
//! frames however often the object has changed, and retention can delete any version without rewriting another.

use std::cell::RefCell;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd_safe::{CCtx, DCtx};

use super::error::StoreError;
use crate::cache::frames;
use crate::history::content::Content;
use crate::members::reader::MAX_OBJECT_BYTES;

const LEVEL: i32 = 3;
/// A damaged frame may claim any size.
const MAX_PLAIN_BYTES: u64 = 4 * MAX_OBJECT_BYTES as u64;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// A version as it is read from the database.
pub struct Compressed {
    pub base: Arc<[u8]>,
    /// Empty if the version is the base.
    pub content: Vec<u8>,
}

/// Keeps the last base, which neighbours share.
#[derive(Default)]
pub struct Decompressor {
    compressed_base: Arc<[u8]>,
    base: Vec<u8>,
}

impl Decompressor {
    pub fn content(&mut self, version: &Compressed) -> Result<Content, StoreError> {
        if !Arc::ptr_eq(&self.compressed_base, &version.base) {
            self.base = decompress(&version.base, &[])?;
            self.compressed_base = version.base.clone();
        }
        let plain =
            if version.content.is_empty() { self.base.clone() } else { decompress(&version.content, &self.base)? };
        Ok(Content(plain))
    }
}

/// An empty base is none.
pub fn compress(plain: &[u8], base: &[u8]) -> Result<Vec<u8>, StoreError> {
    let frame = COMPRESSOR
        .with_borrow_mut(|context| frames::compress(plain, |out| context.compress_using_dict(out, plain, base, LEVEL)));
    Ok([&frame.ok_or(StoreError::UnreadableObject)?[..], &checksum(plain)].concat())
}

pub fn decompress(stored: &[u8], base: &[u8]) -> Result<Vec<u8>, StoreError> {
    let read = || {
        let (frame, expected) = stored.split_last_chunk()?;
        zstd_safe::get_frame_content_size(frame).ok()?.filter(|size| *size <= MAX_PLAIN_BYTES)?;
        let mut plain = Vec::new();
        DECOMPRESSOR.with_borrow_mut(|context| {
            frames::decompress(frame, &mut plain, |room| context.decompress_using_dict(room, frame, base))
        })?;
        (checksum(&plain) == *expected).then_some(plain)
    };
    read().ok_or(StoreError::DamagedVersion)
}

pub fn compress_json(value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    compress(&serde_json::to_vec(value).map_err(|_| StoreError::UnreadableObject)?, &[])
}

pub fn decompress_json<T: DeserializeOwned>(stored: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(&decompress(stored, &[])?).map_err(|_| StoreError::DamagedVersion)
}

pub fn checksum(plain: &[u8]) -> [u8; 4] {
    let mut checksum = flate2::Crc::new();
    checksum.update(plain);
    checksum.sum().to_le_bytes()
}
