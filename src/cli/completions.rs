//! `kubefan completions`.

use std::process::ExitCode;

use crate::terminal;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

const EXAMPLES: &str = "\
Examples:
  source <(kubefan completions bash)
  kubefan completions fish > ~/.config/fish/completions/kubefan.fish";

pub fn run(args: Args, mut command_line: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics on a failed write, so it is given a writer that cannot fail.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, "kubefan", &mut script);
    terminal::print_document(&script)?;
    Ok(ExitCode::SUCCESS)
}
