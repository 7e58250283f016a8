//! The command line.

mod api;
mod capacity;
mod changes;
mod completions;
mod doctor;
mod duration_flag;
mod hub;
pub mod import_flag;
mod install;
mod join;
mod kubeconfig;
mod local;
mod membership;
mod reach;
mod serve;
mod table;
mod terminal;
mod ui;
mod uninstall;
mod unjoin;
mod where_;

use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

/// Read a fleet of Kubernetes clusters as one cluster
#[derive(Parser)]
#[command(name = "kubefan", version, max_term_width = 120, after_help = EXAMPLES)]
enum Command {
    Local(local::Args),
    Install(install::Args),
    Serve(Box<serve::Args>),
    Join(join::Args),
    Unjoin(unjoin::Args),
    Kubeconfig(kubeconfig::Args),
    Where(where_::Args),
    Capacity(capacity::Args),
    Ui(ui::Args),
    Doctor(doctor::Args),
    Uninstall(uninstall::Args),
    Completions(completions::Args),
}

const EXAMPLES: &str = "\
Examples:
  kubefan local -- kubectl get pods -A
  kubefan install --image registry.example/kubefan:0.1.0
  kubefan join east --member-kubeconfig east.kubeconfig
  kubectl get pods.fleet -A";

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Local(args) => local::run(args).await,
            Self::Install(args) => install::run(args).await,
            Self::Serve(args) => serve::run(*args).await,
            Self::Join(args) => join::run(args).await,
            Self::Unjoin(args) => unjoin::run(args).await,
            Self::Kubeconfig(args) => kubeconfig::run(args).await,
            Self::Where(args) => where_::run(args).await,
            Self::Capacity(args) => capacity::run(args).await,
            Self::Ui(args) => ui::run(args).await,
            Self::Doctor(args) => doctor::run(args).await,
            Self::Uninstall(args) => uninstall::run(args).await,
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    match Command::try_parse() {
        Ok(command) => execute(command).unwrap_or_else(|error| {
            terminal::report(&error);
            ExitCode::FAILURE
        }),
        Err(usage) => terminal::explain_usage(&usage),
    }
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    // This fails only when a provider is installed already, and that one serves as well.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new().context("cannot start worker threads")?;
    let outcome = runtime.block_on(command.run());
    // Dropping the runtime would wait for a hung name lookup or credential plugin.
    runtime.shutdown_background();
    outcome
}
