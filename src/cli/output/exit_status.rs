//! How a command ends: with an answer that is whole or incomplete, a failure, or a wrong command line.

use std::process::ExitCode;

use crate::inspect::ReadError;
use crate::terminal;

/// 1 is a failure, and 2 a wrong command line.
const INCOMPLETE: u8 = 3;

/// An incomplete answer can neither pass nor fail, so its status replaces that of the `verdict`.
pub fn of_answer(verdict: anyhow::Result<()>, is_incomplete: bool) -> anyhow::Result<ExitCode> {
    if !is_incomplete {
        return verdict.map(|()| ExitCode::SUCCESS);
    }
    if let Err(error) = verdict {
        terminal::print_error(&error);
    }
    Ok(ExitCode::from(INCOMPLETE))
}

pub fn of_error(error: &anyhow::Error) -> ExitCode {
    match error.downcast_ref::<ReadError>() {
        Some(error) if error.is_of_missing_cluster() => ExitCode::from(INCOMPLETE),
        _ => ExitCode::FAILURE,
    }
}

/// Prints help, the version, or what is wrong with the arguments.
pub fn of_usage(usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() {
        let _ = usage.print();
        return ExitCode::SUCCESS;
    }
    for line in usage.to_string().lines() {
        terminal::note(line);
    }
    ExitCode::from(2)
}
