//! `kubefan uninstall`.

use std::process::ExitCode;

use super::flags::hub::{HubFlags, NamespaceFlag};
use crate::admin::uninstall::uninstall;

/// Remove kubefan from the hub, keeping the member records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also revoke the members' tokens, and delete their records, their agents' accounts, the named fleets and their grants, the history's volume claim, and the namespace if `install` made it
    #[arg(long)]
    purge: bool,

    #[command(flatten)]
    install_namespace: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan uninstall
  kubefan uninstall --purge";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    uninstall(&args.hub.api()?, &args.install_namespace.namespace, args.purge).await?;
    Ok(ExitCode::SUCCESS)
}
