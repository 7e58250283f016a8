//! What the parser of the command line has to say.

use std::process::ExitCode;

use crate::terminal;

/// Prints help, the version, or what is wrong with the arguments.
pub fn print(usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() {
        let _ = usage.print();
        return ExitCode::SUCCESS;
    }
    for line in usage.to_string().lines() {
        terminal::note(line);
    }
    ExitCode::from(2)
}
