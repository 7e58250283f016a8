//! One module for each command.

pub mod bench;
pub mod browser;
pub mod demo;
pub mod test;

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs Cargo at the root of the workspace.
fn cargo(words: &str) -> Result<()> {
    cargo_with(&[], words)
}

fn cargo_with(variables: &[(&str, &str)], words: &str) -> Result<()> {
    eprintln!("$ cargo {words}");
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` set these for us. Build scripts watch some of them, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
        .envs(variables.iter().copied())
        .args(words.split(' '))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let status = command.status().context("cannot run cargo")?;
    ensure!(status.success(), "`cargo {words}` failed");
    Ok(())
}
