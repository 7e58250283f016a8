//! `kubefan local`.

mod child;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use self::child::Signals;
use super::flags::cache::CacheFlags;
use super::flags::duration::MemberTimeoutFlag;
use super::local_fleet::LocalFleet;
use super::output::table::{self, cell};
use super::output::terminal::{self, info, warn};
use crate::api::names::FLEET_OF_ALL;
use crate::client::kubeconfig::{HubEntries, Kubeconfig, View, replace_file};
use crate::client::{Credential, release_terminal};
use crate::members::Member;
use crate::members::sources::contexts::Contexts;

/// Serve the contexts of your kubeconfig as one cluster, with no hub
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The members [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Only the contexts that match; may be repeated
    #[arg(long, alias = "context", value_name = "GLOB", value_delimiter = ',')]
    contexts: Vec<String>,

    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "PORT")]
    secure_port: Option<u16>,

    /// Where to write the fleet's kubeconfig [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    write_kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    member_timeout: MemberTimeoutFlag,

    #[command(flatten)]
    cache: CacheFlags,

    /// Run this against the fleet, and exit with its status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

const EXAMPLES: &str = "\
Examples:
  kubefan local -- kubectl get pods -A
  kubefan local --contexts 'prod-*' -- k9s
  kubefan local --write-kubeconfig fleet.kubeconfig";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.write_kubeconfig.as_deref().map(check_replaceable).transpose()?;
    let contexts = Contexts { file: args.kubeconfig, globs: args.contexts };
    let fleet =
        LocalFleet::start(contexts, args.secure_port.unwrap_or(0), args.member_timeout.member_timeout, &args.cache)
            .await?;

    let mut signals = Signals::catch()?;
    let (path, _removed_on_exit) = match args.write_kubeconfig {
        Some(path) => (std::path::absolute(path)?, None),
        None => {
            let folder =
                tempfile::Builder::new().prefix("kubefan-").tempdir().context("cannot make a temporary folder")?;
            (folder.path().join("kubeconfig"), Some(folder))
        }
    };
    let rewrite = {
        let path = path.clone();
        move |fleet: &LocalFleet| write_kubeconfig(fleet, &path)
    };
    rewrite(&fleet)?;

    let Some((program, arguments)) = args.command.split_first() else {
        show_members(&fleet)?;
        info(format_args!("Serving until Ctrl-C. Try: kubectl --kubeconfig {} get pods -A", shell_quote(&path)));
        tokio::select! {
            () = fleet.watch_kubeconfig(rewrite, warn) => {}
            _ = signals.next() => {}
        }
        return Ok(ExitCode::SUCCESS);
    };
    for member in &fleet.registry.snapshot().members {
        not_ready_reason(member).inspect(|cause| warn(format_args!("cluster {} is not ready: {cause}", member.name())));
    }
    // From here on only the child process may use the terminal.
    release_terminal().await;
    tokio::spawn(fleet.watch_kubeconfig(rewrite, drop));
    child::run(program, arguments, &path, signals).await
}

fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    let is_empty = path.metadata().map_or(true, |file| file.is_file() && file.len() == 0);
    let is_managed = || Kubeconfig::load(Some(path)).is_ok_and(|config| config.has_only_views());
    ensure!(is_empty || is_managed(), "--write-kubeconfig names {}, which kubefan did not write", path.display());
    Ok(())
}

fn write_kubeconfig(fleet: &LocalFleet, path: &Path) -> anyhow::Result<()> {
    let all = View::fleet(FLEET_OF_ALL).in_namespace(fleet.loaded.namespace.as_deref());
    let members =
        fleet.loaded.namespaces.iter().map(|(name, namespace)| View::member(name).in_namespace(namespace.as_deref()));
    let views: Vec<View> = [all].into_iter().chain(members).collect();
    replace_file(path, HubEntries::of_endpoint(&fleet.endpoint).kubeconfig(&views)?.as_bytes(), None)
}

fn show_members(fleet: &LocalFleet) -> anyhow::Result<()> {
    let mut rows = vec![["CLUSTER", "READY", "VERSION"].map(cell).to_vec()];
    for member in &fleet.registry.snapshot().members {
        let mut row = match not_ready_reason(member) {
            None => vec![cell(member.name()), cell("yes"), cell(member.health().git_version())],
            Some(cause) => vec![cell(member.name()), cell("no"), cell(cause)],
        };
        row.extend(member.record.alias_of.as_ref().map(|primary| cell(format!("(alias of {primary})"))));
        rows.push(row);
    }
    terminal::print_document(table::render(&rows, false).as_bytes())
}

fn shell_quote(path: &Path) -> String {
    let text = path.display().to_string();
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Why the member is not ready, if it is not.
fn not_ready_reason(member: &Member) -> Option<String> {
    let health = member.health();
    let runs_plugin =
        member.record.endpoint.as_ref().is_ok_and(|endpoint| matches!(endpoint.credential, Credential::Exec(_)));
    match health.ready {
        true => None,
        false if runs_plugin && !health.is_probed() => {
            Some("it or its credential plugin has not answered yet".to_owned())
        }
        false => Some(health.message.clone()),
    }
}
