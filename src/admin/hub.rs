//! Finds the hub, and kubefan's namespace on it.

use std::path::PathBuf;

use anyhow::Context;

use super::client::ApiClient;
use super::install::registration::Registration;
use crate::api::names;
use crate::client::{Endpoint, kubeconfig};
use crate::terminal::warn;

/// Each part that is `None` has kubectl's default.
pub struct HubContext {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl HubContext {
    pub fn endpoint(&self) -> anyhow::Result<Endpoint> {
        kubeconfig::hub_endpoint(self.kubeconfig.as_deref(), self.context.as_deref()).context("cannot find the hub")
    }

    pub fn api(&self) -> anyhow::Result<ApiClient> {
        ApiClient::new("the hub", &self.endpoint()?)
    }
}

/// The `given` namespace, or else the one in which kubefan is installed, or else the default.
pub async fn installed_namespace(hub: &ApiClient, given: Option<&str>) -> String {
    // Errors are ignored, since the user may lack permission to read APIServices.
    let installed = Registration::find(hub).await.ok().flatten().map(|found| found.namespace);
    let installed = installed.as_deref().filter(|namespace| names::is_dns_label(namespace));
    if let (Some(given), Some(installed)) = (given, installed)
        && given != installed
    {
        warn(format!("the kubefan that the hub uses reads the namespace {installed}, not {given}"));
    }
    given.or(installed).unwrap_or(names::DEFAULT_NAMESPACE).to_owned()
}
