//! The flags of the history.

use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::values::{bytes, cached_type};
use crate::api::time::parse_age;
use crate::history::{HistoryConfig, Limits, MIN_RETENTION, StoreLocation};

/// Unlike a command line, it may hold a password.
pub const STORE_VARIABLE: &str = "KUBEFAN_HISTORY_STORE";
const MAX_RETENTION: Duration = Duration::from_hours(3650 * 24);
const MIN_SIZE: u64 = 1 << 20;

#[derive(Clone, Default, clap::Args)]
pub struct HistoryFlags {
    /// Cache these types, and record every change to them, as in pods,events,deployments.apps
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = cached_type, group = "cached")]
    pub history: Vec<String>,

    /// An SQLite file, or postgres://USER@HOST/DATABASE with the password in $PGPASSWORD or $PGPASSFILE [default: $KUBEFAN_HISTORY_STORE; with no hub, else a file in ~/.local/state/kubefan]
    #[arg(long, value_name = "PATH|URL", requires = "history")]
    pub history_store: Option<String>,

    /// How far back the history reaches [default: 7d; with no hub, as last given]
    #[arg(long, value_name = "AGE", value_parser = retention, requires = "history")]
    pub history_retention: Option<Duration>,

    /// How much the history may take; the oldest goes first [default: 2Gi; with no hub, as last given]
    #[arg(long, value_name = "QUANTITY", value_parser = size, requires = "history")]
    pub history_size: Option<u64>,
}

impl HistoryFlags {
    /// Events have two APIs. kubectl reads the one, and k9s the other.
    pub fn types(&self) -> Vec<String> {
        let has_events =
            self.history.iter().any(|name| matches!(name.as_str(), "events" | "event" | "ev" | "events.v1"));
        let other_events = has_events.then(|| "events.events.k8s.io".to_owned());
        self.history.iter().cloned().chain(other_events).collect()
    }

    /// `None` if nothing is recorded.
    pub fn for_server(&self) -> anyhow::Result<Option<HistoryConfig>> {
        let config = self.config(|| bail!("--history needs --history-store, or the variable {STORE_VARIABLE}"))?;
        Ok(config.map(|config| HistoryConfig {
            retention: config.retention.or(Some(Limits::DEFAULT.retention)),
            max_bytes: config.max_bytes.or(Some(Limits::DEFAULT.max_bytes)),
            ..config
        }))
    }

    /// Many commands open the same store, so a limit that is not given stays as it was.
    pub fn for_local_mode(&self) -> anyhow::Result<Option<HistoryConfig>> {
        self.config(|| {
            let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
            let state = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
            Ok(state
                .context("there is no home folder for the history: give --history-store")?
                .join("kubefan/history.db"))
        })
    }

    /// That of the flag. No message quotes it, since it may hold a password.
    pub fn store(&self) -> anyhow::Result<Option<StoreLocation>> {
        let store = self.history_store.as_deref().map(location).transpose().context("cannot use --history-store")?;
        ensure!(
            !store.as_ref().is_some_and(StoreLocation::has_password),
            "--history-store must not hold a password, since others can read a command line: put it in PGPASSWORD or \
             PGPASSFILE, or the whole URL in {STORE_VARIABLE}"
        );
        Ok(store)
    }

    fn config(&self, default_file: impl FnOnce() -> anyhow::Result<PathBuf>) -> anyhow::Result<Option<HistoryConfig>> {
        if self.history.is_empty() {
            return Ok(None);
        }
        let of_variable = std::env::var(STORE_VARIABLE).ok().filter(|text| !text.trim().is_empty());
        let store = match (self.store()?, of_variable) {
            (Some(store), _) => store,
            (None, Some(text)) => location(&text).with_context(|| format!("cannot use {STORE_VARIABLE}"))?,
            (None, None) => StoreLocation::File(default_file()?),
        };

        Ok(Some(HistoryConfig {
            types: self.types(),
            store,
            retention: self.history_retention,
            max_bytes: self.history_size,
        }))
    }
}

fn location(text: &str) -> anyhow::Result<StoreLocation> {
    // A Secret that was made from a file ends with a line break.
    let text = text.trim();
    if !text.contains("://") && !text.contains("password=") {
        return Ok(StoreLocation::File(absolute(text)?));
    }
    StoreLocation::postgres(text).context("write a file's path, or a URL such as postgres://USER@HOST:5432/DATABASE")
}

fn retention(text: &str) -> anyhow::Result<Duration> {
    let retention = parse_age(text).context("write an age with its unit, as in 36h or 7d")?.unsigned_abs();
    ensure!((MIN_RETENTION..=MAX_RETENTION).contains(&retention), "it must be from 1m to 3650d");
    Ok(Duration::from_secs(retention.as_secs()))
}

fn size(text: &str) -> anyhow::Result<u64> {
    let size = bytes(text)?;
    ensure!(size >= MIN_SIZE, "it must be at least {}Mi", MIN_SIZE >> 20);
    Ok(size)
}
