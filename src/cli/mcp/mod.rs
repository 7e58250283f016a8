//! `kubefan mcp`: the read-only commands as the tools of an MCP server.

mod answer;
mod arguments;
mod server;
mod tools;

use std::process::ExitCode;

use anyhow::Context;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::server::Server;
use super::flags::cache::CacheFlags;
use super::flags::fleet::FleetFlags;

const EXAMPLES: &str = "\
Examples:
  kubefan mcp --local
  kubefan mcp --context hub --fleet prod";

/// Let an AI agent read the fleet, as an MCP server on standard input and output
///
/// It has your rights, changes nothing, and never shows a Secret's values.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The most that one answer may have
    #[arg(long, value_name = "COUNT", default_value_t = 25_000, value_parser = clap::value_parser!(u32).range(2_000..))]
    max_characters: u32,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.fleet.connect_with(None, &args.cache).await?.without_secret_values();
    let server = Server { client, max_characters: args.max_characters as usize };
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => _ = running.waiting().await.context("the MCP server failed")?,
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error).context("cannot agree with the MCP client"),
    }
    Ok(ExitCode::SUCCESS)
}
