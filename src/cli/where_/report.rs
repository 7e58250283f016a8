//! The answer of `kubefan where`, for people.

use clap::builder::styling::{AnsiColor, Style};
use serde_json::Value;

use crate::cli::table::{Cell, cell, lay_out, styled};
use crate::dashboard::questions::spread::Answer;
use crate::workloads::drift::Difference;
use crate::workloads::health::{Health, Readiness};
use crate::workloads::spread::{Replica, Spread};

const BOLD: Style = Style::new().bold();
const DRIFT: Style = AnsiColor::Yellow.on_default().bold();

pub fn render(answer: &Answer, diff: bool, colour: bool) -> String {
    let block = |spread: &Spread| {
        let mut title = answer.resource.title_of(&spread.name);
        if !spread.namespace.is_empty() {
            title += &format!(" in namespace {}", spread.namespace);
        }
        let mut block = lay_out(&[vec![styled(title, BOLD)]], colour) + &lay_out(&rows(spread), colour);
        if diff {
            block.extend(spread.differences.iter().map(|it| format!("\n{}", lay_out(&difference(it), colour))));
        }
        block + &lay_out(&Vec::from_iter(footnote(spread, diff).map(|note| vec![cell(note)])), colour)
    };
    answer.objects.iter().map(block).collect::<Vec<_>>().join("\n")
}

fn rows(spread: &Spread) -> Vec<Vec<Cell>> {
    let headings = ["CLUSTER", "NAME", "READY", "IMAGES", "HEALTH", "REASON"].map(cell).to_vec();
    let mut rows = vec![headings];
    rows.extend(spread.copies.iter().map(|copy| row(spread, copy)));
    let tally = spread.total.health.iter().map(|(health, count)| format!("{count} {health:?}").to_lowercase());
    let (ready, tally) = (ready(spread.total.readiness), tally.collect::<Vec<_>>().join(", "));
    rows.push(vec![styled("TOTAL", BOLD), cell(""), styled(ready, BOLD), cell(""), styled(tally, BOLD)]);
    rows
}

fn row(spread: &Spread, copy: &Replica) -> Vec<Cell> {
    let sharing = |images: &[String]| spread.present().filter(|other| other.images == images).count();
    let outnumbered = |other: &Replica| other.images != copy.images && sharing(&other.images) >= sharing(&copy.images);
    let odd_images = copy.drifted && spread.present().any(outnumbered);
    let images = if copy.images.is_empty() { "-".to_owned() } else { copy.images.join(",") };
    let name = copy.name.as_deref().unwrap_or("-");
    vec![
        cell(&copy.cluster),
        if copy.drifted { styled(format!("{name} *"), DRIFT) } else { cell(name) },
        cell(ready(copy.verdict.readiness)),
        if odd_images { styled(format!("{images} *"), DRIFT) } else { cell(images) },
        styled(format!("{:?}", copy.verdict.health), style_of(copy.verdict.health)),
        cell(&copy.verdict.reason),
    ]
}

fn ready(readiness: Option<Readiness>) -> String {
    readiness.map_or("-".to_owned(), |Readiness { ready, desired }| format!("{ready}/{desired}"))
}

fn style_of(health: Health) -> Style {
    match health {
        Health::Healthy => AnsiColor::Green.on_default(),
        Health::Progressing => AnsiColor::Cyan.on_default(),
        Health::Suspended => AnsiColor::Magenta.on_default(),
        Health::Degraded => AnsiColor::Red.on_default().bold(),
        Health::Unknown => AnsiColor::Yellow.on_default(),
        Health::Absent => Style::new().dimmed(),
    }
}

fn footnote(spread: &Spread, diff: bool) -> Option<String> {
    match (spread.differences.len(), diff) {
        (0, true) if spread.present().count() > 1 => Some("No field differs.".to_owned()),
        (0, _) | (_, true) => None,
        (1, false) => Some(format!("* differs in {}", spread.differences[0].path)),
        (fields, false) => Some(format!("* {fields} fields differ; --diff shows them")),
    }
}

fn difference(difference: &Difference) -> Vec<Vec<Cell>> {
    let variants = difference.variants.iter().map(|variant| {
        let (mark, style) = if variant.drifted { ('*', DRIFT) } else { (' ', Style::new()) };
        // As JSON, so that "1" and 1 do not look the same.
        let value = if variant.value == Value::Null { "(not set)".to_owned() } else { variant.value.to_string() };
        vec![styled(format!("{mark} {}", variant.clusters.join(", ")), style), styled(value, style)]
    });
    [vec![styled(&difference.path, BOLD)]].into_iter().chain(variants).collect()
}
