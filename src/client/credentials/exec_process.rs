//! Runs an exec credential plugin as a child process.

use std::io::{ErrorKind, Write};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};

use super::exec_credential::{Issued, exec_info, parse};
use super::terminal::{has_terminal, lock_terminal};
use crate::client::endpoint::{ExecPlugin, InteractiveMode};

/// `argocd-k8s-auth` retries for a minute, and only then says what is wrong.
const NO_TERMINAL_TIMEOUT: Duration = Duration::from_secs(90);
/// Long enough for a person to log in.
const TERMINAL_TIMEOUT: Duration = Duration::from_secs(180);
/// A plugin that is still running after this may be waiting for the user to act on its output, such as a device code.
const SHOW_STDERR_AFTER: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refresh {
    /// There is no valid credential, and a request is waiting.
    Blocking,
    /// The cached credential is still valid, so the user is not prompted.
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum TerminalAccess {
    None,
    /// Standard error is copied to the terminal after `SHOW_STDERR_AFTER`.
    Stderr,
    /// The plugin inherits standard input and standard error.
    Interactive,
}

/// The error is a phrase to follow "the credential plugin NAME".
pub(super) async fn run(plugin: &ExecPlugin, refresh: Refresh) -> Result<Issued, String> {
    let may_use_terminal = refresh == Refresh::Blocking && has_terminal();
    let mut problem = "needs a terminal, as its interactiveMode is Always".to_owned();
    // Most plugins that may prompt never do. A first attempt without the terminal's lock lets many contexts log in
    // concurrently, and keeps a plugin that hangs from holding the lock.
    if plugin.interactive != InteractiveMode::Always {
        match attempt(plugin, if may_use_terminal { TerminalAccess::Stderr } else { TerminalAccess::None }).await? {
            Ok(output) => return parse(plugin, &output),
            Err(failure) => problem = failure,
        }
    }

    if may_use_terminal && plugin.interactive != InteractiveMode::Never {
        let _guard = lock_terminal().await;
        if has_terminal() {
            return parse(plugin, &attempt(plugin, TerminalAccess::Interactive).await??);
        }
    }
    Err(problem)
}

/// The inner error is a failing exit status, after which an interactive attempt may succeed. The outer one is final.
async fn attempt(plugin: &ExecPlugin, access: TerminalAccess) -> Result<Result<Vec<u8>, String>, String> {
    // Arguments, environment and output are not logged: each may hold a credential.
    tracing::debug!(command = ?plugin.command, terminal = ?access, "running a credential plugin");
    let interactive = access == TerminalAccess::Interactive;
    let mut child = Command::new(&plugin.command)
        .args(plugin.args.iter().map(|argument| argument.expose()))
        .envs(plugin.env.iter().map(|(name, value)| (name, value.expose())))
        .env("KUBERNETES_EXEC_INFO", exec_info(plugin, interactive).to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(if interactive { Stdio::inherit() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match (error.kind(), &plugin.install_hint) {
            (ErrorKind::NotFound, Some(hint)) => format!("is not installed: {}", hint.trim()),
            (ErrorKind::NotFound, None) => "is not installed".to_owned(),
            _ => format!("cannot be started: {error}"),
        })?;
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let mut output = Vec::new();
    let mut messages = Vec::new();
    let finished = async {
        if let Some(stdout) = stdout {
            stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
        }
        child.wait().await
    };

    let timeout = if access == TerminalAccess::None { NO_TERMINAL_TIMEOUT } else { TERMINAL_TIMEOUT };
    let status = tokio::select! {
        // Standard error is polled first, so that its last line has been read when the plugin exits.
        biased;
        never = read_stderr(stderr, &mut messages, access == TerminalAccess::Stderr) => match never {},
        status = tokio::time::timeout(timeout, finished) => status,
    };

    let status =
        status.map_err(|_| with_last_line(format!("did not finish within {}s", timeout.as_secs()), &messages))?;
    let status = status.map_err(|error| format!("could not be read: {error}"))?;
    tracing::debug!(command = ?plugin.command, %status, "the credential plugin exited");
    if status.success() {
        return Ok(Ok(output));
    }
    Ok(Err(with_last_line(format!("failed ({status})"), &messages)))
}

fn with_last_line(problem: String, stderr: &[u8]) -> String {
    match String::from_utf8_lossy(stderr).lines().map(str::trim).rfind(|line| !line.is_empty()) {
        Some(line) => format!("{problem}: {}", line.chars().take(MAX_QUOTED_CHARS).collect::<String>()),
        None => problem,
    }
}

/// Never returns. The caller must not wait for the pipe to close: a browser that the plugin opened may keep it open.
async fn read_stderr(stderr: Option<ChildStderr>, messages: &mut Vec<u8>, show: bool) -> std::convert::Infallible {
    if let Some(stderr) = stderr {
        let mut stderr = stderr.take(MAX_OUTPUT_BYTES);
        let mut delay = std::pin::pin!(tokio::time::sleep(SHOW_STDERR_AFTER));
        let mut showing = false;
        let mut shown = 0;
        loop {
            tokio::select! {
                read = stderr.read_buf(messages) => if !matches!(read, Ok(1..)) { break },
                () = &mut delay, if show && !showing => showing = true,
            }
            if showing && has_terminal() {
                let _ = std::io::stderr().write_all(&messages[shown..]);
                shown = messages.len();
            }
        }
    }
    std::future::pending().await
}
