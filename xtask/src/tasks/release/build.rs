//! The binary that is released: static on Linux, and free of the builder's paths.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{archive, licences};
use crate::tasks::{cargo_command, cargo_with, output_of, workspace};

/// The systems and processors of a release, by the names that Go, OCI and krew use.
pub const PLATFORMS: [(&str, &str); 4] =
    [("darwin", "amd64"), ("darwin", "arm64"), ("linux", "amd64"), ("linux", "arm64")];

const UNUSED_IN_SQLITE: &str = "-USQLITE_ENABLE_FTS3 -USQLITE_ENABLE_FTS3_PARENTHESIS -USQLITE_ENABLE_FTS5 \
                                -USQLITE_ENABLE_RTREE -USQLITE_ENABLE_DBSTAT_VTAB -DSQLITE_OMIT_JSON";

#[derive(Deserialize)]
pub struct Metadata {
    pub packages: Vec<Package>,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    pub source: Option<String>,
    manifest_path: PathBuf,
}

impl Package {
    pub fn folder(&self) -> PathBuf {
        self.manifest_path.with_file_name("")
    }
}

impl Metadata {
    pub fn read() -> Result<Metadata> {
        let words = "metadata --locked --format-version 1 --filter-platform host-tuple";
        Ok(serde_json::from_str(&output_of(&mut cargo_command(words))?)?)
    }

    pub fn version(&self) -> Result<&str> {
        let own = self.packages.iter().find(|package| package.name == "kubefan");
        Ok(&own.context("the workspace has no package kubefan")?.version)
    }
}

pub struct Build {
    pub version: String,
    pub os: &'static str,
    pub arch: &'static str,
    pub path: PathBuf,
    pub binary: Vec<u8>,
    pub licence: Vec<u8>,
    pub third_party_licences: Vec<u8>,
}

impl Build {
    pub fn run(metadata: &Metadata) -> Result<Build> {
        let wanted = (OS.replace("macos", "darwin"), ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"));
        let platform = PLATFORMS.into_iter().find(|(os, arch)| (*os, *arch) == (&wanted.0, &wanted.1));
        let (os, arch) = platform.with_context(|| format!("there is no release for {OS} on {ARCH}"))?;
        let path = compile(metadata)?;
        Ok(Build {
            version: metadata.version()?.to_owned(),
            os,
            arch,
            binary: archive::read(&path)?,
            path,
            licence: archive::read(&workspace().join("LICENSE"))?,
            third_party_licences: licences::collect(metadata)?.into_bytes(),
        })
    }
}

/// Returns the binary's path.
pub fn compile(metadata: &Metadata) -> Result<PathBuf> {
    let about = output_of(&mut cargo_command("--version --verbose"))?;
    let host = about.lines().find_map(|line| line.strip_prefix("host: ")).context("cargo does not name its host")?;

    // Panic messages quote source paths. Those of the workspace are relative already.
    let downloaded = metadata.packages.iter().filter(|package| package.source.is_some());
    let registries: BTreeSet<&Path> = downloaded.filter_map(|it| it.manifest_path.ancestors().nth(2)).collect();
    let mut renames: Vec<String> = registries.iter().map(|folder| format!("{}=/crates", folder.display())).collect();
    renames.push(format!("{}=/target", metadata.target_directory.display()));
    let mut rust_flags: Vec<String> = renames.iter().map(|rename| format!("--remap-path-prefix={rename}")).collect();
    if OS == "linux" {
        rust_flags.push("-Ctarget-feature=+crt-static".to_owned());
    }
    let c_flags: Vec<String> = renames.iter().map(|rename| format!("'-ffile-prefix-map={rename}'")).collect();

    // With --target the flags spare build scripts and macros, which cannot be static. Symbols would be a tenth of the image.
    cargo_with(
        &[
            ("CARGO_ENCODED_RUSTFLAGS", &rust_flags.join("\x1f")),
            ("CFLAGS", &c_flags.join(" ")),
            ("CC_SHELL_ESCAPED_FLAGS", "1"),
            // Each unit has its own copies of generic functions. With one the build is slower, and the image smaller.
            ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
            ("LIBSQLITE3_FLAGS", UNUSED_IN_SQLITE),
        ],
        &format!("rustc --locked --release --package kubefan --bin kubefan --target {host} -- -Cstrip=symbols"),
    )?;
    Ok(metadata.target_directory.join(host).join("release/kubefan"))
}
