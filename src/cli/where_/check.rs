//! The verdict of `kubefan where --check`, in words.

use std::collections::BTreeSet;

use anyhow::ensure;

use crate::inspect::distribution::LocatedTypes;
use crate::inspect::gate::{Gate, Holdup, Obstacle};

pub const FAILED: &str = "the check failed: ";
const OBSTACLES: [(Obstacle, &str); 4] = [
    (Obstacle::Unhealthy, "not healthy in"),
    (Obstacle::OtherImage, "another image in"),
    (Obstacle::Absent, "absent from"),
    (Obstacle::NoAnswer, "no answer from"),
];

pub fn verdict(gate: &Gate, answer: &LocatedTypes) -> anyhow::Result<()> {
    let problems = problems(gate, answer);
    ensure!(problems.is_empty(), "{FAILED}{}", problems.join("; "));
    Ok(())
}

fn problems(gate: &Gate, answer: &LocatedTypes) -> Vec<String> {
    let holdups = gate.holdups(answer);
    let mut problems = Vec::new();
    for (obstacle, words) in OBSTACLES {
        let clusters: BTreeSet<_> =
            holdups.iter().filter(|it| it.obstacle == obstacle).map(|it| &*it.cluster).collect();
        if !clusters.is_empty() {
            problems.push(format!("{words} {}", Vec::from_iter(clusters).join(", ")));
        }
    }

    if !answer.failed.is_empty() {
        let types: Vec<_> = answer.failed.keys().map(String::as_str).collect();
        problems.push(format!("could not list {}", types.join(", ")));
    }
    if problems.is_empty() && gate.lacks_images(answer) {
        problems.push("nothing that was found has an image".to_owned());
    }
    problems
}

/// Whether the release is bad, whatever the clusters that did not answer have.
pub fn has_failed(holdups: &[Holdup]) -> bool {
    holdups.iter().any(|holdup| holdup.obstacle != Obstacle::NoAnswer)
}
