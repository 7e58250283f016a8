//! `cargo xtask generate`. A test checks each of these files for drift.

use std::fs;

use anyhow::Result;

use super::cargo_with;

pub fn run() -> Result<()> {
    for manifest in xtask::render_manifests()? {
        fs::write(manifest.path, manifest.content)?;
    }
    // These files are made from private types, which only kubefan's own tests can read.
    cargo_with(&[("UPDATE_EXPECT", "1")], "test --locked --lib as_generated")
}
