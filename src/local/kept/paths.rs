//! Where a kept server is found: its files and its port.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{PathBuf, absolute};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::api::digest::sha256_hex;
use crate::client::kubeconfig::search_path;
use crate::local::settings::Settings;

/// For one user.
pub const MAX_SERVERS: usize = 8;
const SOCKET: &str = "sock";
const HASH_BYTES: usize = 8;
/// Below the ports that Linux and macOS give to outgoing connections, and those of NodePort Services.
const PORTS: std::ops::Range<u16> = 20_000..29_990;
/// Enough for all the servers, and for those that are ending.
const PORTS_TO_TRY: u16 = MAX_SERVERS as u16 + 2;

/// Any other variable may choose a plugin's identity or a proxy, as `AWS_PROFILE` does, and so gets its own server.
const SHELL_VARIABLES: &str = "_ PWD OLDPWD SHLVL PS? PROMPT* COLUMNS LINES COMP_* TERM TERM_* COLORTERM WINDOWID STY WINDOW \
    TMUX* ZELLIJ* GPG_TTY SSH_TTY SSH_CLIENT SSH_CONNECTION XDG_SESSION_* ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* ITERM_* \
    KITTY_* KONSOLE_* VSCODE_* WEZTERM_* WT_* ATUIN_* STARSHIP_* KUBECONFIG KUBECACHEDIR KUBECTL_* KUBE_EDITOR EDITOR \
    KUBEFAN_LOG_LEVEL LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME";

/// The path of a server's files, without an extension.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServerPaths(PathBuf);

impl ServerPaths {
    pub fn of(settings: &Settings) -> anyhow::Result<Self> {
        let ignored: Vec<_> = SHELL_VARIABLES.split_whitespace().map(WildMatch::new).collect();
        let matters = |(name, _): &(OsString, _)| !ignored.iter().any(|it| it.matches(&name.to_string_lossy()));
        let environment: BTreeMap<_, _> = std::env::vars_os().filter(matters).collect();
        let rest = sha256_hex(format!("{:?}", (std::env::current_exe()?.canonicalize()?, environment)), HASH_BYTES);
        Ok(Self(folder()?.join(format!("{}-{rest}", settings_id(settings)?))))
    }

    /// Those of all servers that have a file, whether they run or not.
    pub fn all() -> anyhow::Result<BTreeSet<Self>> {
        let mut all = BTreeSet::new();
        for file in fs::read_dir(folder()?)? {
            all.insert(Self(file?.path().with_extension("")));
        }
        Ok(all)
    }

    pub fn has_prefix(&self, settings_id: &str) -> bool {
        self.0.file_name().is_some_and(|name| name.to_string_lossy().starts_with(settings_id))
    }

    /// A server that still runs then ends, once no command holds it.
    pub fn remove(&self) {
        for file in [self.kubeconfig(), self.socket()] {
            let _ = fs::remove_file(file);
        }
    }

    /// When the server ends if it is not used again.
    pub fn expiry(&self) -> std::io::Result<SystemTime> {
        self.socket().metadata()?.modified()
    }

    pub fn set_expiry(&self, expiry: SystemTime) -> anyhow::Result<()> {
        let time = Timespec::try_from(expiry.duration_since(SystemTime::UNIX_EPOCH)?)?;
        let times = Timestamps { last_access: time, last_modification: time };
        Ok(utimensat(CWD, self.socket(), &times, AtFlags::empty())?)
    }

    pub fn socket(&self) -> PathBuf {
        self.0.with_extension(SOCKET)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.0.with_extension("kubeconfig")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.with_extension("lock")
    }
}

/// The first part of the names of a server's files.
pub fn settings_id(settings: &Settings) -> anyhow::Result<String> {
    Ok(sha256_hex(serde_json::to_vec(&(settings, kubeconfig_files(settings)?))?, HASH_BYTES))
}

pub fn kubeconfig_files(settings: &Settings) -> std::io::Result<Vec<PathBuf>> {
    search_path(settings.contexts.file.as_deref()).iter().map(absolute).collect()
}

/// The same for the same settings, since kubectl keeps discovery by address. The last is any free one.
pub fn ports(settings: &Settings) -> anyhow::Result<Vec<u16>> {
    let first = PORTS.start + u16::from_str_radix(&settings_id(settings)?[..4], 16)? % (PORTS.end - PORTS.start);
    Ok((first..first + PORTS_TO_TRY).chain([0]).collect())
}

fn folder() -> anyhow::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = absolute(runtime.unwrap_or_else(std::env::temp_dir).join(format!("kubefan-{user}")))?;
    let found = match DirBuilder::new().mode(0o700).create(&folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => folder.symlink_metadata(),
    };

    let found = found.with_context(|| format!("cannot make {} for a kept server", folder.display()))?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
        "{} must be a folder that only you can use: remove it, or set XDG_RUNTIME_DIR",
        folder.display()
    );
    Ok(folder)
}
