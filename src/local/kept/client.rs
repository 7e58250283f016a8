//! Finds or starts a kept server.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::time::timeout;

use super::PROGRAM;
use super::cleanup::enforce_limit;
use super::lock::Lock;
use super::paths::{ServerPaths, kubeconfig_files};
use super::protocol::{ANSWER_TIMEOUT, Connection, Request, Start, build};
use crate::local::settings::Settings;
use crate::local::status::{Status, Update};

pub struct Attached {
    pub status: Status,
    pub kubeconfig: PathBuf,
    pub updates: BoxStream<'static, Update>,
}

pub async fn attach(settings: Settings, keep: Duration, kubectl: String) -> anyhow::Result<Attached> {
    let start = Start { paths: ServerPaths::of(&settings)?, settings, kubectl, build: build()? };
    let socket = start.paths.socket();
    let request = Request::Attach { build: start.build.clone(), keep };
    // Commands that start at the same time wait for one server.
    let lock_path = start.paths.lock();
    let lock = tokio::task::spawn_blocking(|| Lock::acquire(lock_path)).await?;
    let lock = lock.context("cannot make a kept server's lock file")?;
    let existing = timeout(ANSWER_TIMEOUT, greet(&socket, &request)).await.ok().and_then(Result::ok);
    let is_new = existing.is_none();
    let mut connection = match existing {
        Some(connection) => connection,
        None => {
            spawn(&start).await?;
            greet(&socket, &request).await.context("the kept server does not answer")?
        }
    };

    drop(lock);
    if is_new {
        enforce_limit(&start.paths).await?;
    }

    let status: Result<Status, String> = connection.receive().await.context("the kept server has ended")?;
    let updates = stream::unfold(connection, async |mut it| Some((it.receive().await.ok()?, it))).boxed();
    Ok(Attached { status: status.map_err(anyhow::Error::msg)?, kubeconfig: start.paths.kubeconfig(), updates })
}

async fn greet(socket: &Path, request: &Request) -> std::io::Result<Connection> {
    let mut connection = Connection::new(UnixStream::connect(socket).await?);
    connection.send(request).await?;
    connection.receive::<bool>().await.map(|_| connection)
}

/// The server shares the terminal until its plugins have logged in. It then closes its output, having written an error
/// there or nothing.
async fn spawn(start: &Start) -> anyhow::Result<()> {
    let mut server = Command::new(std::env::current_exe()?);
    // It must not hold the user's folder, which may be removed or unmounted.
    server.arg0(PROGRAM).arg(serde_json::to_string(start)?).current_dir("/").stdout(Stdio::piped());
    server.env("KUBECONFIG", std::env::join_paths(kubeconfig_files(&start.settings)?).unwrap_or_default());
    let mut error = String::new();
    if let Some(mut output) = server.spawn().context("cannot start a kept server")?.stdout.take() {
        output.read_to_string(&mut error).await?;
    }
    ensure!(error.is_empty(), error);
    Ok(())
}
