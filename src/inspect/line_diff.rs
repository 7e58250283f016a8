//! The lines in which two texts differ.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 2;
/// After this the diff is still right, but may be longer than it need be.
const TIMEOUT: Duration = Duration::from_secs(1);

/// The lines of a unified diff. The first character of each says what it is.
pub fn unified(old: &str, new: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        lines.push(hunk.header().to_string());
        for change in hunk.iter_changes() {
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            // Spaces at the end would not be seen, and may be all that differs.
            let end = if line.ends_with(' ') { "$" } else { "" };
            lines.push(match change.tag() {
                ChangeTag::Equal => format!(" {line}"),
                ChangeTag::Delete => format!("-{line}{end}"),
                ChangeTag::Insert => format!("+{line}{end}"),
            });
            if change.missing_newline() && change.tag() != ChangeTag::Equal {
                lines.push(r"\ no newline at the end".to_owned());
            }
        }
    }
    lines
}
