//! Ends kept servers, on request or because there are too many, and removes the files of those that were killed.

use std::time::SystemTime;

use anyhow::ensure;
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::lock::Lock;
use super::paths::{MAX_SERVERS, ServerPaths, settings_id};
use super::protocol::{ANSWER_TIMEOUT, Connection, Request};
use crate::local::settings::Settings;
use crate::terminal::warn;

/// Counts of kept servers.
pub struct Stopped {
    pub ended: usize,
    pub left: usize,
}

/// Ends the user's kept servers, or only those with these settings.
pub async fn stop(only: Option<&Settings>) -> anyhow::Result<Stopped> {
    let prefix = only.map(settings_id).transpose()?.unwrap_or_default();
    let (meant, left): (Vec<_>, Vec<_>) = running().await?.into_iter().partition(|paths| paths.has_prefix(&prefix));

    let mut frozen = 0;
    for paths in &meant {
        if timeout(ANSWER_TIMEOUT, ask_to_stop(paths)).await.is_err() {
            paths.remove();
            frozen += 1;
        }
    }
    ensure!(frozen == 0, "{frozen} of {} kept servers did not answer; each ends when it next runs", meant.len());
    Ok(Stopped { ended: meant.len(), left: left.len() })
}

/// Returns when the server has closed the connection, which it does by ending.
async fn ask_to_stop(paths: &ServerPaths) -> std::io::Result<bool> {
    let mut connection = Connection::new(UnixStream::connect(paths.socket()).await?);
    connection.send(&Request::Stop).await?;
    connection.receive().await
}

/// Makes room for the server at `new`, by ending those whose time would run out first. Commands that hold one can finish.
pub async fn enforce_limit(new: &ServerPaths) -> anyhow::Result<()> {
    let mut servers = running().await?;
    let excess = servers.len().saturating_sub(MAX_SERVERS);
    servers.retain(|paths| paths != new);
    servers.sort_by_cached_key(|paths| paths.expiry().unwrap_or(SystemTime::UNIX_EPOCH));

    // A server's lock is held while a command attaches to it.
    let unlocked = servers.iter().filter_map(|paths| Some((paths, Lock::try_acquire(paths.lock())?)));
    for (paths, _lock) in unlocked.take(excess) {
        paths.remove();
        warn(format!(
            "{MAX_SERVERS} servers are kept already, for other flags or another environment, so the one with the least \
             time left is ended"
        ));
    }
    Ok(())
}

/// The servers that listen. The files of the others are removed, unless a command is starting one.
async fn running() -> anyhow::Result<Vec<ServerPaths>> {
    let mut running = Vec::new();
    for paths in ServerPaths::all()? {
        if listens(&paths).await {
            running.push(paths);
        } else if let Some(_lock) = Lock::try_acquire(paths.lock())
            && !listens(&paths).await
        {
            paths.remove();
        }
    }
    Ok(running)
}

async fn listens(paths: &ServerPaths) -> bool {
    UnixStream::connect(paths.socket()).await.is_ok()
}
