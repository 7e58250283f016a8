//! Packages from npm.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::cache;

/// A folder in which Node.js can import `@kubernetes/client-node`.
pub fn node_client() -> Result<PathBuf> {
    // Version 2 has a dependency that needs Node.js 22.
    install("@kubernetes/client-node", "1.4.0")
}

/// The program `kubernetes-mcp-server`.
pub fn mcp_server() -> Result<PathBuf> {
    Ok(install("kubernetes-mcp-server", "0.0.67")?.join("node_modules/.bin/kubernetes-mcp-server"))
}

/// A folder in which Node.js can import `@modelcontextprotocol/client`.
pub fn mcp_client() -> Result<PathBuf> {
    install("@modelcontextprotocol/client", "2.6.0")
}

/// Returns the folder that has `node_modules`.
fn install(name: &str, version: &str) -> Result<PathBuf> {
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    let bin = cache::install(&format!("{unscoped}-{version}"), |folder| {
        let package = format!("{name}@{version}");
        eprintln!("Installing {package} from npm into {}", folder.display());
        std::fs::create_dir(folder)?;
        let mut install = Command::new("npm");
        install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        cache::run(install.arg(folder).arg(package))
    });
    Ok(bin.with_context(|| format!("cannot get {name}"))?.with_file_name(""))
}
