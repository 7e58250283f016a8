//! What a command and a kept server say to each other, in lines of JSON.
//!
//! A command sends one `Request`. To `Attach` the server answers `true` at once, then `Result<Status, String>`, then an
//! `Update` at each change. To any other request, it closes the connection once it has given up its socket.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::paths::ServerPaths;
use crate::local::settings::Settings;

/// A server that takes longer to answer is taken to be frozen.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

/// The server's one argument.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub settings: Settings,
    pub paths: ServerPaths,
    pub kubectl: String,
    pub build: String,
}

/// Servers of other releases get these too. One that cannot read a request takes itself to be outdated.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Attach { build: String, keep: Duration },
    Stop,
}

/// Changes whenever the binary is replaced.
pub fn build() -> io::Result<String> {
    let file = std::env::current_exe()?.metadata()?;
    Ok(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), file.size(), file.modified()?))
}

pub struct Connection(BufReader<UnixStream>);

impl Connection {
    pub fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(message)? + "\n").as_bytes()).await
    }

    /// The error is `UnexpectedEof` once the other side has closed, and `InvalidData` for another message.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }
}
