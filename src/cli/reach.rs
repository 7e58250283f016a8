//! The flags by which a command that only reads finds the fleet.

use anyhow::Context;

use super::hub::HubFlags;
use crate::kubeconfig::Kubeconfig;
use crate::survey::Client;
use crate::transport::Transport;

#[derive(clap::Args)]
pub struct FleetFlags {
    #[command(flatten)]
    hub: HubFlags,
}

impl FleetFlags {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let endpoint = self.hub.endpoint()?;
        let transport = Transport::new(&endpoint).context("cannot use the hub's kubeconfig")?;
        transport.log_in().await.context("cannot log in to the hub")?;
        Ok(Client::new(transport))
    }

    /// The context's namespace, as in kubectl.
    pub fn default_namespace(&self) -> String {
        let kubeconfig = Kubeconfig::load(self.hub.kubeconfig.as_deref()).unwrap_or_default();
        kubeconfig.namespace(self.hub.context.as_deref()).unwrap_or("default").to_owned()
    }
}
