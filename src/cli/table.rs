//! Aligned columns for the terminal, or JSON for scripts.

use std::io::IsTerminal;

use clap::builder::styling::Style;
use serde::Serialize;

use super::terminal;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
}

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(text: impl AsRef<str>) -> Cell {
    styled(text, Style::new())
}

pub fn styled(text: impl AsRef<str>, style: Style) -> Cell {
    Cell { text: terminal::printable(text.as_ref()), style }
}

pub fn wants_colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// One line for each row. A row's last cell may be as long as it likes.
pub fn lay_out(rows: &[Vec<Cell>], colour: bool) -> String {
    let length = |cell: &Cell| cell.text.chars().count();
    let width = |column: usize| rows.iter().filter(|row| column + 1 < row.len()).map(|row| length(&row[column])).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let mut table = String::new();
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            let style = if colour && !cell.text.is_empty() { cell.style } else { Style::new() };
            let gap = widths.get(column).map_or(0, |width| (width + 3).saturating_sub(length(cell)));
            table += &format!("{style}{}{style:#}{}", cell.text, " ".repeat(gap));
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}

pub fn print_json(answer: &impl Serialize) -> anyhow::Result<()> {
    let mut document = String::new();
    // JSON escapes only the first 32 control characters by itself.
    for character in serde_json::to_string_pretty(answer)?.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => document += &format!("\\u{:04x}", u32::from(character)),
            other => document.push(other),
        }
    }
    terminal::emit((document + "\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_colour_and_foreign_escapes_stay_text() {
        let rows = [vec![styled("a", Style::new().bold()), cell("b")], vec![cell("\x1b[m"), cell("")]];
        assert_eq!(lay_out(&rows, false), "a          b\n\\u{1b}[m\n");
        assert_eq!(lay_out(&rows, true), "\x1b[1ma\x1b[0m          b\n\\u{1b}[m\n");
    }
}
