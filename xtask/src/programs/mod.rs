//! Finds the programs that the lab runs, and installs those that are missing into a cache folder.

mod cache;
mod conda;
mod envtest;
mod npm;
mod search;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};

pub use self::npm::{mcp_client, mcp_server, node_client};

/// A minor version of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// 1.34, unless the machine has its own set of 1.30 or later.
    Current,
    V1_29,
    V1_24,
}

impl Version {
    fn minor(self) -> u32 {
        match self {
            Version::Current => 34,
            Version::V1_29 => 29,
            Version::V1_24 => 24,
        }
    }

    fn accepts(self, minor: u32) -> bool {
        // 1.30 is the first with the final form of aggregated discovery.
        if self == Version::Current { minor >= 30 } else { minor == self.minor() }
    }
}

#[derive(Clone)]
pub struct Kubernetes {
    pub apiserver: PathBuf,
    pub etcd: PathBuf,
    pub kubectl: PathBuf,
}

/// From `KUBEBUILDER_ASSETS` or `PATH`; else from conda-forge; else from upstream's envtest archive.
pub fn kubernetes(version: Version) -> Result<Kubernetes> {
    static FOUND: Mutex<BTreeMap<Version, Kubernetes>> = Mutex::new(BTreeMap::new());
    let current = (version != Version::Current).then(|| kubernetes(Version::Current)).transpose()?;
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(programs) = found.get(&version) {
        return Ok(programs.clone());
    }
    let programs = match (search::kubernetes(version), current) {
        (Some(programs), _) => programs,
        (None, Some(current)) => Kubernetes { apiserver: install(version)?.join("kube-apiserver"), ..current },
        (None, None) => {
            let bin = install(version)?;
            Kubernetes { apiserver: bin.join("kube-apiserver"), etcd: bin.join("etcd"), kubectl: bin.join("kubectl") }
        }
    };
    found.insert(version, programs.clone());
    Ok(programs)
}

/// The envtest archive has none, so this comes from beside kube-apiserver or from conda-forge.
pub fn controller_manager(version: Version) -> Result<PathBuf> {
    let beside = kubernetes(version)?.apiserver.with_file_name("kube-controller-manager");
    if beside.is_file() {
        return Ok(beside);
    }
    Ok(from_conda(version).context("cannot get kube-controller-manager")?.join("kube-controller-manager"))
}

/// A third-party program.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Actionlint,
    Crane,
    Helm,
    Jq,
    K9s,
    /// With `initdb` and `psql` beside it.
    Postgres,
    Prometheus,
    Skopeo,
    Stern,
    /// With the official Kubernetes client library.
    Python,
    Tmux,
}

impl Tool {
    /// From `PATH` if the one there works, else from conda-forge.
    pub fn path(self) -> Result<PathBuf> {
        let (program, trial, packages): (_, &[_], &[_]) = match self {
            Tool::Actionlint => ("actionlint", &["-version"], &["actionlint"]),
            Tool::Crane => ("crane", &["version"], &["crane"]),
            Tool::Helm => ("helm", &["version"], &["kubernetes-helm"]),
            Tool::Jq => ("jq", &["--version"], &["jq"]),
            Tool::K9s => ("k9s", &["version"], &["k9s"]),
            Tool::Postgres => ("postgres", &["--version"], &["postgresql"]),
            Tool::Prometheus => ("prometheus", &["--version"], &["prometheus"]),
            Tool::Skopeo => ("skopeo", &["--version"], &["skopeo"]),
            Tool::Stern => ("stern", &["--version"], &["stern"]),
            Tool::Python => ("python", &["-c", "import kubernetes.watch"], &["python", "python-kubernetes"]),
            Tool::Tmux => ("tmux", &["-V"], &["tmux"]),
        };
        if let Some(path) = search::working(program, trial) {
            return Ok(path);
        }
        let bin = conda::environment(program, packages).with_context(|| format!("{program} is not on PATH"))?;
        Ok(bin.join(program))
    }
}

fn install(version: Version) -> Result<PathBuf> {
    if let Some(bin) = cache::installed(&conda_name(version))?.or(envtest::installed(version)?) {
        return Ok(bin);
    }
    from_conda(version).or_else(|conda| {
        eprintln!("Cannot use conda-forge ({conda:#}); trying the envtest archive");
        envtest::install(version).map_err(|envtest| {
            anyhow!(
                "cannot get Kubernetes 1.{} from conda-forge ({conda:#}) or as an envtest archive ({envtest:#}); \
                 set KUBEBUILDER_ASSETS to a folder with kube-apiserver, etcd and kubectl",
                version.minor()
            )
        })
    })
}

fn conda_name(version: Version) -> String {
    format!("kubernetes-1.{}", version.minor())
}

fn from_conda(version: Version) -> Result<PathBuf> {
    let [server, client] = ["server", "client"].map(|part| format!("kubernetes-{part}=1.{}", version.minor()));
    let packages: &[&str] = if version == Version::Current { &[&server, &client, "etcd"] } else { &[&server] };
    conda::environment(&conda_name(version), packages)
}
