//! The lines in which two texts differ.

use std::time::Duration;

use clap::builder::styling::AnsiColor;
use similar::{ChangeTag, TextDiff};

use super::table::{Cell, cell, styled};

const CONTEXT_LINES: usize = 2;
/// After this the diff is still right, but may be longer than it need be.
const TIMEOUT: Duration = Duration::from_secs(1);

/// One cell for each line of a unified diff.
pub fn unified(old: &str, new: &str) -> Vec<Cell> {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        lines.push(styled(hunk.header().to_string(), AnsiColor::Cyan.on_default()));
        for change in hunk.iter_changes() {
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            // Spaces at the end would not be seen, and may be all that differs.
            let end = if line.ends_with(' ') { "$" } else { "" };
            lines.push(match change.tag() {
                ChangeTag::Equal => cell(format!(" {line}")),
                ChangeTag::Delete => styled(format!("-{line}{end}"), AnsiColor::Red.on_default()),
                ChangeTag::Insert => styled(format!("+{line}{end}"), AnsiColor::Green.on_default()),
            });
            if change.missing_newline() && change.tag() != ChangeTag::Equal {
                lines.push(cell(r"\ no newline at the end"));
            }
        }
    }
    lines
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
