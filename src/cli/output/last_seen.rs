//! The mark on a cluster whose last known state is shown.

use clap::builder::styling::AnsiColor;
use jiff::Timestamp;

use super::table::{Cell, cell, styled};
use crate::api::elapsed::Elapsed;

/// As in `west (4m ago)`. `last_seen` is `None` for a cluster that has answered.
pub fn cluster_name(cluster: &str, last_seen: Option<&Timestamp>) -> String {
    match last_seen {
        Some(time) => format!("{cluster} ({} ago)", Elapsed::between(*time, Timestamp::now())),
        None => cluster.to_owned(),
    }
}

pub fn cluster_cell(cluster: &str, last_seen: Option<&Timestamp>) -> Cell {
    match last_seen {
        Some(_) => styled(cluster_name(cluster, last_seen), AnsiColor::Yellow.on_default()),
        None => cell(cluster),
    }
}
