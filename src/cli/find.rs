//! `kubefan find`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;

use super::flags::filter::FilterFlags;
use super::flags::fleet::FleetFlags;
use super::output::cells::{cluster_cell, health_cell};
use super::output::progress::Spinner;
use super::output::table::{self, Cell, cell};
use super::output::{exit_status, json, omissions};
use crate::inspect::filter::{Filter, MatchedValue};
use crate::inspect::search::{self, Found, FoundObject, SearchRequest};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  kubefan find checkout
  kubefan find 10.4.0.17 --fleet prod
  kubefan find --image 'log4j:2\\.1[0-4]' -o name
  kubefan find checkout --last-known
  kubefan find --uses secret/db -n shop
  kubefan find --type '*' -n shop
  kubefan find --unhealthy --type deploy,sts --local";

const NAMES_HAVE_NO_MARK: &str = "-o name cannot mark an object as old: for last known state use -o json, or no -o";
const CRITERIA: [&str; 7] = ["text", "unhealthy", "image", "uses", "types", "selector", "field_selector"];

/// Look for a name, image, IP address or host in every cluster
///
/// It exits with 3 if the answer is incomplete, and otherwise with 1 if TEXT is found nowhere.
#[derive(clap::Args)]
#[command(override_usage = "kubefan find [OPTIONS] [TEXT]", after_help = EXAMPLES)]
#[command(group = ArgGroup::new("criteria").args(CRITERIA).required(true).multiple(true))]
pub struct Args {
    /// Part of a name, image, IP address or host, in any case; also TYPE/NAME, NAME@CLUSTER or a URL. Optional with another filter
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    text: Option<String>,

    #[command(flatten)]
    filter: FilterFlags,

    /// Only objects that refer to this one, as in secret/db or secret/shop/db. It looks in every type that can
    #[arg(long, value_name = "TYPE/NAME", value_parser = NonEmptyStringValueParser::new())]
    uses: Option<String>,

    /// The types to look in, as kubectl names them, or '*' for all; may be repeated [default: workloads, pods, Services, Ingresses,
    /// Gateways and routes, ConfigMaps, claims and nodes; with --unhealthy, also autoscalers and all that has health rules]
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,

    /// The namespace to look in [default: all, or those that you are granted]
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// A label selector. kubefan.io/cluster and cluster.kubefan.io/KEY choose clusters
    #[arg(short = 'l', long, value_parser = NonEmptyStringValueParser::new())]
    selector: Option<String>,

    /// A field selector or a query, such as 'restarts>3'
    #[arg(long, value_name = "SELECTOR", value_parser = NonEmptyStringValueParser::new())]
    field_selector: Option<String>,

    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Name,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let filter = args.filter.with_text(args.text.as_deref())?.with_uses(args.uses.as_deref())?;
    let is_names = matches!(args.output, Some(Format::Name));
    ensure!(!(is_names && args.filter.last_known), NAMES_HAVE_NO_MARK);
    let client = args.fleet.connect(args.namespace.as_deref()).await?;
    let client = if is_names { client.without_last_known() } else { args.filter.configure(client)? };
    let namespaces = match &args.namespace {
        Some(namespace) => std::slice::from_ref(namespace),
        None if args.all_namespaces => &[],
        None => &client.own_namespaces,
    };

    if args.namespace.is_none() && !namespaces.is_empty() {
        terminal::warn(format!("looking only in {}, which you are granted", namespaces.join(", ")));
    }
    let labels = args.selector.as_deref().unwrap_or_default();
    let fields = args.field_selector.as_deref().unwrap_or_default();
    let request = SearchRequest { types: &args.types, namespaces, labels, fields, filter: &filter };
    let spinner = Spinner::new("Searching");
    let found = spinner.during(search::search(&client, &request, &spinner.on_progress())).await?;

    let print = |rows: Vec<_>| terminal::print_document(table::render(&rows, table::wants_colour()).as_bytes());
    match args.output {
        Some(Format::Json) => json::print(&found)?,
        Some(Format::Name) => {
            // --field-selector can ask for them too.
            ensure!(found.omissions.last_known.is_empty(), NAMES_HAVE_NO_MARK);
            print(found.objects.iter().map(|it| vec![cell(format!("{}@{}", it.object_name, it.cluster))]).collect())?;
        }
        None if found.objects.is_empty() => {}
        None => print(rows(&found.objects))?,
    }

    omissions::describe(&found.omissions, &found.failed).iter().for_each(terminal::warn);
    exit_status::of_answer(require_match(&found, namespaces, &args, &filter), found.is_incomplete())
}

/// Fails if no current object has the text. With no text, that is only a warning.
fn require_match(found: &Found, namespaces: &[String], args: &Args, filter: &Filter) -> anyhow::Result<()> {
    if found.objects.iter().any(|object| object.last_seen.is_none()) {
        return Ok(());
    }

    let mut nothing = if found.objects.is_empty() { "found nothing" } else { "found nothing current" }.to_owned();
    nothing.extend(filter.text().map(|text| format!(" that matches \"{text}\"")));
    nothing.extend(args.uses.as_ref().map(|used| format!(" that uses {used}")));
    if !namespaces.is_empty() {
        nothing += &format!(" in namespace {}", namespaces.join(" or "));
    }
    nothing += &args.filter.describe();
    if found.is_incomplete() {
        nothing += ", but the search was incomplete";
    } else if !found.omissions.missing.is_empty() {
        nothing += ", among what you may read";
    }

    ensure!(args.text.is_none(), nothing);
    terminal::warn(nothing);
    Ok(())
}

pub fn rows(objects: &[FoundObject]) -> Vec<Vec<Cell>> {
    let has_matches = objects.iter().any(|object| !object.matched.is_empty());
    let or_dash = |text: &str| cell(if text.is_empty() { "-" } else { text });
    let describe = |MatchedValue { key, value }: &MatchedValue| match key.as_str() {
        "name" => key.clone(),
        _ => format!("{key}={value}"),
    };

    let row = |object: &FoundObject| {
        let matched = object.matched.iter().map(describe).collect::<Vec<_>>().join(",");
        let cluster = cluster_cell(&object.cluster, object.last_seen.as_ref());
        let mut row = vec![cluster, or_dash(&object.namespace), cell(&object.object_name)];
        row.extend(has_matches.then(|| or_dash(&matched)));
        row.extend([health_cell(object.status.health), cell(&object.status.reason)]);
        row
    };
    let headings = ["CLUSTER", "NAMESPACE", "NAME", "MATCHED", "HEALTH", "REASON"].into_iter();
    let headings = headings.filter(|heading| has_matches || *heading != "MATCHED").map(cell).collect();
    [headings].into_iter().chain(objects.iter().map(row)).collect()
}
