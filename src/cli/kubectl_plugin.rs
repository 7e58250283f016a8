//! `kubectl fan`: the binary under the name `kubectl-fan` runs kubectl against the local fleet.

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use super::flags::local::LocalFlags;
use crate::client::release_terminal;
use crate::local::child;
use crate::terminal::print_document;

pub const PROGRAM: &str = "kubectl-fan";
/// kubectl runs this to complete a plugin's arguments.
pub const COMPLETER: &str = "kubectl_complete-fan";
/// kubectl's own command that prints completions.
const COMPLETE: &str = "__complete";

/// Run a kubectl command against all the contexts of your kubeconfig, as one cluster
#[derive(Parser)]
#[command(name = "kubectl-fan", bin_name = "kubectl fan", version, max_term_width = 120, after_help = EXAMPLES)]
#[command(override_usage = "kubectl fan [OPTIONS] KUBECTL_ARGUMENTS...", arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    fleet: LocalFlags,

    #[arg(last = true, hide = true, required_unless_present = "stop", conflicts_with = "stop")]
    kubectl_arguments: Vec<OsString>,
}

const EXAMPLES: &str = "\
Examples:
  kubectl fan get pods -A
  kubectl fan get nodes --contexts 'prod-*' --keep 10m
  kubectl fan --allow-writes rollout restart deployment/web@west";

impl Args {
    pub fn of_process(program: &str) -> Result<Self, clap::Error> {
        let first = (program == COMPLETER).then(|| COMPLETE.into());
        Self::try_parse_from(own_flags_first(first.into_iter().chain(std::env::args_os().skip(1)).collect()))
    }
}

/// Our flags may stand anywhere, as kubectl's do. Were `--kubeconfig` left to kubectl, it would read one cluster alone.
fn own_flags_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let incomplete = if words.first().is_some_and(|first| first == COMPLETE) { words.pop() } else { None };
    let command = Args::command();
    let mut own = vec![PROGRAM.into()];
    let mut others = Vec::new();
    let mut words = words.into_iter();

    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
        match command.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
            Some(flag) if flag.get_action().takes_values() && !flag.is_require_equals_set() && !text.contains('=') => {
                own.extend([word].into_iter().chain(words.next()))
            }
            Some(_) => own.push(word),
            None if others.is_empty() && matches!(text.as_str(), "-h" | "--help" | "--version") => own.push(word),
            None if text == "--" => others.extend([word].into_iter().chain(&mut words)),
            None => others.push(word),
        }
    }

    others.extend(incomplete);
    own.extend((!others.is_empty()).then(|| "--".into()).into_iter().chain(others));
    own
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.fleet.stop {
        return args.fleet.stop_servers(None).await;
    }
    let is_completion = args.kubectl_arguments.first().is_some_and(|first| first == COMPLETE);
    if is_completion {
        release_terminal().await;
        complete_own_flags(&args.kubectl_arguments.last().cloned().unwrap_or_default().to_string_lossy())?;
    }

    let fleet = args.fleet.connect(None, "kubectl fan", "").await?;
    if !is_completion {
        fleet.print_warnings();
        child::warn_of_unready_members(&fleet);
    }
    child::run_on_fleet(fleet, OsStr::new("kubectl"), &args.kubectl_arguments, None).await
}

/// kubectl then adds its own lines.
fn complete_own_flags(incomplete: &str) -> anyhow::Result<()> {
    let line = |flag: &clap::Arg| Some(format!("--{}\t{}\n", flag.get_long()?, flag.get_help()?));
    let matches = |line: &String| incomplete.starts_with('-') && line.starts_with(incomplete);
    print_document(Args::command().get_arguments().filter_map(line).filter(matches).collect::<String>().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_flags_are_taken_from_anywhere_before_a_commands_own_arguments() {
        for (typed, wanted) in [
            ("get pods --keep 1m -A --contexts=a", "--keep 1m --contexts=a -- get pods -A"),
            (
                "--context fleet@a --allow-writes get --cache-dir x",
                "--allow-writes -- --context fleet@a get --cache-dir x",
            ),
            ("exec web@a -- tool --stop --kubeconfig x", "-- exec web@a -- tool --stop --kubeconfig x"),
            ("--strict get pods", "--strict -- get pods"),
            ("get --help", "-- get --help"),
            ("--help", "--help"),
            ("__complete --keep 1m get --stop", "--keep 1m -- __complete get --stop"),
        ] {
            let words = own_flags_first(typed.split(' ').map(OsString::from).collect());
            assert_eq!(words[1..].join(OsStr::new(" ")), wanted);
        }
    }
}
