//! What the commands print. Much of it comes from clusters and files, so none of it may drive the terminal.
//!
//! A failed write is ignored: a reader that closes its pipe must not stop a command between two changes.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;

use crate::api::text::drives_terminal;

/// Prints one line of progress or result.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&line.to_string()));
}

pub fn warn(line: impl Display) {
    let _ = writeln!(io::stderr(), "warning: {}", printable(&line.to_string()));
}

pub fn report(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "error: {}", printable(&sentence(error)));
}

/// Prints a command's whole product as it is. Here only a closed pipe is no failure.
pub fn emit(document: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(document).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints help, the version, or what is wrong with the arguments.
pub fn explain_usage(usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() {
        let _ = usage.print();
        return ExitCode::SUCCESS;
    }
    for line in usage.to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
    ExitCode::from(2)
}

/// Spells out the characters that a terminal would act on.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if drives_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The error and its causes on one line. Many errors already quote their cause, which is then not repeated.
pub fn sentence(error: &anyhow::Error) -> String {
    let mut sentence = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !sentence.contains(&cause) {
            sentence = format!("{sentence}: {cause}");
        }
    }
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_drive_the_terminal_or_forge_a_line() {
        assert_eq!(printable("a\x1b[2J\r\nok\u{9b}\u{202e}é\"\\"), r#"a\u{1b}[2J\r\nok\u{9b}\u{202e}é"\"#);
    }

    #[test]
    fn a_cause_is_told_once() {
        let error = anyhow::anyhow!("refused").context("cannot connect (refused)").context("cannot join east");
        assert_eq!(sentence(&error), "cannot join east: cannot connect (refused)");
    }
}
