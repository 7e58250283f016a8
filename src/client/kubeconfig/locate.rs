//! Finds kubeconfig files, the files that they name, and the in-cluster configuration.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::error::KubeconfigError;
use super::model::{Cluster, User};
use super::resolve::server_endpoint;
use crate::client::endpoint::{Credential, Endpoint};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The files that kubectl would read, in order. They need not exist.
pub fn search_path(explicit: Option<&Path>) -> Vec<PathBuf> {
    match explicit.filter(|path| !path.as_os_str().is_empty()) {
        Some(path) => vec![path.to_owned()],
        None => default_search_path(std::env::var_os("KUBECONFIG"), std::env::home_dir()),
    }
}

pub(super) fn default_search_path(variable: Option<OsString>, home: Option<PathBuf>) -> Vec<PathBuf> {
    match variable.filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => home.map(|home| home.join(".kube").join("config")).into_iter().collect(),
    }
}

/// A path in a kubeconfig is relative to that file, not to the working directory.
fn resolve_path(path: &mut Option<String>, directory: &Path) {
    if let Some(path) = path.as_mut().filter(|path| !path.is_empty()) {
        *path = directory.join(&path).to_string_lossy().into_owned();
    }
}

impl Cluster {
    pub(super) fn resolve_paths(&mut self, directory: &Path) {
        resolve_path(&mut self.certificate_authority, directory);
    }
}

impl User {
    pub(super) fn resolve_paths(&mut self, directory: &Path) {
        for path in [&mut self.client_certificate, &mut self.client_key, &mut self.token_file] {
            resolve_path(path, directory);
        }
        // A bare command is looked up in PATH.
        if let Some(exec) = &mut self.exec
            && exec.command.as_ref().is_some_and(|command| command.contains(std::path::is_separator))
        {
            resolve_path(&mut exec.command, directory);
        }
    }
}

/// The cluster that this process runs in, if it is in a pod that has a token.
pub fn in_cluster() -> Option<Result<Endpoint, KubeconfigError>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    in_cluster_endpoint(
        &variable("KUBERNETES_SERVICE_HOST")?,
        &variable("KUBERNETES_SERVICE_PORT")?,
        SERVICE_ACCOUNT.as_ref(),
    )
}

pub(super) fn in_cluster_endpoint(host: &str, port: &str, account: &Path) -> Option<Result<Endpoint, KubeconfigError>> {
    let token = account.join("token");
    let authority = account.join("ca.crt");
    let address = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    token.is_file().then(|| {
        let mut endpoint = server_endpoint(&address, "https")
            .map_err(|cause| KubeconfigError::Invalid(format!("KUBERNETES_SERVICE_HOST and _PORT: {cause}")))?;
        let pem = std::fs::read(&authority).map_err(|error| KubeconfigError::unreadable(&authority, &error))?;
        endpoint.ca_pem = Some(pem);
        endpoint.credential = Credential::TokenFile(token);
        Ok(endpoint)
    })
}
