//! Answers 414 to an HTTP/2 request whose URL is too long for the `http` crate, which holds 64 KiB.
//!
//! h2 resets such a stream with PROTOCOL_ERROR before any handler sees it. Go's client, and so the hub, takes that for a
//! broken connection, and retries for minutes. h2 has no hook there, so this wrapper follows the frame headers in both
//! directions, and sends a response in place of that reset.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const CLIENT_PREFACE_BYTES: usize = 24;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const CONTINUATION: u8 = 9;
const END_STREAM_AND_HEADERS: u8 = 0b101;
const PROTOCOL_ERROR: [u8; 4] = [0, 0, 0, 1];
/// In HPACK, `:status: 414` as a literal that leaves the connection's table of headers unchanged.
const STATUS_414: [u8; 5] = *b"\x08\x03414";
/// HPACK shrinks a byte to 5 bits at best, so a smaller header block cannot hold 64 KiB.
const MIN_BLOCK_BYTES: usize = (u16::MAX as usize - 1) * 5 / 8;
const MAX_LARGE_REQUESTS: usize = 64;

pub struct LongUrlFilter<T> {
    inner: T,
    received: FrameParser,
    sent: FrameParser,
    /// Of the request whose headers are arriving.
    block_bytes: usize,
    /// The streams with a large header block that have not been answered yet.
    large_requests: VecDeque<[u8; 4]>,
    /// A response that is still to be written.
    unsent: Vec<u8>,
}

/// Finds the frame headers in one direction of a connection.
#[derive(Default)]
struct FrameParser {
    header: [u8; 9],
    filled: usize,
    payload_left: usize,
}

impl FrameParser {
    /// Calls `visit` with each frame's type, stream and length.
    fn advance(&mut self, mut bytes: &[u8], mut visit: impl FnMut(u8, [u8; 4], usize)) {
        while !bytes.is_empty() {
            let count = self.part_left().min(bytes.len());
            if self.payload_left > 0 {
                self.payload_left -= count;
            } else {
                self.header[self.filled..][..count].copy_from_slice(&bytes[..count]);
                self.filled = (self.filled + count) % self.header.len();
                if self.filled == 0 {
                    let [high, middle, low, kind, _, stream @ ..] = self.header;
                    self.payload_left = u32::from_be_bytes([0, high, middle, low]) as usize;
                    visit(kind, stream, self.payload_left);
                }
            }
            bytes = &bytes[count..];
        }
    }

    /// What is left of the current header or payload.
    fn part_left(&self) -> usize {
        if self.payload_left > 0 { self.payload_left } else { self.header.len() - self.filled }
    }

    fn is_between_frames(&self) -> bool {
        self.filled == 0 && self.payload_left == 0
    }
}

impl<T: AsyncWrite + Unpin> LongUrlFilter<T> {
    pub fn new(inner: T) -> Self {
        let received = FrameParser { payload_left: CLIENT_PREFACE_BYTES, ..FrameParser::default() };
        Self {
            inner,
            received,
            sent: FrameParser::default(),
            block_bytes: 0,
            large_requests: VecDeque::new(),
            unsent: Vec::new(),
        }
    }

    fn poll_unsent(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.inner).poll_write(context, &self.unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(self.unsent.drain(..written)),
            }
        }
        Poll::Ready(Ok(()))
    }

    /// If `bytes` begin with the reset of a large request, queues a response instead, and returns the reset's length.
    fn replace_reset(&mut self, bytes: &[u8]) -> Option<usize> {
        let reset: &[u8; 13] = bytes.first_chunk().filter(|_| self.sent.is_between_frames())?;
        let index = self.large_requests.iter().position(|stream| reset[5..9] == *stream)?;
        if reset[3] != RST_STREAM || reset[9..] != PROTOCOL_ERROR {
            return None;
        }
        let stream = self.large_requests.remove(index)?;
        self.unsent =
            [&[0, 0, STATUS_414.len() as u8, HEADERS, END_STREAM_AND_HEADERS], &stream[..], &STATUS_414].concat();
        Some(reset.len())
    }

    fn record_sent(&mut self, buffers: &[IoSlice<'_>], mut count: usize) {
        for buffer in buffers {
            let sent = &buffer[..count.min(buffer.len())];
            count -= sent.len();
            self.sent.advance(sent, |kind, stream, _| {
                if matches!(kind, HEADERS | RST_STREAM) {
                    self.large_requests.retain(|large| *large != stream);
                }
            });
        }
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for LongUrlFilter<T> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.inner).poll_read(context, buffer))?;
        this.received.advance(&buffer.filled()[before..], |kind, stream, length| {
            this.block_bytes = match kind {
                HEADERS => length,
                CONTINUATION => this.block_bytes.saturating_add(length),
                _ => return,
            };
            if this.block_bytes >= MIN_BLOCK_BYTES && !this.large_requests.contains(&stream) {
                this.large_requests.push_front(stream);
                this.large_requests.truncate(MAX_LARGE_REQUESTS);
            }
        });
        Poll::Ready(Ok(()))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for LongUrlFilter<T> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffers: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        ready!(this.poll_unsent(context))?;
        let one_part;
        let mut buffers = buffers;
        if let Some(first) =
            buffers.iter().find(|buffer| !buffer.is_empty()).filter(|_| !this.large_requests.is_empty())
        {
            if let Some(replaced) = this.replace_reset(first) {
                return Poll::Ready(Ok(replaced));
            }
            // Never past the end of a frame, so that each frame is looked at.
            one_part = [IoSlice::new(&first[..first.len().min(this.sent.part_left())])];
            buffers = &one_part;
        }

        let written = ready!(Pin::new(&mut this.inner).poll_write_vectored(context, buffers))?;
        this.record_sent(buffers, written);
        Poll::Ready(Ok(written))
    }

    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_unsent(context))?;
        Pin::new(&mut self.inner).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_unsent(context))?;
        Pin::new(&mut self.inner).poll_shutdown(context)
    }
}
