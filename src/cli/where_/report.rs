//! The human-readable output of `kubefan where`.

use clap::builder::styling::{AnsiColor, Style};
use serde_json::Value;

use crate::cli::output::cells::{cluster_cell, cluster_name, health_cell};
use crate::cli::output::line_diff;
use crate::cli::output::table::{self, Cell, cell, styled};
use crate::inspect::distribution::Located;
use crate::inspect::last_known::{LastKnownClusters, with_old_copy};
use crate::workloads::distribution::{Distribution, ObjectCopy};
use crate::workloads::drift::Difference;
use crate::workloads::health::Readiness;

const BOLD: Style = Style::new().bold();
const DRIFT: Style = AnsiColor::Yellow.on_default().bold();

pub fn render(located: &Located, diff: bool, colour: bool) -> String {
    let to_text = |rows: &[Vec<Cell>]| table::render(rows, colour);
    let last_known = &located.omissions.last_known;
    let block = |distribution: &Distribution| {
        let mut title = located.resource.object_name(&distribution.name);
        if !distribution.namespace.is_empty() {
            title += &format!(" in namespace {}", distribution.namespace);
        }

        let mut block = to_text(&[vec![styled(title, BOLD)]]) + &to_text(&rows(distribution, last_known));
        if diff {
            block.extend(
                distribution.differences.iter().map(|it| format!("\n{}", to_text(&difference(it, last_known)))),
            );
        }
        let note = footnote(distribution, diff).map(|note| match old_copies(distribution, last_known) {
            Some(remark) => format!("{note} ({remark})"),
            None => note,
        });
        block + &to_text(&Vec::from_iter(note.map(|note| vec![cell(note)])))
    };
    located.objects.iter().map(block).collect::<Vec<_>>().join("\n")
}

/// The remark on whatever is concluded from all the copies.
fn old_copies(distribution: &Distribution, last_known: &LastKnownClusters) -> Option<String> {
    let clusters = with_old_copy(distribution, last_known);
    (!clusters.is_empty()).then(|| format!("with the last known state of {}", clusters.join(", ")))
}

fn rows(distribution: &Distribution, last_known: &LastKnownClusters) -> Vec<Vec<Cell>> {
    let headings = ["CLUSTER", "NAME", "READY", "IMAGES", "HEALTH", "REASON"].map(cell).to_vec();
    let mut rows = vec![headings];
    rows.extend(distribution.copies.iter().map(|copy| row(distribution, copy, last_known)));
    let counts = distribution.total.health.iter().map(|(health, count)| format!("{count} {health:?}").to_lowercase());
    let ready = ready(distribution.total.readiness);
    let counts = counts.collect::<Vec<_>>().join(", ");
    let mut total = vec![styled("TOTAL", BOLD), cell(""), styled(ready, BOLD), cell(""), styled(counts, BOLD)];
    total.extend(old_copies(distribution, last_known).map(cell));
    rows.push(total);
    rows
}

fn row(distribution: &Distribution, copy: &ObjectCopy, last_known: &LastKnownClusters) -> Vec<Cell> {
    let sharing = |images: &[String]| distribution.present().filter(|other| other.images == images).count();
    let outnumbered =
        |other: &ObjectCopy| other.images != copy.images && sharing(&other.images) >= sharing(&copy.images);
    let images_drifted = copy.drifted && distribution.present().any(outnumbered);
    let images = if copy.images.is_empty() { "-".to_owned() } else { copy.images.join(",") };
    let name = copy.name.as_deref().unwrap_or("-");
    vec![
        cluster_cell(&copy.cluster, last_known.get(&copy.cluster)),
        if copy.drifted { styled(format!("{name} *"), DRIFT) } else { cell(name) },
        cell(ready(copy.status.readiness)),
        if images_drifted { styled(format!("{images} *"), DRIFT) } else { cell(images) },
        health_cell(copy.status.health),
        cell(&copy.status.reason),
    ]
}

fn ready(readiness: Option<Readiness>) -> String {
    readiness.map_or("-".to_owned(), |Readiness { ready, desired }| format!("{ready}/{desired}"))
}

fn footnote(distribution: &Distribution, diff: bool) -> Option<String> {
    match (distribution.differences.len(), diff) {
        (0, true) if distribution.present().count() > 1 => Some("No field differs.".to_owned()),
        (0, _) | (_, true) => None,
        (1, false) => Some(format!("* differs in {}", distribution.differences[0].path)),
        (fields, false) => Some(format!("* {fields} fields differ; --diff shows them")),
    }
}

/// If a value has several lines, the most common text is only counted, and the others are shown as changes to it.
fn difference(difference: &Difference, last_known: &LastKnownClusters) -> Vec<Vec<Cell>> {
    let texts = || difference.variants.iter().filter_map(|variant| variant.value.as_str());
    let base = texts().next().filter(|_| texts().any(|text| text.lines().count() > 1));
    let mut rows = vec![vec![styled(&difference.path, BOLD)]];
    for variant in &difference.variants {
        let (mark, style) = if variant.drifted { ('*', DRIFT) } else { (' ', Style::new()) };
        let lines = match (&variant.value, base) {
            (Value::Null, _) => vec![styled("(not set)", style)],
            (Value::String(text), Some(base)) if text != base => line_diff::unified(base, text),
            (Value::String(text), _) if text.lines().count() > 1 => {
                vec![styled(format!("({} lines)", text.lines().count()), style)]
            }
            // As JSON, so that "1" and 1 do not look the same.
            (value, _) => vec![styled(value.to_string(), style)],
        };

        let names: Vec<_> = variant.clusters.iter().map(|name| cluster_name(name, last_known.get(name))).collect();
        let mut clusters = Some(styled(format!("{mark} {}", names.join(", ")), style));
        rows.extend(lines.into_iter().map(|line| vec![clusters.take().unwrap_or_default(), line]));
    }
    rows
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::workloads::drift::variants;

    fn shown(values: &[Value]) -> String {
        let variants = variants(["a", "b", "c"].into_iter().zip(values));
        table::render(
            &difference(&Difference { path: "data.f".to_owned(), variants }, &LastKnownClusters::new()),
            false,
        )
    }

    #[test]
    fn other_texts_are_shown_as_changes_to_the_most_common() {
        let usual = json!("x\ny\n");
        let odd = json!("x\nz\n");
        let wanted = "data.f\n  b, c   (2 lines)\n* a      @@ -1,2 +1,2 @@\n          x\n         -y\n         +z\n";
        assert_eq!(shown(&[odd, usual.clone(), usual.clone()]), wanted);
        assert_eq!(shown(&[Value::Null, usual]), "data.f\n* a   (not set)\n* b   (2 lines)\n");
        assert_eq!(shown(&[json!("1\n"), json!(1)]), "data.f\n* a   \"1\\n\"\n* b   1\n");
    }
}
