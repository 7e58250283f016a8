//! `kubefan doctor`.

use std::process::ExitCode;

use super::flags::hub::{HubFlags, NamespaceFlag};
use crate::admin::doctor::{Report, run_checks};

/// Check the APIServices, the certificate, your rights, the grants, each member, the cache and the history, and say how to mend each fault
///
/// It changes nothing, and exits with 1 if it finds a fault.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    install_namespace: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan doctor
  kubefan doctor --context hub";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let hub = args.hub.api()?;
    let mut report = Report::new(args.hub.words());
    run_checks(&hub, args.install_namespace.namespace, &mut report).await?;
    Ok(report.finish())
}
