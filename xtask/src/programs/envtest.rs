//! Upstream's envtest archives: kube-apiserver, etcd and kubectl.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA512, digest};

use super::{Version, cache};

const INDEX: &str = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const RELEASES: &str = "https://github.com/kubernetes-sigs/controller-tools/releases/download";

fn release(version: Version) -> &'static str {
    match version {
        Version::Current => "envtest-v1.34.1",
        Version::V1_29 => "envtest-v1.29.4",
        Version::V1_24 => "envtest-v1.24.2",
    }
}

pub fn installed(version: Version) -> Result<Option<PathBuf>> {
    cache::installed(release(version))
}

pub fn install(version: Version) -> Result<PathBuf> {
    let release = release(version);
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let archive = format!("{release}-{system}-{processor}.tar.gz");
    cache::install(release, |folder| {
        eprintln!("Downloading {archive} into {}", folder.display());
        unpack_verified(INDEX, &format!("{RELEASES}/{release}"), &archive, folder)
    })
}

fn unpack_verified(index_url: &str, release_url: &str, archive: &str, folder: &Path) -> Result<()> {
    let downloads = tempfile::tempdir()?;
    let index = downloads.path().join("index");
    let packed = downloads.path().join(archive);
    download(index_url, &index)?;
    let index = fs::read_to_string(index)?;
    let published = published_sum(&index, archive).with_context(|| format!("upstream lists no {archive}"))?;
    download(&format!("{release_url}/{archive}"), &packed)?;
    ensure!(sha512(&fs::read(&packed)?) == published, "{archive} does not have its published SHA-512 sum");
    let bin = folder.join("bin");
    fs::create_dir_all(&bin)?;
    cache::run(Command::new("tar").arg("-xzf").arg(packed).args(["--strip-components=2", "-C"]).arg(bin))
}

fn download(url: &str, file: &Path) -> Result<()> {
    let options = ["--fail", "--location", "--progress-bar", "--connect-timeout", "20", "--output"];
    cache::run(Command::new("curl").args(options).arg(file).arg(url)).with_context(|| format!("cannot fetch {url}"))
}

fn published_sum<'a>(index: &'a str, archive: &str) -> Option<&'a str> {
    let entry = index.lines().map(str::trim).skip_while(|line| line.strip_suffix(':') != Some(archive));
    entry.skip(1).take_while(|line| !line.ends_with(':')).find_map(|line| line.strip_prefix("hash: "))
}

fn sha512(bytes: &[u8]) -> String {
    digest(&SHA512, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_unpacked_only_if_it_has_the_published_sum() -> Result<()> {
        let upstream = tempfile::tempdir()?;
        let at = |name: &str| upstream.path().join(name);
        fs::create_dir_all(at("controller-tools/envtest"))?;
        fs::write(at("controller-tools/envtest/etcd"), "program")?;
        cache::run(Command::new("tar").args(["-czf", "a.tar.gz", "controller-tools"]).current_dir(&upstream))?;
        fs::copy(at("a.tar.gz"), at("b.tar.gz"))?;
        let right = sha512(&fs::read(at("a.tar.gz"))?);
        let wrong = sha512(b"other");
        let index =
            format!("releases:\n  v1:\n    b.tar.gz:\n      hash: {wrong}\n    a.tar.gz:\n      hash: {right}\n");
        fs::write(at("index"), index)?;
        let url = format!("file://{}", upstream.path().display());
        let unpack = |archive| unpack_verified(&format!("{url}/index"), &url, archive, &at("out"));

        assert_eq!(unpack("b.tar.gz").unwrap_err().to_string(), "b.tar.gz does not have its published SHA-512 sum");
        assert_eq!(unpack("c.tar.gz").unwrap_err().to_string(), "upstream lists no c.tar.gz");
        assert!(!at("out").exists());
        unpack("a.tar.gz")?;
        assert_eq!(fs::read_to_string(at("out/bin/etcd"))?, "program");
        Ok(())
    }
}
