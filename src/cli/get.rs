//! `kubefan get`.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;

use super::flags::fleet::FleetFlags;
use super::flags::scope::ScopeFlags;
use super::output::progress::Spinner;
use super::output::rows::{self, Record};
use super::output::table::{self, cell};
use super::output::{exit_status, json, omissions};
use crate::inspect::tables::{self, Table, TableRequest, Tables};
use crate::inspect::{FailedTypes, Omissions, Selection};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  kubefan get pods -A --field-selector 'countBy=metadata.labels.team,sum=requests.cpu' -o csv
  kubefan get deploy,sts -A --field-selector 'select=image,select=limits.memory,sortBy=-limits.memory'
  kubefan get '*' -n shop --field-selector 'select=health' -o json";

/// Print the answer to any query as a table, as CSV or as JSON
///
/// It exits with 3 if the answer is incomplete.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Types as kubectl names them, a category such as `all`, or '*' for every type
    #[arg(value_name = "TYPE[,TYPE...]", value_parser = NonEmptyStringValueParser::new())]
    types: String,

    #[command(flatten)]
    scope: ScopeFlags,

    /// A field selector or a query, such as 'restarts>3,select=image'
    #[arg(long, value_name = "SELECTOR", value_parser = NonEmptyStringValueParser::new())]
    field_selector: Option<String>,

    /// How to print the rows
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Serialize)]
struct Document<'a> {
    rows: Vec<Record>,
    types: Vec<&'a str>,
    failed: &'a FailedTypes,
    #[serde(flatten)]
    omissions: &'a Omissions,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.fleet.connect(args.scope.namespace.as_deref()).await?;
    let namespace = args.scope.namespace(&args.fleet, &client);
    let request = TableRequest {
        types: &args.types.split(',').map(str::to_owned).collect::<Vec<_>>(),
        selection: Selection { namespace: &namespace, labels: args.scope.labels(), name: "" },
        fields: args.field_selector.as_deref().unwrap_or_default(),
        max_rows: None,
    };
    let spinner = Spinner::new("Listing");
    let answer = spinner.during(tables::read(&client, &request, &spinner.on_progress())).await?;

    let Tables { tables, failed, omissions } = &answer;
    match args.output {
        Format::Table => terminal::print_document(render(tables).as_bytes())?,
        Format::Csv => terminal::print_document(&rows::csv(tables)?)?,
        Format::Json => {
            let types = tables.iter().map(|table| table.type_name.as_str()).collect();
            json::print(&Document { rows: rows::records(tables).collect(), types, failed, omissions })?;
        }
    }

    omissions::describe(omissions, failed).iter().for_each(terminal::warn);
    if tables.iter().all(|table| table.rows.is_empty()) {
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let doubt = if answer.is_incomplete() { ", but the answer is incomplete" } else { "" };
        terminal::warn(format!("found nothing{place}{doubt}"));
    }
    exit_status::of_answer(Ok(()), answer.is_incomplete())
}

fn render(tables: &[Table]) -> String {
    let render_block = |lines: Vec<Vec<String>>| {
        let cells: Vec<_> = lines.iter().map(|line| line.iter().map(cell).collect()).collect();
        table::render(&cells, false)
    };
    rows::blocks(tables).into_iter().map(render_block).collect::<Vec<_>>().join("\n")
}
