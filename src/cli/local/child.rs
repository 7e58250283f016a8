//! Runs the user's command as a child process, and forwards signals to it.

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitCode;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};

use crate::cli::output::terminal;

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

/// Returns the exit status that a shell would report.
pub async fn run(
    program: &OsStr,
    arguments: &[OsString],
    kubeconfig: &Path,
    mut signals: Signals,
) -> anyhow::Result<ExitCode> {
    let mut child = match Command::new(program).args(arguments).env("KUBECONFIG", kubeconfig).spawn() {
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
