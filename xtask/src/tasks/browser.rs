//! `cargo xtask browser`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::programs::{self, Version};

use super::{cargo, workspace};

const TYPE_CHECK: &str = "--yes --package typescript@5.9.3 tsc --project src/dashboard";

pub fn run() -> Result<()> {
    eprintln!("$ npx {TYPE_CHECK}");
    let status = Command::new("npx").args(TYPE_CHECK.split(' ')).current_dir(workspace()).status();
    ensure!(status.context("cannot run npx, which comes with Node.js")?.success(), "the page's types do not check");
    programs::kubernetes(Version::Current)?;
    cargo("test --locked --test e2e -- --ignored dashboard::browser --test-threads=2")
}
