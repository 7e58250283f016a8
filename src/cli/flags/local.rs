//! The flags of a fleet with no hub.

use std::path::{Path, PathBuf, absolute};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};

use super::cache::{CacheFlags, memory_budget};
use super::duration::{self, DEFAULT_MEMBER_TIMEOUT, MemberTimeoutFlag};
use super::hub::dns_label;
use crate::api::shell::command_line;
use crate::local::{LocalFleet, Settings, kept};
use crate::query::HealthRules;
use crate::sources::local::{ConfigFile, Contexts};
use crate::terminal::info;

const MAX_KEEP: Duration = Duration::from_hours(168);

/// Those that every command with a local fleet has.
#[derive(clap::Args)]
pub struct ContextFlags {
    /// Only the contexts or members that match, or with !GLOB all but those; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    contexts: Vec<String>,

    /// Call a context's member NAME; may be repeated
    #[arg(long, value_name = "NAME=CONTEXT", value_parser = alias)]
    alias: Vec<(String, String)>,

    /// Leave the server running for later commands, until it has been unused for this long
    #[arg(long, value_name = "DURATION", value_parser = keep)]
    keep: Option<Duration>,

    /// How much memory the local server may take, as in 1Gi [default: 256Mi, plus the cache's memory]
    #[arg(long, value_name = "QUANTITY", value_parser = memory_budget)]
    memory_budget: Option<usize>,

    /// Your own rules for the health of objects, besides those of local.yaml
    #[arg(long, value_name = "FILE")]
    health_rules: Option<PathBuf>,
}

/// Those of `kubefan local` and `kubectl fan`.
#[derive(clap::Args)]
pub struct LocalFlags {
    /// The members [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    contexts: ContextFlags,

    /// End the kept servers that have these flags, or all if no other flag is given
    #[arg(long)]
    pub stop: bool,

    /// Pass writes and tunnels on to the members, with your own credentials
    #[arg(long)]
    allow_writes: bool,

    /// While a cluster is missing, refuse every list; or with =false, give every program the other clusters' objects
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    strict: Option<bool>,

    #[command(flatten)]
    member_timeout: MemberTimeoutFlag,

    #[command(flatten)]
    cache: CacheFlags,
}

impl ContextFlags {
    pub fn settings(&self, kubeconfig: Option<&Path>, cache: &CacheFlags) -> anyhow::Result<Settings> {
        let file = kubeconfig.filter(|file| !file.as_os_str().is_empty()).map(absolute).transpose()?;
        let globs = self.contexts.clone();
        let aliases = self.alias.clone();
        let config_file = ConfigFile::default_path();
        let of_flag = self.health_rules.as_deref().map(HealthRules::load).transpose()?.unwrap_or_default();
        // An unreadable file is reported when the members are read from it.
        let of_file = ConfigFile::load(config_file.as_deref()).unwrap_or_default().health_rules;

        Ok(Settings {
            health_rules: of_flag.followed_by(of_file),
            contexts: Contexts { file, config_file, globs, aliases },
            port: None,
            member_timeout: DEFAULT_MEMBER_TIMEOUT,
            cache: cache.config(self.memory_budget.unwrap_or(usize::MAX))?,
            history: cache.history.for_local_mode()?,
            memory_budget: self.memory_budget,
            allow_writes: false,
            strict: None,
        })
    }

    /// `program` and `kubectl` stand before and after the flags in the command that the server's advice names.
    pub async fn connect(&self, settings: Settings, program: &str, kubectl: &str) -> anyhow::Result<LocalFleet> {
        let Contexts { file, config_file, globs, aliases } = &settings.contexts;
        let from_file = || {
            let text = ConfigFile::load(config_file.as_deref())?.keep;
            text.as_deref().map_or(Ok(Duration::ZERO), keep).context("cannot use keep in local.yaml")
        };

        let keep = self.keep.map_or_else(from_file, Ok)?;
        let words = (file.iter().map(|file| format!("--kubeconfig={}", file.display())))
            .chain(globs.iter().map(|glob| format!("--contexts={glob}")))
            .chain(aliases.iter().map(|(name, context)| format!("--alias={name}={context}")))
            .chain(self.keep.map(|it| format!("--keep={}s", it.as_secs())))
            .chain(["--allow-writes".to_owned()]);
        let advised = format!("{program} {}{kubectl}", command_line(words));
        LocalFleet::connect(settings, keep, advised).await
    }
}

impl LocalFlags {
    /// `program` and `kubectl` are as in [`ContextFlags::connect`].
    pub async fn connect(&self, port: Option<u16>, program: &str, kubectl: &str) -> anyhow::Result<LocalFleet> {
        self.contexts.connect(self.settings(port)?, program, kubectl).await
    }

    pub async fn stop_servers(&self, port: Option<u16>) -> anyhow::Result<ExitCode> {
        let settings = self.settings(port)?;
        let Settings { contexts, port, member_timeout, cache, memory_budget, allow_writes, strict, .. } = &settings;
        let has_flags = contexts.file.is_some()
            || contexts.globs.len() + contexts.aliases.len() + cache.types.len() > 0
            || port.is_some()
            || memory_budget.is_some()
            || *member_timeout != DEFAULT_MEMBER_TIMEOUT
            || strict.is_some()
            || self.contexts.health_rules.is_some()
            || *allow_writes;
        let kept::Stopped { ended, left } = kept::stop(has_flags.then_some(&settings)).await?;
        info(match ended {
            0 if has_flags => "No kept server has these flags".to_owned(),
            0 => "No kept server is running".to_owned(),
            1 => "Stopped the kept server".to_owned(),
            _ => format!("Stopped {ended} kept servers"),
        });

        if left > 0 {
            info(format!("{left} with other flags still running: --stop with no other flag ends all"));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn settings(&self, port: Option<u16>) -> anyhow::Result<Settings> {
        let shared = self.contexts.settings(self.kubeconfig.as_deref(), &self.cache)?;
        Ok(Settings {
            port,
            member_timeout: self.member_timeout.member_timeout,
            allow_writes: self.allow_writes,
            strict: self.strict,
            ..shared
        })
    }
}

fn alias(text: &str) -> anyhow::Result<(String, String)> {
    let (name, context) = text.split_once('=').context("write NAME=CONTEXT, with the new name first")?;
    Ok((dns_label(name).map_err(|rule| anyhow!("the new name comes first; {rule}"))?, context.to_owned()))
}

fn keep(text: &str) -> anyhow::Result<Duration> {
    let keep =
        duration::parse(text.trim()).context("write a time with its unit, as in 10m or 8h, or 0 to keep none")?;
    ensure!(keep <= MAX_KEEP, "a server is kept for 168h at most");
    Ok(keep)
}
