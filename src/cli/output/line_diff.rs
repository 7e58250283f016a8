//! A unified diff in colour.

use clap::builder::styling::AnsiColor;

use super::table::{Cell, cell, styled};
use crate::inspect::line_diff;

/// One cell for each line.
pub fn unified(old: &str, new: &str) -> Vec<Cell> {
    let coloured = |line: String| match line.chars().next() {
        Some('@') => styled(line, AnsiColor::Cyan.on_default()),
        Some('-') => styled(line, AnsiColor::Red.on_default()),
        Some('+') => styled(line, AnsiColor::Green.on_default()),
        _ => cell(line),
    };
    line_diff::unified(old, new).into_iter().map(coloured).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::output::table;

    #[test]
    fn a_change_that_a_terminal_would_hide_is_shown() {
        let rows: Vec<_> = unified("a\nb\nc\n", "a \nb\x1b\r\nc").into_iter().map(|line| vec![line]).collect();
        let wanted = ["@@ -1,3 +1,3 @@", "-a", "-b", "-c", "+a $", r"+b\u{1b}\r", "+c", r"\ no newline at the end"];
        assert_eq!(table::render(&rows, false).lines().collect::<Vec<_>>(), wanted);
    }
}
