//! One run of an exec credential plugin, and its turn at the terminal.

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::Mutex;

use crate::client::credentials::{Proof, bearer_header};
use crate::client::endpoint::{ExecPlugin, InteractiveMode};
use crate::client::tls::certified_key;

const UNATTENDED_TIMEOUT: Duration = Duration::from_secs(30);
/// Time for a person to log in.
const ATTENDED_TIMEOUT: Duration = Duration::from_secs(180);
/// A plugin that still runs by now may be waiting for the user to follow what it printed, such as a device code.
const SHOW_MESSAGES_AFTER: Duration = Duration::from_secs(1);
const MAX_OUTPUT: u64 = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;

static TERMINAL: Mutex<()> = Mutex::const_new(());
static TERMINAL_RELEASED: AtomicBool = AtomicBool::new(false);

/// Waits for the prompts that are open or queued and allows no more, so that another program can have the terminal.
pub async fn release_terminal() {
    let _turn = TERMINAL.lock().await;
    TERMINAL_RELEASED.store(true, Ordering::Relaxed);
}

/// Waits for the prompts that are open or queued, and says whether there were any.
pub async fn await_prompts() -> bool {
    let in_use = TERMINAL.try_lock().is_err();
    drop(TERMINAL.lock().await);
    in_use
}

fn has_terminal() -> bool {
    !TERMINAL_RELEASED.load(Ordering::Relaxed) && std::io::stdin().is_terminal()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urgency {
    Needed,
    /// The last credential still works, so nobody is to be disturbed.
    Ahead,
}

#[derive(Clone, Copy, PartialEq)]
enum Attendance {
    Nobody,
    Watching,
    Answering,
}

pub(super) struct Issued {
    pub proof: Proof,
    pub expiry: Option<Timestamp>,
}

/// The error completes the words "the credential plugin NAME".
pub(super) async fn run(plugin: &ExecPlugin, urgency: Urgency) -> Result<Issued, String> {
    let attended = urgency == Urgency::Needed && has_terminal();
    let mut problem = "needs a terminal, as its interactiveMode is Always".to_owned();
    // Most plugins that may prompt never do. Trying them all at once without the terminal means that fifty contexts
    // do not queue for it, and that one which hangs does not hold it.
    if plugin.interactive != InteractiveMode::Always {
        match attempt(plugin, if attended { Attendance::Watching } else { Attendance::Nobody }).await? {
            Ok(output) => return parse(plugin, &output),
            Err(failure) => problem = failure,
        }
    }
    if attended && plugin.interactive != InteractiveMode::Never {
        let _turn = TERMINAL.lock().await;
        if has_terminal() {
            return parse(plugin, &attempt(plugin, Attendance::Answering).await??);
        }
    }
    Err(problem)
}

/// The inner error is the plugin's own verdict, which a prompt might change.
async fn attempt(plugin: &ExecPlugin, attendance: Attendance) -> Result<Result<Vec<u8>, String>, String> {
    let interactive = attendance == Attendance::Answering;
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
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (mut output, mut messages) = (Vec::new(), Vec::new());
    let finished = async {
        if let Some(stdout) = stdout {
            stdout.take(MAX_OUTPUT).read_to_end(&mut output).await?;
        }
        child.wait().await
    };
    let timeout = if attendance == Attendance::Nobody { UNATTENDED_TIMEOUT } else { ATTENDED_TIMEOUT };
    let status = tokio::select! {
        // Messages first, so that the last of them is in hand when the plugin has exited.
        biased;
        never = collect(stderr, &mut messages, attendance == Attendance::Watching) => match never {},
        status = tokio::time::timeout(timeout, finished) => status,
    };
    let status = status.map_err(|_| format!("did not finish within {}s", timeout.as_secs()))?;
    let status = status.map_err(|error| format!("could not be read: {error}"))?;
    if status.success() {
        return Ok(Ok(output));
    }
    let messages = String::from_utf8_lossy(&messages);
    Ok(Err(match messages.lines().map(str::trim).rfind(|line| !line.is_empty()) {
        Some(line) => format!("failed ({status}): {}", line.chars().take(MAX_QUOTED_CHARS).collect::<String>()),
        None => format!("failed ({status})"),
    }))
}

/// Never ends: a browser that the plugin opened may keep the pipe long after the plugin is done.
async fn collect(stderr: Option<ChildStderr>, messages: &mut Vec<u8>, show: bool) -> std::convert::Infallible {
    if let Some(stderr) = stderr {
        let mut stderr = stderr.take(MAX_OUTPUT);
        let mut patience = std::pin::pin!(tokio::time::sleep(SHOW_MESSAGES_AFTER));
        let (mut showing, mut shown) = (false, 0);
        loop {
            tokio::select! {
                read = stderr.read_buf(messages) => if !matches!(read, Ok(1..)) { break },
                () = &mut patience, if show && !showing => showing = true,
            }
            if showing && has_terminal() {
                let _ = std::io::stderr().write_all(&messages[shown..]);
                shown = messages.len();
            }
        }
    }
    std::future::pending().await
}

fn exec_info(plugin: &ExecPlugin, interactive: bool) -> Value {
    let mut spec = json!({ "interactive": interactive });
    if let Some(cluster) = plugin.cluster_info.as_ref().and_then(|info| serde_json::from_str(info.expose()).ok()) {
        spec["cluster"] = cluster;
    }
    json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: Option<Status>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

fn parse(plugin: &ExecPlugin, output: &[u8]) -> Result<Issued, String> {
    // The parsers' own messages may quote the credential. client-go takes YAML here too.
    let answer: ExecCredential = serde_json::from_slice(output)
        .ok()
        .or_else(|| serde_saphyr::from_slice::<Value>(output).ok().and_then(|yaml| serde_json::from_value(yaml).ok()))
        .ok_or("did not print an ExecCredential")?;
    if answer.api_version.is_some_and(|version| version != plugin.api_version) {
        return Err(format!("answered in another apiVersion than the kubeconfig's {}", plugin.api_version));
    }
    let status = answer.status.ok_or("printed no status")?;
    let given = |field: Option<String>| field.filter(|text| !text.is_empty());
    let authorization = given(status.token).map(|token| bearer_header(&token)).transpose();
    let authorization = authorization.map_err(|error| format!("gave a bad credential: {error}"))?;
    let identity = match (given(status.client_certificate_data), given(status.client_key_data)) {
        (Some(certificate), Some(key)) => Some(
            certified_key(certificate.as_bytes(), key.as_bytes())
                .map_err(|problem| format!("gave a certificate that {problem}"))?,
        ),
        (None, None) if authorization.is_some() => None,
        _ => return Err("gave neither a token nor a certificate with its key".to_owned()),
    };
    let expiry = given(status.expiration_timestamp).map(|text| text.parse()).transpose();
    let expiry = expiry.map_err(|_| "gave an expirationTimestamp that is not an RFC 3339 time")?;
    Ok(Issued { proof: Proof { authorization, identity }, expiry })
}
