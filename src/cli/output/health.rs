//! Health as a table's cell.

use clap::builder::styling::{AnsiColor, Style};

use super::table::{Cell, styled};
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
