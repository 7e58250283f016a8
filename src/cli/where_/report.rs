//! The human-readable output of `kubefan where`.

use clap::builder::styling::{AnsiColor, Style};
use serde_json::Value;

use crate::cli::output::table::{self, Cell, cell, styled};
use crate::dashboard::questions::distribution::Located;
use crate::workloads::distribution::{Distribution, ObjectCopy};
use crate::workloads::drift::Difference;
use crate::workloads::health::{Health, Readiness};

const BOLD: Style = Style::new().bold();
const DRIFT: Style = AnsiColor::Yellow.on_default().bold();

pub fn render(located: &Located, diff: bool, colour: bool) -> String {
    let to_text = |rows: &[Vec<Cell>]| table::render(rows, colour);
    let block = |distribution: &Distribution| {
        let mut title = located.resource.object_name(&distribution.name);
        if !distribution.namespace.is_empty() {
            title += &format!(" in namespace {}", distribution.namespace);
        }
        let mut block = to_text(&[vec![styled(title, BOLD)]]) + &to_text(&rows(distribution));
        if diff {
            block.extend(distribution.differences.iter().map(|it| format!("\n{}", to_text(&difference(it)))));
        }
        block + &to_text(&Vec::from_iter(footnote(distribution, diff).map(|note| vec![cell(note)])))
    };
    located.objects.iter().map(block).collect::<Vec<_>>().join("\n")
}

fn rows(distribution: &Distribution) -> Vec<Vec<Cell>> {
    let headings = ["CLUSTER", "NAME", "READY", "IMAGES", "HEALTH", "REASON"].map(cell).to_vec();
    let mut rows = vec![headings];
    rows.extend(distribution.copies.iter().map(|copy| row(distribution, copy)));
    let counts = distribution.total.health.iter().map(|(health, count)| format!("{count} {health:?}").to_lowercase());
    let (ready, counts) = (ready(distribution.total.readiness), counts.collect::<Vec<_>>().join(", "));
    rows.push(vec![styled("TOTAL", BOLD), cell(""), styled(ready, BOLD), cell(""), styled(counts, BOLD)]);
    rows
}

fn row(distribution: &Distribution, copy: &ObjectCopy) -> Vec<Cell> {
    let sharing = |images: &[String]| distribution.present().filter(|other| other.images == images).count();
    let outnumbered =
        |other: &ObjectCopy| other.images != copy.images && sharing(&other.images) >= sharing(&copy.images);
    let images_drifted = copy.drifted && distribution.present().any(outnumbered);
    let images = if copy.images.is_empty() { "-".to_owned() } else { copy.images.join(",") };
    let name = copy.name.as_deref().unwrap_or("-");
    vec![
        cell(&copy.cluster),
        if copy.drifted { styled(format!("{name} *"), DRIFT) } else { cell(name) },
        cell(ready(copy.status.readiness)),
        if images_drifted { styled(format!("{images} *"), DRIFT) } else { cell(images) },
        styled(format!("{:?}", copy.status.health), style_of(copy.status.health)),
        cell(&copy.status.reason),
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

fn footnote(distribution: &Distribution, diff: bool) -> Option<String> {
    match (distribution.differences.len(), diff) {
        (0, true) if distribution.present().count() > 1 => Some("No field differs.".to_owned()),
        (0, _) | (_, true) => None,
        (1, false) => Some(format!("* differs in {}", distribution.differences[0].path)),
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
