//! A tool's answer, cut to a number of characters. What it lacks comes first, and what was cut is told last.

use crate::terminal::escape_controls;

/// For the last line.
const ROOM_FOR_ADVICE: usize = 500;
/// No line is made shorter than this to make room for others.
const MIN_LINE: usize = 400;

#[derive(Default)]
pub struct Answer {
    /// What the answer lacks, the missing clusters first.
    pub notes: Vec<String>,
    /// Each is safe to print, and has no line break.
    pub lines: Vec<String>,
    /// How many more lines there are that were never read. `None` is an unknown number above zero.
    pub unread: Option<u64>,
    /// If not all lines fit, the last ones are kept.
    pub keeps_end: bool,
    /// How to get less.
    pub advice: &'static str,
}

impl Answer {
    pub fn new(lines: Vec<String>, advice: &'static str) -> Self {
        Self { lines, unread: Some(0), advice, ..Self::default() }
    }

    pub fn render(mut self, max_characters: usize) -> String {
        let notes: Vec<String> = self.notes.iter().map(|note| escape_controls(note)).collect();
        let mut shown = fit(&notes, max_characters / 3).lines;
        if shown.len() < notes.len() {
            shown.push(format!("[and {} more such notes]", notes.len() - shown.len()));
        }

        if self.keeps_end {
            self.lines.reverse();
        }
        let mut body = fit(&self.lines, max_characters.saturating_sub(length(&shown) + ROOM_FOR_ADVICE));
        if self.keeps_end {
            body.lines.reverse();
        }

        let cut = (self.lines.len() - body.lines.len()) as u64;
        let which = if self.keeps_end { "earlier" } else { "later" };
        let mut left_out = match self.unread {
            Some(unread) if cut + unread == 0 => Vec::new(),
            Some(unread) => vec![format!("{} {which} lines", cut + unread)],
            None => vec![format!("{} or more {which} lines", cut + 1)],
        };
        left_out
            .extend((body.shortened > 0).then(|| format!("the ends of {} long lines, marked with …", body.shortened)));

        shown.extend(body.lines);
        if !left_out.is_empty() {
            shown.push(format!("[Left out: {}. {}]", left_out.join(", and "), self.advice));
        }
        shown.join("\n")
    }
}

struct Fitted {
    lines: Vec<String>,
    shortened: usize,
}

/// The first lines that fit. If not all do, long ones are shortened, so that one cannot hide all the rest.
fn fit(lines: &[String], room: usize) -> Fitted {
    let longest = if length(lines) <= room { room } else { (room / lines.len()).saturating_sub(2).max(MIN_LINE) };
    let mut fitted = Fitted { lines: Vec::new(), shortened: 0 };
    let mut used = 0;
    for line in lines {
        let is_long = line.chars().nth(longest).is_some();
        let line = if is_long { line.chars().take(longest).chain(['…']).collect() } else { line.clone() };
        used += line.chars().count() + 1;
        if used > room {
            break;
        }
        fitted.shortened += usize::from(is_long);
        fitted.lines.push(line);
    }
    fitted
}

/// With a line break after each.
fn length(lines: &[String]) -> usize {
    lines.iter().map(|line| line.chars().count() + 1).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(count: usize, length: usize) -> Vec<String> {
        (0..count).map(|number| format!("{number:é<length$}")).collect()
    }

    #[test]
    fn an_answer_fits_whatever_it_has_and_says_when_it_is_cut() {
        for (notes, lines, line_length) in
            [(0, 0, 0), (1, 3, 10), (0, 5000, 30), (900, 5000, 30), (2, 1, 60_000), (3, 9, 3000)]
        {
            for max_characters in [2000, 25_000] {
                let answer = Answer {
                    notes: numbered(notes, line_length),
                    ..Answer::new(numbered(lines, line_length), "Ask for less.")
                };
                let text = answer.render(max_characters);
                assert!(text.chars().count() <= max_characters, "{notes} {lines} {line_length}");
                assert_eq!(text.ends_with("Ask for less.]"), lines * line_length > 2000, "{text}");
                assert_eq!(text.starts_with('0'), lines > 0);
            }
        }
    }

    #[test]
    fn the_lines_that_are_shown_and_those_that_are_counted_are_all() {
        let answer = Answer { unread: Some(1000), keeps_end: true, ..Answer::new(numbered(500, 9), "") };
        let text = answer.render(2000);
        let lines: Vec<_> = text.lines().collect();
        assert_eq!((lines.len(), lines[149], lines[150]), (151, "499éééééé", "[Left out: 1350 earlier lines. ]"));
    }
}
