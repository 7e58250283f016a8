//! `cargo xtask browser`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::programs::{self, Version};

use super::cargo;

const TYPE_CHECK: &str = "--yes --package typescript@5.9.3 tsc --project src/dashboard/web";

pub fn run() -> Result<()> {
    eprintln!("$ npx {TYPE_CHECK}");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let status = Command::new("npx").args(TYPE_CHECK.split(' ')).current_dir(root).status();
    ensure!(status.context("cannot run npx, which comes with Node.js")?.success(), "the page's types do not check");
    programs::kubernetes(Version::Current)?;
    cargo("test --locked --test e2e -- --ignored dashboard::browser --test-threads=2")
}
