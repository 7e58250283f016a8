//! `kubefan agent`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::flags::hub::dns_label;
use super::logging::{self, LogFormat, LogLevel};
use super::stop_signal::StopSignal;
use crate::admin::membership::kubeconfig::member_endpoint;
use crate::agent::Agent;
use crate::client::Transport;
use crate::client::kubeconfig::{hub_endpoint, in_cluster};

/// Run in a member that the hub cannot reach: dial the hub, and pass its requests on to this cluster
///
/// `kubefan join NAME --agent` installs it. It reaches the hub through HTTPS_PROXY, if that is set.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(long, value_parser = dns_label)]
    name: String,

    /// The agent's kubeconfig for the hub
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,

    /// The hub's context in that kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The member's kubeconfig; the hub can do all that its user may [default: the pod's service account]
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: Option<PathBuf>,

    /// The member's context in that kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME", requires = "member_kubeconfig")]
    member_context: Option<String>,

    /// The form of the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,
}

const EXAMPLES: &str = "\
Examples:
  kubefan agent --name edge --kubeconfig hub.kubeconfig --member-kubeconfig edge.kubeconfig";

pub async fn run(args: Args, log_level: Option<LogLevel>) -> anyhow::Result<ExitCode> {
    let hub = hub_endpoint(Some(&args.kubeconfig), args.context.as_deref()).context("cannot find the hub")?;
    let hub = Transport::new(&hub).context("cannot use the hub's kubeconfig")?;
    let member = match &args.member_kubeconfig {
        Some(file) => Transport::new(&member_endpoint(Some(file), args.member_context.as_deref())?),
        // The proxy that leads out to the hub cannot reach a Service's address.
        None => Transport::without_proxy(&in_cluster().context("outside a pod, pass --member-kubeconfig")??),
    };

    let agent = Agent { name: args.name, hub, member: member.context("cannot use the member's kubeconfig")? };
    let mut stop_signal = StopSignal::catch()?;
    logging::start(log_level.unwrap_or(LogLevel::Info), args.logging_format);
    tracing::info!(cluster = agent.name, version = env!("CARGO_PKG_VERSION"), "dialing the hub");
    tokio::select! {
        never = agent.run() => match never {},
        () = stop_signal.next() => Ok(ExitCode::SUCCESS),
    }
}
