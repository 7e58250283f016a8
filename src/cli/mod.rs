//! The command line: one module for each command, and the modules that commands share.
//!
//! The shared ones are `flags`, `output`, `logging` and `stop_signal`.

mod agent;
mod at;
mod capacity;
mod changes;
mod completions;
mod doctor;
mod find;
mod flags;
mod get;
mod grant;
mod install;
mod join;
mod kubeconfig;
mod kubectl_plugin;
mod label;
mod local;
mod logging;
mod mcp;
mod name_service;
mod oidc_flags;
mod output;
#[cfg(test)]
mod reference;
mod serve;
mod stop_signal;
mod ui;
mod uninstall;
mod unjoin;
mod where_;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

use self::logging::{LogFormat, LogLevel};
use self::output::exit_status;
use crate::local::kept;
use crate::terminal;

/// Read a fleet of Kubernetes clusters as one cluster
#[derive(Parser)]
#[command(name = "kubefan", version, max_term_width = 120, arg_required_else_help = true, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,

    /// How much to log on standard error [default: info for serve and agent, else nothing]
    #[arg(
        long,
        global = true,
        env = "KUBEFAN_LOG_LEVEL",
        value_name = "LEVEL",
        ignore_case = true,
        display_order = 1000
    )]
    log_level: Option<LogLevel>,
}

#[derive(Subcommand)]
enum Command {
    Local(local::Args),
    Install(install::Args),
    Serve(Box<serve::Args>),
    Agent(agent::Args),
    Join(join::Args),
    Unjoin(unjoin::Args),
    Label(label::Args),
    Grant(grant::Args),
    Kubeconfig(kubeconfig::Args),
    Find(find::Args),
    Get(get::Args),
    Where(where_::Args),
    Capacity(capacity::Args),
    Changes(changes::Args),
    At(at::Args),
    Ui(ui::Args),
    Mcp(mcp::Args),
    Doctor(doctor::Args),
    Uninstall(uninstall::Args),
    Completions(completions::Args),
}

const EXAMPLES: &str = "\
Examples:
  kubefan local -- kubectl get pods -A
  kubefan install --image registry.example/kubefan:0.1.0
  kubefan join east --member-kubeconfig east.kubeconfig
  kubectl get pods.fleet -A
  kubefan find --unhealthy";

impl CommandLine {
    async fn run(self) -> anyhow::Result<ExitCode> {
        // These start their own logs, in the format that their flags choose.
        if let Some(level) = self.log_level.filter(|_| !matches!(self.command, Command::Serve(_) | Command::Agent(_))) {
            logging::start(level, LogFormat::Text);
        }

        match self.command {
            Command::Local(args) => local::run(args).await,
            Command::Install(args) => install::run(args, Self::command()).await,
            Command::Serve(args) => serve::run(*args, self.log_level).await,
            Command::Agent(args) => agent::run(args, self.log_level).await,
            Command::Join(args) => join::run(args).await,
            Command::Unjoin(args) => unjoin::run(args).await,
            Command::Label(args) => label::run(args).await,
            Command::Grant(args) => grant::run(args).await,
            Command::Kubeconfig(args) => kubeconfig::run(args).await,
            Command::Find(args) => find::run(args).await,
            Command::Get(args) => get::run(args).await,
            Command::Where(args) => where_::run(args).await,
            Command::Capacity(args) => capacity::run(args).await,
            Command::Changes(args) => changes::run(args).await,
            Command::At(args) => at::run(args).await,
            Command::Ui(args) => ui::run(args).await,
            Command::Mcp(args) => mcp::run(args).await,
            Command::Doctor(args) => doctor::run(args).await,
            Command::Uninstall(args) => uninstall::run(args).await,
            Command::Completions(args) => completions::run(args, Self::command()),
        }
    }
}

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    name_service::use_built_in_sources();
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let outcome = match program.file_name().and_then(OsStr::to_str).unwrap_or_default() {
        name @ (kubectl_plugin::PROGRAM | kubectl_plugin::COMPLETER) => {
            kubectl_plugin::Args::of_process(name).map(|args| execute(kubectl_plugin::run(args)))
        }
        kept::PROGRAM => Ok(execute(kept::serve())),
        _ => CommandLine::try_parse().map(|command| execute(command.run())),
    };

    match outcome {
        Ok(outcome) => outcome.unwrap_or_else(|error| {
            terminal::print_error(&error);
            exit_status::of_error(&error)
        }),
        Err(usage) => exit_status::of_usage(&usage),
    }
}

fn execute(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    // This fails only if a provider is already installed, which is fine.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new().context("cannot start worker threads")?;
    let outcome = runtime.block_on(command);
    // Dropping the runtime would wait for a hung name lookup or credential plugin.
    runtime.shutdown_background();
    outcome
}
