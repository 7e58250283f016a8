//! `kubefan at`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, bail};
use jiff::Timestamp;

use super::flags::cache::CacheFlags;
use super::flags::fleet::FleetFlags;
use crate::api::changes::HistoryStatus;
use crate::api::names::FLEET_OF_ALL;
use crate::api::time::{MOMENT_FORMS, parse_moment, rfc3339, rfc3339_rounded_up};
use crate::client::kubeconfig::View;
use crate::inspect::history;
use crate::local::child::{self, CommandFiles};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  kubefan at 2026-12-30T14:00:00Z -- k9s
  kubefan at 2h -- kubectl describe pod web-0@east -n shop
  kubefan at 30m --fleet prod -- kubefan find --unhealthy";

/// Run any client on the fleet as it was at a past moment
///
/// The server must have been started with --history. The client sees the recorded types, and can change nothing.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An age such as 2h, or a time such as 2026-12-30T14:00:00Z
    #[arg(value_name = "TIME")]
    time: String,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    cache: CacheFlags,

    /// Run this, and exit with its status
    #[arg(last = true, value_name = "COMMAND", required = true)]
    command: Vec<OsString>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let now = Timestamp::now();
    let connection = args.fleet.connect_to_history(None, &args.cache).await?;
    let client = &connection.client;
    let moment = check_moment(&args.time, now, &history::status(client).await?)?;

    let namespace = args.fleet.default_namespace(client);
    let view = View::fleet_at(client.fleet().unwrap_or(FLEET_OF_ALL), moment).in_namespace(Some(&namespace));
    let files = CommandFiles::write(&args.fleet.hub_entries(&connection)?.kubeconfig(&[view])?, None)?;
    let (program, arguments) = args.command.split_first().context("name a command after --")?;
    child::run(&files, program, arguments, true).await
}

/// Many clients hide a server's errors, so a wrong time is refused before one starts.
fn check_moment(text: &str, now: Timestamp, status: &HistoryStatus) -> anyhow::Result<Timestamp> {
    let Some(start) = status.types.iter().filter_map(|it| it.since).min() else {
        bail!("{}", status.problem.as_deref().unwrap_or("nothing is on record yet"));
    };
    let range = format!("the record reaches from {} to now", rfc3339_rounded_up(start));
    let moment = match parse_moment(text, now) {
        None => bail!("cannot read the time {text:?}: {MOMENT_FORMS}; {range}"),
        Some(moment) if moment > now => bail!("{} is in the future; {range}", rfc3339(moment)),
        Some(moment) if moment < start => bail!("{} is before the record begins; {range}", rfc3339(moment)),
        Some(moment) => moment,
    };

    let on_record = status.types.iter().filter(|it| it.since.is_some_and(|since| since <= moment));
    let types = Vec::from_iter(on_record.map(|it| it.name.as_str())).join(", ");
    terminal::note(format!("The fleet as it was at {}. On record: {types}", rfc3339(moment)));
    Ok(moment)
}
