//! Packages from npm.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::cache;

/// Version 2 has a dependency that needs Node.js 22.
const VERSION: &str = "1.4.0";

/// A folder in which Node.js can import `@kubernetes/client-node`.
pub fn node_client() -> Result<PathBuf> {
    let bin = cache::install(&format!("client-node-{VERSION}"), |folder| {
        let package = format!("@kubernetes/client-node@{VERSION}");
        eprintln!("Installing {package} from npm into {}", folder.display());
        std::fs::create_dir(folder)?;
        let mut install = Command::new("npm");
        install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        cache::run(install.arg(folder).arg(package))
    });
    Ok(bin.context("cannot get @kubernetes/client-node")?.with_file_name(""))
}
