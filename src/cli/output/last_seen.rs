//! The mark on a cluster whose last known state is shown.

use clap::builder::styling::AnsiColor;
use jiff::Timestamp;

use super::table::{Cell, cell, styled};
use crate::api::elapsed::Elapsed;

/// As in `west (4m ago)`. `last_seen` is `None` for a cluster that has answered.
pub fn cluster_name(cluster: &str, last_seen: Option<&Option<String>>) -> String {
    let Some(last_seen) = last_seen else { return cluster.to_owned() };
    match last_seen.as_deref().and_then(|time| time.parse::<Timestamp>().ok()) {
        Some(time) => format!("{cluster} ({} ago)", Elapsed::between(time, Timestamp::now())),
        None => format!("{cluster} (last known)"),
    }
}

pub fn cluster_cell(cluster: &str, last_seen: Option<&Option<String>>) -> Cell {
    match last_seen {
        Some(_) => styled(cluster_name(cluster, last_seen), AnsiColor::Yellow.on_default()),
        None => cell(cluster),
    }
}
