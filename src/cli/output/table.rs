//! Aligned columns for the terminal.

use std::io::IsTerminal;

use clap::builder::styling::Style;

use crate::terminal;

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(text: impl AsRef<str>) -> Cell {
    styled(text, Style::new())
}

pub fn styled(text: impl AsRef<str>, style: Style) -> Cell {
    Cell { text: terminal::escape_controls(text.as_ref()), style }
}

pub fn wants_colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// A cell's own tabs have been escaped.
pub fn tab_separated(row: &[Cell]) -> String {
    row.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>().join("\t")
}

/// One line for each row. A row's last cell does not widen its column.
pub fn render(rows: &[Vec<Cell>], colour: bool) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_with_or_without_colour_and_control_characters_are_escaped() {
        let rows = [vec![styled("a", Style::new().bold()), cell("b")], vec![cell("\x1b[m"), cell("")]];
        assert_eq!(render(&rows, false), "a          b\n\\u{1b}[m\n");
        assert_eq!(render(&rows, true), "\x1b[1ma\x1b[0m          b\n\\u{1b}[m\n");
    }
}
