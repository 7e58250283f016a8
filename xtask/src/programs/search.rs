//! Programs that the machine already has.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Kubernetes, Version};

/// All three programs in compatible versions, or none: many machines have only a kubectl, of another version.
pub fn kubernetes(version: Version) -> Option<Kubernetes> {
    let (apiserver, server_minor) = candidates("kube-apiserver").find_map(|path| {
        let minor = minor_version(&output(&path, &["--version"])?, "v1.")?;
        version.accepts(minor).then_some((path, minor))
    })?;
    let kubectl = candidates("kubectl").find(|path| {
        let minor = output(path, &["version", "--client"]).and_then(|text| minor_version(&text, "v1."));
        minor.is_some_and(|minor| minor.abs_diff(server_minor) <= 1)
    })?;
    let etcd = candidates("etcd").find(|path| {
        let minor = output(path, &["--version"]).and_then(|text| minor_version(&text, "etcd Version: 3."));
        minor.is_some_and(|minor| minor >= 4)
    })?;
    Some(Kubernetes { apiserver, etcd, kubectl })
}

/// The first program of this name that succeeds with these arguments.
pub fn working(name: &str, trial: &[&str]) -> Option<PathBuf> {
    candidates(name).find(|path| output(path, trial).is_some())
}

fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    assets.into_iter().chain(path).filter_map(move |folder| std::path::absolute(folder.join(name)).ok())
}

fn output(program: &Path, arguments: &[&str]) -> Option<String> {
    // Some kubectl wrappers ask the current context's server which version to be.
    let output =
        Command::new(program).args(arguments).env("KUBECONFIG", "/dev/null").stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn minor_version(text: &str, before: &str) -> Option<u32> {
    text.split_once(before)?.1.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::minor_version;

    #[test]
    fn the_minor_version_is_read_from_each_programs_own_wording() {
        assert_eq!(minor_version("Kubernetes v1.34.3\n", "v1."), Some(34));
        assert_eq!(minor_version("Client Version: v1.32.4-dispatcher\nKustomize Version: v5.5.0", "v1."), Some(32));
        assert_eq!(minor_version("etcd Version: 3.4.16\nGit SHA: 0", "etcd Version: 3."), Some(4));
        assert_eq!(minor_version("Kubernetes v0.0.0-master", "v1."), None);
    }
}
