//! `kubefan local`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;

use super::flags::local::LocalFlags;
use super::output::table::{self, cell};
use crate::api::shell::command_line;
use crate::client::kubeconfig::Kubeconfig;
use crate::local::Status;
use crate::local::child::{self, CommandFiles, Signals};
use crate::terminal::{self, info, warn};

/// Serve the contexts of your kubeconfig as one cluster, with no hub
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("contexts", |it| it.alias("context")))]
pub struct Args {
    #[command(flatten)]
    fleet: LocalFlags,

    /// The port on 127.0.0.1 [default: any free one; with --keep, the same one each time]
    #[arg(long, value_name = "PORT")]
    secure_port: Option<u16>,

    /// Where to write the fleet's kubeconfig [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    write_kubeconfig: Option<PathBuf>,

    /// Run this against the fleet, and exit with its status
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "stop")]
    command: Vec<OsString>,
}

const EXAMPLES: &str = "\
Examples:
  kubefan local --keep 10m -- kubectl get pods -A
  kubefan local --contexts 'prod-*,!*-old' -- k9s
  kubefan local --allow-writes -- kubectl rollout restart deployment/web@west
  kubefan local --history pods,events --keep 8h
  kubefan local --write-kubeconfig fleet.kubeconfig

Names, labels and fleets can be written once, in ~/.config/kubefan/local.yaml.";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.fleet.stop {
        return args.fleet.stop_servers(args.secure_port).await;
    }
    let named = args.write_kubeconfig.as_deref();
    named.map(check_replaceable).transpose()?;
    let fleet = args.fleet.connect(args.secure_port, "kubefan local", " -- kubectl").await?;
    fleet.print_warnings();
    if let Some((program, arguments)) = args.command.split_first() {
        child::warn_of_unready_members(&fleet);
        return child::run_on_fleet(fleet, program, arguments, named).await;
    }

    let mut signals = Signals::catch()?;
    let files = CommandFiles::write(&fleet.status.kubeconfig, named)?;
    show_members(&fleet.status)?;
    let example = |path: &Path| command_line(["kubectl", "--kubeconfig", &path.to_string_lossy(), "get", "pods", "-A"]);
    if let Some(kept) = &fleet.kept_kubeconfig {
        let path = if named.is_some() { &files.kubeconfig } else { kept };
        info(format_args!("Serving in the background. Try: {}", example(path)));
        return Ok(ExitCode::SUCCESS);
    }

    info(format_args!("Serving until Ctrl-C. Try: {}", example(&files.kubeconfig)));
    tokio::select! {
        () = fleet.follow(Some(files.kubeconfig.clone()), warn) => {}
        _ = signals.next() => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    let is_empty = path.metadata().map_or(true, |file| file.is_file() && file.len() == 0);
    let is_managed = || Kubeconfig::load(Some(path)).is_ok_and(|config| config.has_only_views());
    ensure!(is_empty || is_managed(), "--write-kubeconfig names {}, which kubefan did not write", path.display());
    Ok(())
}

fn show_members(status: &Status) -> anyhow::Result<()> {
    let mut rows = vec![["CLUSTER", "READY", "VERSION"].map(cell).to_vec()];
    for member in &status.members {
        let mut row = match &member.version {
            Ok(version) => vec![cell(&member.name), cell("yes"), cell(version)],
            Err(cause) => vec![cell(&member.name), cell("no"), cell(cause)],
        };
        row.extend(member.alias_of.as_ref().map(|primary| cell(format!("(alias of {primary})"))));
        rows.push(row);
    }
    terminal::print_document(table::render(&rows, false).as_bytes())
}
