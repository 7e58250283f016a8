//! The flags that select the hub, and kubefan's namespace on it.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use crate::api::names;
use crate::cli::api::ApiClient;
use crate::client::Endpoint;
use crate::client::kubeconfig;

#[derive(clap::Args)]
pub struct HubFlags {
    /// The hub's kubeconfig [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The hub's context in that kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl HubFlags {
    pub fn endpoint(&self) -> anyhow::Result<Endpoint> {
        kubeconfig::hub_endpoint(self.kubeconfig.as_deref(), self.context.as_deref()).context("cannot find the hub")
    }

    pub fn api(&self) -> anyhow::Result<ApiClient> {
        ApiClient::new("the hub", &self.endpoint()?)
    }
}

#[derive(clap::Args)]
pub struct NamespaceFlag {
    /// kubefan's own namespace on the hub
    #[arg(short, long, value_name = "NAME", default_value = names::DEFAULT_NAMESPACE, value_parser = dns_label)]
    pub namespace: String,
}

/// Validates a name that will become part of a URL.
pub fn dns_label(text: &str) -> anyhow::Result<String> {
    ensure!(names::is_dns_label(text), "use 1 to 63 lower-case letters, digits and hyphens, with no hyphen at an end");
    Ok(text.to_owned())
}
