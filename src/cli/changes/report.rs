//! Changes and gaps as a table, in the order of time, with each diff under its row.

use clap::builder::styling::AnsiColor;
use jiff::Timestamp;

use crate::api::changes::{ChangeDetails, ChangeType, Period};
use crate::api::time::{rfc3339, rfc3339_rounded_up};
use crate::cli::output::line_diff;
use crate::cli::output::table::{self, Cell, cell, styled};
use crate::inspect::history::{ChangesRequest, Timeline, TypedChange};
use crate::inspect::shared_gaps::{SharedGap, share};

const HEADINGS: [&str; 7] = ["TIME", "CLUSTER", "NAMESPACE", "OBJECT", "CHANGE", "BY", "DETAILS"];

struct Row {
    time: Option<Timestamp>,
    cells: Vec<Cell>,
    diff: Vec<Cell>,
}

pub fn render(timeline: &Timeline, request: &ChangesRequest<'_>, colour: bool) -> anyhow::Result<String> {
    let mut rows: Vec<Row> = share(&timeline.gaps).iter().map(|shared| gap_row(shared, &timeline.types)).collect();
    for change in &timeline.changes {
        rows.push(change_row(change, request)?);
    }
    if rows.is_empty() {
        return Ok(String::new());
    }
    rows.sort_by_key(|row| row.time);

    let headings = Row { time: None, cells: HEADINGS.map(cell).into(), diff: Vec::new() };
    let (cells, diffs): (Vec<_>, Vec<_>) = [headings].into_iter().chain(rows).map(|row| (row.cells, row.diff)).unzip();
    let mut text = String::new();
    for (line, diff) in table::render(&cells, colour).split_inclusive('\n').zip(diffs) {
        text += line;
        text += &table::render(&Vec::from_iter(diff.into_iter().map(|line| vec![cell(" "), line])), colour);
    }
    Ok(text)
}

fn change_row(typed: &TypedChange, request: &ChangesRequest<'_>) -> anyhow::Result<Row> {
    let change = &typed.change;
    let (word, colour) = match change.change {
        ChangeType::Created => ("Created", AnsiColor::Green),
        ChangeType::Changed => ("Changed", AnsiColor::Yellow),
        ChangeType::StatusChanged => ("Status", AnsiColor::Blue),
        ChangeType::Deleted => ("Deleted", AnsiColor::Red),
    };
    let time = change.time.map(rfc3339).or(change.gap.map(period)).unwrap_or_default();
    let mut cells = [&time, &change.cluster, &change.namespace, &typed.object_name].map(cell).to_vec();
    cells.extend([
        styled(word, colour.on_default()),
        cell(change.details.managers.join(",")),
        cell(health(&change.details)),
    ]);

    // The whole of each object that came or went would bury the changes, unless one object was asked for.
    let has_both = change.old_object.is_some() && change.object.is_some();
    let mut diff = Vec::new();
    if has_both || !request.selection.name.is_empty() {
        let [old, new] = typed.texts(request.with_status)?;
        diff = line_diff::unified(&old, &new);
    }
    Ok(Row { time: typed.earliest_time(), cells, diff })
}

fn health(details: &ChangeDetails) -> String {
    let healths = [&details.former_health, &details.health].into_iter().flatten().cloned();
    let healths = Vec::from_iter(healths).join(" -> ");
    if details.reason.is_empty() { healths } else { format!("{healths}: {}", details.reason) }
}

fn gap_row(SharedGap { gap, types }: &SharedGap, all_types: &[String]) -> Row {
    let of_all = all_types.iter().all(|name| types.contains(name));
    let types = if of_all { "*".to_owned() } else { types.join(",") };
    let mut cells = [&period(gap.period), &gap.cluster, "", &types].map(cell).to_vec();
    cells.extend([styled("Gap", AnsiColor::Magenta.on_default()), cell(""), cell(&gap.cause)]);
    Row { time: gap.period.from, cells, diff: Vec::new() }
}

/// In whole seconds, and never shorter than it was.
fn period(Period { from, to }: Period) -> String {
    format!("{}..{}", from.map(rfc3339).unwrap_or_default(), to.map(rfc3339_rounded_up).unwrap_or_default())
}
