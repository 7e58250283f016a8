//! As much of SPDY/3.1 as kubectl needs from a kubelet. Streams are told apart by their order, so headers go unread.

use std::io;

use flate2::{Compress, Compression, FlushCompress};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::https::Tunnel;

const CONTROL: u32 = 0x8003_0000;
const SYN_STREAM: u32 = CONTROL | 1;
const SYN_REPLY: u32 = CONTROL | 2;
const PING: u32 = CONTROL | 6;
const FIN: u8 = 1;

pub enum Frame {
    Opened(u32),
    Data { stream: u32, bytes: Vec<u8>, last: bool },
}

pub struct Spdy {
    tunnel: Tunnel,
    headers: Compress,
}

impl Spdy {
    pub fn new(tunnel: Tunnel) -> Spdy {
        Spdy { tunnel, headers: Compress::new(Compression::default(), true) }
    }

    /// Accepts every stream and answers pings on the way.
    pub async fn next(&mut self) -> io::Result<Frame> {
        loop {
            let kind = self.tunnel.read_u32().await?;
            let sized = self.tunnel.read_u32().await?;
            let mut bytes = vec![0; sized as usize & 0xff_ffff];
            self.tunnel.read_exact(&mut bytes).await?;
            match kind {
                SYN_STREAM => {
                    let stream = u32::from_be_bytes(*bytes.first_chunk().ok_or(io::ErrorKind::InvalidData)?);
                    self.accept(stream).await?;
                    return Ok(Frame::Opened(stream));
                }
                PING => self.write(PING, 0, &bytes).await?,
                CONTROL.. => {}
                stream => return Ok(Frame::Data { stream, bytes, last: sized.to_be_bytes()[0] & FIN != 0 }),
            }
        }
    }

    pub async fn send(&mut self, stream: u32, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() { Ok(()) } else { self.write(stream, 0, bytes).await }
    }

    pub async fn close(&mut self, stream: u32) -> io::Result<()> {
        self.write(stream, FIN, &[]).await
    }

    async fn accept(&mut self, stream: u32) -> io::Result<()> {
        let mut reply = Vec::with_capacity(128);
        reply.extend(stream.to_be_bytes());
        let no_headers = 0_u32.to_be_bytes();
        self.headers.compress_vec(&no_headers, &mut reply, FlushCompress::Sync)?;
        self.write(SYN_REPLY, 0, &reply).await
    }

    async fn write(&mut self, kind: u32, flags: u8, bytes: &[u8]) -> io::Result<()> {
        let sized = u32::from(flags) << 24 | bytes.len() as u32;
        self.tunnel.write_all(&[&kind.to_be_bytes(), &sized.to_be_bytes(), bytes].concat()).await?;
        self.tunnel.flush().await
    }
}
