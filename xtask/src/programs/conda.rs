//! Packages from conda-forge.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{cache, search};

/// The `bin` folder of a cached environment with these packages.
pub fn environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cache::install(name, |folder| {
        let installer = ["micromamba", "mamba", "conda"].iter().find_map(|name| search::working(name, &["--version"]));
        let installer = installer.context("none of micromamba, mamba and conda is on PATH")?;
        eprintln!("Installing {} from conda-forge into {}", packages.join(", "), folder.display());
        let mut create = Command::new(installer);
        create.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        cache::run(create.arg(folder).args(packages))
    })
}
