//! `kubefan ui`.

use std::process::{ExitCode, Stdio};

use anyhow::Context;
use tokio::process::Command;

use super::flags::cache::CacheFlags;
use super::flags::fleet::FleetFlags;
use crate::dashboard::Dashboard;
use crate::inspect;
use crate::terminal;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Open the fleet's dashboard in a browser
#[derive(clap::Args)]
pub struct Args {
    /// The loopback port to serve it on [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let dashboard = Dashboard::bind(args.port.unwrap_or(0)).await?;
    let client = args.fleet.connect_with(None, &args.cache).await?;
    inspect::check_access(&client).await?;
    terminal::info(format_args!("Dashboard: {}", dashboard.address()));
    terminal::info("Whoever has this address and can reach this port reads the fleet as you. Ctrl-C ends it.");
    if !args.no_open {
        tokio::spawn(open(dashboard.single_use_address()));
    }
    dashboard.serve(client).await.context("the dashboard's server failed")?;
    Ok(ExitCode::SUCCESS)
}

async fn open(address: String) {
    let mut opener = Command::new(OPENER);
    opener.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if !opener.status().await.is_ok_and(|status| status.success()) {
        terminal::warn(format_args!("{OPENER} could not start a browser; open the address yourself"));
    }
}
