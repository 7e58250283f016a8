//! The folder that keeps installed programs between runs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};

/// Written last, so that an interrupted installation is done again.
const MARK: &str = "installed";

fn root() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let general = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let root = variable("KUBEFAN_LAB_CACHE").or_else(|| Some(general()?.join("kubefan")));
    Ok(std::path::absolute(root.context("there is no home folder: set KUBEFAN_LAB_CACHE")?)?)
}

/// The `bin` folder of a finished installation.
pub fn installed(name: &str) -> Result<Option<PathBuf>> {
    let folder = root()?.join(name);
    Ok(folder.join(MARK).exists().then(|| folder.join("bin")))
}

/// Calls `fill` to make the folder, unless this or another process already did, and returns its `bin`.
pub fn install(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let root = root()?;
    fs::create_dir_all(&root).with_context(|| format!("cannot make {}", root.display()))?;
    let lock = File::create(root.join(format!("{name}.lock")))?;
    lock.lock()?;
    if let Some(bin) = installed(name)? {
        return Ok(bin);
    }
    let folder = root.join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fill(&folder)?;
    File::create(folder.join(MARK))?;
    Ok(folder.join("bin"))
}

/// Runs an installer with its progress on our standard error.
pub fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    let status = status.with_context(|| format!("cannot run {name}"))?;
    ensure!(status.success(), "{name} failed with {status}");
    Ok(())
}
