//! The cells that several tables have: a health, and a cluster with the mark of last known state.

use clap::builder::styling::{AnsiColor, Style};
use jiff::Timestamp;

use super::table::{Cell, cell, styled};
use crate::api::time::Elapsed;
use crate::workloads::health::Health;

pub fn health_cell(health: Health) -> Cell {
    styled(health.name(), style_of(health))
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
