//! The process of a kept server.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::paths::{ServerPaths, ports};
use super::protocol::{Connection, Request, Start};
use crate::client::kubeconfig::replace_file;
use crate::client::{allow_plugin_retries, release_terminal};
use crate::local::child::Signals;
use crate::local::server::ContextsServer;
use crate::terminal::{error_chain, print_document};

const TICK: Duration = Duration::from_millis(500);
const FIRST_COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

struct KeptServer {
    server: Arc<ContextsServer>,
    build: String,
    listener: UnixListener,
    files: Files,
}

/// Removes the server's files, unless another server has taken their names.
struct Files {
    paths: ServerPaths,
    socket_inode: u64,
}

pub async fn serve() -> anyhow::Result<ExitCode> {
    match KeptServer::start().await {
        Ok(server) => server.run().await.map(|()| ExitCode::SUCCESS),
        Err(error) => print_document(error_chain(&error).as_bytes()).map(|()| ExitCode::FAILURE),
    }
}

impl KeptServer {
    async fn start() -> anyhow::Result<Self> {
        let argument = std::env::args_os().nth(1).unwrap_or_default();
        let Start { settings, paths, kubectl, build } = serde_json::from_slice(argument.as_encoded_bytes())?;
        let ports = ports(&settings)?;
        let server = ContextsServer::start(settings, ports, kubectl)?;
        let kubeconfig = server.status().await?.kubeconfig;
        release_terminal().await;

        let socket = paths.socket();
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
        let files = Files { socket_inode: socket.metadata()?.ino(), paths };
        replace_file(&files.paths.kubeconfig(), kubeconfig.as_bytes(), None)?;

        rustix::process::setsid()?;
        let null = File::options().read(true).write(true).open("/dev/null")?;
        dup2_stdin(&null).and_then(|()| dup2_stderr(&null)).and_then(|()| dup2_stdout(&null))?;
        Ok(Self { server, build, listener, files })
    }

    async fn run(self) -> anyhow::Result<()> {
        let mut signals = Signals::catch()?;
        let mut updates = self.server.updates.subscribe();
        let mut commands = JoinSet::new();
        // The wall clock goes on while the machine is suspended.
        let mut last_use = SystemTime::now();
        let mut keep = None;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            tokio::select! {
                Some(_) = commands.join_next() => last_use = SystemTime::now(),
                Ok((stream, _)) = self.listener.accept() => match read_request(stream).await {
                    Some((connection, Some(Request::Attach { build, keep: asked }))) if build == self.build => {
                        keep = keep.max(Some(asked));
                        last_use = SystemTime::now();
                        self.files.set_expiry(last_use + keep.unwrap_or(asked));
                        allow_plugin_retries();
                        commands.spawn(serve_command(self.server.clone(), connection));
                    }
                    Some((connection, request)) => {
                        if matches!(request, Some(Request::Stop)) || have_ended(&mut commands).await {
                            // It closes with the process, so the command knows that the port is free.
                            std::mem::forget(connection);
                            return Ok(());
                        }
                        // Outdated, but commands that hold this server may finish.
                        self.files.remove();
                    }
                    None => {}
                },
                Ok(()) = updates.changed() => {
                    if let (Ok(text), true) = (updates.borrow_and_update().clone(), self.files.are_ours()) {
                        replace_file(&self.files.paths.kubeconfig(), text.as_bytes(), None)?;
                    }
                }
                _ = ticks.tick() => {
                    if self.server.server.was_used() {
                        last_use = SystemTime::now();
                        allow_plugin_retries();
                    }
                    let idle_since = if commands.is_empty() { last_use } else { SystemTime::now() };
                    let expiry = idle_since + keep.unwrap_or(FIRST_COMMAND_TIMEOUT);
                    self.files.set_expiry(expiry);
                    if commands.is_empty() && (expiry <= SystemTime::now() || !self.files.are_ours()) {
                        return Ok(());
                    }
                }
                _ = signals.next() => return Ok(()),
            }
        }
    }
}

/// Waits a little, since the next command may connect before the last one's closed connection has been read.
async fn have_ended(commands: &mut JoinSet<std::io::Result<()>>) -> bool {
    timeout(TICK, async { while commands.join_next().await.is_some() {} }).await.is_ok()
}

/// `None` if nothing came. The request is `None` if it is of another release.
async fn read_request(stream: UnixStream) -> Option<(Connection, Option<Request>)> {
    let mut connection = Connection::new(stream);
    match timeout(REQUEST_TIMEOUT, connection.receive()).await.ok()? {
        Err(error) if error.kind() != ErrorKind::InvalidData => None,
        request => Some((connection, request.ok())),
    }
}

/// Ends when the command does.
async fn serve_command(server: Arc<ContextsServer>, mut connection: Connection) -> std::io::Result<()> {
    connection.send(&true).await?;
    // The user may have changed a file since the last poll.
    let reloaded = server.reload().await;
    let mut updates = server.updates.subscribe();
    let status = reloaded.and(server.status().await);
    connection.send(&status.map_err(|error| error_chain(&error))).await?;

    loop {
        tokio::select! {
            Ok(()) = updates.changed() => {
                let update = updates.borrow_and_update().clone();
                connection.send(&update).await?;
            }
            closed = connection.receive() => return closed,
        }
    }
}

impl Files {
    fn are_ours(&self) -> bool {
        self.paths.socket().metadata().is_ok_and(|socket| socket.ino() == self.socket_inode)
    }

    fn remove(&self) {
        if self.are_ours() {
            self.paths.remove();
        }
    }

    /// It only decides which server makes room for a new one, so a failure is ignored.
    fn set_expiry(&self, expiry: SystemTime) {
        if self.are_ours() && self.paths.expiry().is_ok_and(|stored| stored != expiry) {
            let _ = self.paths.set_expiry(expiry);
        }
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        self.remove();
    }
}
