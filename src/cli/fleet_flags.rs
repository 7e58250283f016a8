//! The flags by which a command that only reads finds the fleet.

use anyhow::Context;

use super::duration_flag::DEFAULT_MEMBER_TIMEOUT;
use super::hub::HubFlags;
use super::local::Session;
use super::terminal::warn;
use crate::client::Transport;
use crate::client::kubeconfig::Kubeconfig;
use crate::dashboard::questions::Client;
use crate::members::sources::contexts::Contexts;

#[derive(clap::Args)]
pub struct FleetFlags {
    #[command(flatten)]
    hub: HubFlags,

    /// Use no hub: the contexts of the kubeconfig are the members, as in `kubefan local`
    #[arg(long, conflicts_with = "context")]
    local: bool,

    /// With --local, only the contexts that match; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',', requires = "local")]
    contexts: Vec<String>,
}

impl FleetFlags {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        if self.local {
            let contexts = Contexts { file: self.hub.kubeconfig.clone(), globs: self.contexts.clone() };
            let session = Session::start(contexts, 0, DEFAULT_MEMBER_TIMEOUT).await?;
            let transport = Transport::new(&session.endpoint)?;
            tokio::spawn(session.follow(|_| Ok(()), warn));
            return Ok(Client::new(transport));
        }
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
