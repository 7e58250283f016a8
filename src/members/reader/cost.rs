//! What reading a member costs in memory, where it cannot be measured.
//!
//! What a member has sent and kubefan has not read waits in the HTTP/2 library, up to the stream's window, and is not
//! visible from here. So it is estimated.

/// One request to a member: its stream, its task and its decoder.
pub const STREAM_BYTES: usize = 12 << 10;
/// The window of a watch, which fills only while its events wait for the client.
pub const WATCH_WINDOW_BYTES: usize = 64 << 10;
/// The window of any other request.
pub const WINDOW_BYTES: usize = 512 << 10;
const TYPICAL_OBJECT_BYTES: usize = 5 << 10;
/// kube-apiserver compresses a response above this size, to about a tenth.
const COMPRESSED_ABOVE: usize = 128 << 10;
const DECOMPRESSOR_BYTES: usize = 48 << 10;

/// An unread page of up to `limit` objects.
pub fn page_bytes(limit: usize) -> usize {
    let plain = limit.saturating_mul(TYPICAL_OBJECT_BYTES);
    STREAM_BYTES
        + match plain > COMPRESSED_ABOVE {
            true => (plain / 10).clamp(COMPRESSED_ABOVE, WINDOW_BYTES) + DECOMPRESSOR_BYTES,
            false => plain,
        }
}
