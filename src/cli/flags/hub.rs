//! The flags that select the hub, and kubefan's namespace on it.

use std::path::PathBuf;

use anyhow::ensure;

use crate::admin::client::ApiClient;
use crate::admin::hub::{HubContext, installed_namespace};
use crate::api::names;
use crate::client::Endpoint;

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
    pub fn to_context(&self) -> HubContext {
        HubContext { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }

    pub fn endpoint(&self) -> anyhow::Result<Endpoint> {
        self.to_context().endpoint()
    }

    /// As they were given, for a command that a message advises.
    pub fn words(&self) -> Vec<String> {
        let file = self.kubeconfig.as_ref().map(|file| format!("--kubeconfig={}", file.display()));
        file.into_iter().chain(self.context.as_ref().map(|context| format!("--context={context}"))).collect()
    }

    pub fn api(&self) -> anyhow::Result<ApiClient> {
        self.to_context().api()
    }
}

#[derive(clap::Args)]
pub struct NamespaceFlag {
    /// kubefan's own namespace on the hub
    #[arg(short, long, value_name = "NAME", default_value = names::DEFAULT_NAMESPACE, value_parser = dns_label)]
    pub namespace: String,
}

/// For the commands that work on an existing installation.
#[derive(clap::Args)]
pub struct InstalledNamespaceFlag {
    /// kubefan's own namespace on the hub [default: the one that it is installed in, else kubefan-system]
    #[arg(short, long, value_name = "NAME", value_parser = dns_label)]
    pub namespace: Option<String>,
}

impl InstalledNamespaceFlag {
    pub async fn resolve(&self, hub: &ApiClient) -> String {
        installed_namespace(hub, self.namespace.as_deref()).await
    }
}

/// Validates a name that will become part of a URL.
pub fn dns_label(text: &str) -> anyhow::Result<String> {
    ensure!(names::is_dns_label(text), "use 1 to 63 lower-case letters, digits and hyphens, with no hyphen at an end");
    Ok(text.to_owned())
}
