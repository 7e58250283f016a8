//! `kubefan capacity`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use super::flags::fleet::FleetFlags;
use super::flags::values::Format;
use super::output::progress::Spinner;
use super::output::table::{self, Cell, cell};
use super::output::{exit_status, json};
use crate::inspect::capacity::{self, FleetCapacity};
use crate::terminal;
use crate::workloads::capacity::{Allocation, Capacity};

const HEADINGS: [&str; 8] = ["CLUSTER", "NODES", "CPU", "FREE", "MEMORY", "FREE", "PODS", "FREE"];
const GIBIBYTE: u64 = 1 << 30;

/// Show how much of each cluster's CPU, memory and pod slots is requested
///
/// It exits with 3 if the answer is incomplete.
#[derive(clap::Args)]
pub struct Args {
    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    fleet: FleetFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.fleet.connect(None).await?;
    let fleet = Spinner::new("Counting nodes and pods").during(capacity::measure(&client)).await?;
    match args.output {
        Some(Format::Json) => json::print(&fleet)?,
        None => terminal::print_document(table::render(&rows(&fleet), false).as_bytes())?,
    }
    fleet.omissions.warnings.iter().for_each(terminal::warn);
    exit_status::of_answer(Ok(()), fleet.omissions.is_incomplete)
}

fn rows(fleet: &FleetCapacity) -> Vec<Vec<Cell>> {
    let known = fleet.clusters.iter().map(|(name, capacity)| (name, row(name, capacity)));
    let unknown =
        fleet.omissions.missing.iter().map(|(name, why)| (name, vec![cell(name), cell(format!("Unknown: {why}"))]));
    let clusters: BTreeMap<_, _> = known.chain(unknown).collect();
    [HEADINGS.map(cell).to_vec()]
        .into_iter()
        .chain(clusters.into_values())
        .chain([row("TOTAL", &fleet.total)])
        .collect()
}

fn row(name: &str, capacity: &Capacity) -> Vec<Cell> {
    let about = [cell(name), cell(format!("{}/{}", capacity.schedulable_nodes, capacity.nodes))];
    let cpu = allocation(capacity.cpu_millis, 1000, "");
    let memory = allocation(capacity.memory_bytes, GIBIBYTE, "Gi");
    [about, cpu, memory, allocation(capacity.pods, 1, "")].concat()
}

/// Rounds as the web page does.
fn allocation(Allocation { allocatable, requested, free }: Allocation, unit: u64, suffix: &str) -> [Cell; 2] {
    let amount = |amount: u64| (amount as f64 * 100.0 / unit as f64).round() / 100.0;
    let percent = if allocatable == 0 { 0.0 } else { (requested as f64 * 100.0 / allocatable as f64).round() };
    let used = format!("{}/{}{suffix} ({percent}%)", amount(requested), amount(allocatable));
    [cell(used), cell(format!("{}{suffix}", amount(free)))]
}
