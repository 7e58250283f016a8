//! `kubefan changes`.

pub mod report;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;

use super::flags::cache::CacheFlags;
use super::flags::fleet::FleetFlags;
use super::flags::scope::ScopeFlags;
use super::output::progress::Spinner;
use super::output::{exit_status, json, omissions, table};
use crate::inspect::Selection;
use crate::inspect::history::{self, ChangesRequest};
use crate::terminal;

pub const DEFAULT_SINCE: &str = "1h";

const EXAMPLES: &str = "\
Examples:
  kubefan changes deploy,cm -n shop --since 3h --diff
  kubefan changes pod/web-0@east -n shop --since 2026-12-30T13:00:00Z --until 2026-12-30T14:00:00Z --status
  kubefan changes -A -l cluster.kubefan.io/env=prod -o json";

/// List what was created, changed and deleted: when, where and by whom
///
/// The server must have been started with --history. It exits with 3 if a part of the period is not on record.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Types as kubectl names them, or one object [default: the recorded types, except Events and Leases]
    #[arg(value_name = "TYPE[,TYPE...] | TYPE/NAME", value_parser = NonEmptyStringValueParser::new())]
    target: Option<String>,

    /// An age such as 3h, or a time such as 2026-12-30T14:00:00Z [default: 1h, or where the record begins]
    #[arg(long, value_name = "TIME", value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    since: Option<String>,

    /// The end of the period [default: now]
    #[arg(long, value_name = "TIME", value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    until: Option<String>,

    /// Show from what to what each object changed
    #[arg(long)]
    diff: bool,

    /// Also list changes of status and heartbeats
    #[arg(long)]
    status: bool,

    /// List the newest so many changes
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: NonZeroUsize,

    /// How to print them
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    scope: ScopeFlags,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (types, name) = split_target(args.target.as_deref().unwrap_or_default())?;
    let client = args.fleet.connect_to_history(args.scope.namespace.as_deref(), &args.cache).await?.client;
    let namespace = args.scope.namespace(&args.fleet, &client);
    let request = ChangesRequest {
        types: &types,
        selection: Selection { namespace: &namespace, name, labels: args.scope.labels() },
        since: args.since.as_deref().unwrap_or(DEFAULT_SINCE),
        until: args.until.as_deref().unwrap_or_default(),
        with_status: args.status,
        with_objects: args.diff,
        limit: args.limit.get(),
    };
    let spinner = Spinner::new("Reading");
    let timeline = spinner.during(history::timeline(&client, &request, &spinner.on_progress())).await?;

    match args.output {
        Format::Table => {
            terminal::print_document(report::render(&timeline, &request, table::wants_colour())?.as_bytes())?;
        }
        Format::Json => json::print(&timeline)?,
    }
    omissions::describe(&timeline.omissions, &timeline.failed).iter().for_each(terminal::warn);
    if timeline.is_cut {
        terminal::warn(format!(
            "these are the newest {} changes: raise --limit, or give an earlier --until",
            args.limit
        ));
    }

    let has_gap = timeline.gaps.iter().any(|it| it.gap.period.from.is_some() || args.since.is_some());
    let is_incomplete = has_gap || timeline.is_cut || timeline.omissions.is_incomplete || !timeline.failed.is_empty();
    if timeline.changes.is_empty() {
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let doubt = if is_incomplete { ", but not all of the period is on record" } else { "" };
        terminal::warn(format!("found no changes{place}{doubt}"));
    }
    exit_status::of_answer(Ok(()), is_incomplete)
}

/// The types, and the name, which may be empty.
pub fn split_target(target: &str) -> anyhow::Result<(Vec<String>, &str)> {
    let (types, name) = target.split_once('/').unwrap_or((target, ""));
    let types: Vec<String> = types.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    ensure!(!target.contains('/') || !(types.is_empty() || name.is_empty()), "write TYPE/NAME, as in deployment/web");
    Ok((types, name))
}
