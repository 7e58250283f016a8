//! The command line.

pub mod import_flag;

use std::process::ExitCode;

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    eprintln!("error: kubefan has no commands yet");
    ExitCode::FAILURE
}
