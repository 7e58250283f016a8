//! Runs the user's command against a fleet, and forwards signals to it.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{ErrorKind, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};

use super::connection::LocalFleet;
use super::status::MemberStatus;
use crate::client::kubeconfig::replace_file;
use crate::client::release_terminal;
use crate::terminal;

/// The signals that would end this process before it has removed its kubeconfig.
pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: unix::Signal,
}

impl Signals {
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
            _ = self.hangup.recv() => Signal::HUP,
        }
    }
}

/// A command's kubeconfig, and a temporary folder for it and for kubectl's cache.
pub struct CommandFiles {
    pub kubeconfig: PathBuf,
    /// Removed when this is dropped.
    folder: TempDir,
}

impl CommandFiles {
    /// Each command has its own copy even of a kept server's kubeconfig, since kubectl may change it.
    pub fn write(text: &str, named: Option<&Path>) -> anyhow::Result<Self> {
        let mut folder = tempfile::Builder::new();
        let folder = folder.prefix("kubefan-").permissions(Permissions::from_mode(0o700));
        let folder = folder.tempdir().context("cannot make a temporary folder")?;
        let kubeconfig = named.map_or(Ok(folder.path().join("kubeconfig")), std::path::absolute)?;
        replace_file(&kubeconfig, text.as_bytes(), None)?;
        Ok(Self { kubeconfig, folder })
    }
}

pub fn warn_of_unready_members(fleet: &LocalFleet) {
    for MemberStatus { name, version, .. } in &fleet.status.members {
        version.as_ref().err().inspect(|cause| terminal::warn(format_args!("cluster {name} is not ready: {cause}")));
    }
}

/// Returns the exit status that a shell would report.
pub async fn run_on_fleet(
    fleet: LocalFleet,
    program: &OsStr,
    arguments: &[OsString],
    kubeconfig: Option<&Path>,
) -> anyhow::Result<ExitCode> {
    let files = CommandFiles::write(&fleet.status.kubeconfig, kubeconfig)?;
    let has_passing_url = !fleet.has_stable_port;
    tokio::spawn(fleet.follow(Some(files.kubeconfig.clone()), drop));
    run(&files, program, arguments, has_passing_url).await
}

/// kubectl would leave a discovery cache behind for each URL that is used once, which `has_passing_url` prevents.
pub async fn run(
    files: &CommandFiles,
    program: &OsStr,
    arguments: &[OsString],
    has_passing_url: bool,
) -> anyhow::Result<ExitCode> {
    // From here on only the child process may use the terminal.
    release_terminal().await;
    let mut signals = Signals::catch()?;
    let mut command = Command::new(program);
    command.args(arguments).env("KUBECONFIG", &files.kubeconfig);
    if has_passing_url {
        command.env("KUBECACHEDIR", files.folder.path().join("cache"));
    }

    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
            terminal::print_error(&anyhow::Error::from(error).context(format!("cannot run {}", program.display())));
            return Ok(code.into());
        }
    };

    let status = loop {
        let signal = tokio::select! {
            status = child.wait() => break status?,
            signal = signals.next() => signal,
        };
        // A terminal has sent its Ctrl-C to the command already.
        let is_delivered = signal == Signal::INT && std::io::stdin().is_terminal();
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)).filter(|_| !is_delivered) {
            let _ = kill_process(pid, signal);
        }
    };
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
