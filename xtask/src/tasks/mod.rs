//! One module for each command.

pub mod bench;
pub mod browser;
pub mod demo;
pub mod generate;
pub mod release;
pub mod test;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Runs Cargo at the root of the workspace.
fn cargo(words: &str) -> Result<()> {
    cargo_with(&[], words)
}

/// `--examples` turns on the features that the tests use, so one build serves both.
fn build_kubefan() -> Result<()> {
    cargo("build --locked --bin kubefan --examples")
}

fn cargo_with(variables: &[(&str, &str)], words: &str) -> Result<()> {
    eprintln!("$ cargo {words}");
    let status = cargo_command(words).envs(variables.iter().copied()).status().context("cannot run cargo")?;
    ensure!(status.success(), "`cargo {words}` failed");
    Ok(())
}

fn cargo_command(words: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` set these for us. Build scripts watch some of them, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.args(words.split(' ')).current_dir(workspace());
    command
}

/// The standard output of a program that must succeed.
fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
