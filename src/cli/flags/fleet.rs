//! The flags that select a fleet for the read-only commands: a hub, a fleet or member behind it, or local contexts.

use anyhow::{Context, ensure};

use super::cache::CacheFlags;
use super::duration::DEFAULT_MEMBER_TIMEOUT;
use super::hub::{HubFlags, dns_label};
use crate::cli::local_fleet::LocalFleet;
use crate::cli::output::terminal::warn;
use crate::client::Transport;
use crate::client::kubeconfig::Kubeconfig;
use crate::dashboard::questions::{Client, Scope};
use crate::members::sources::contexts::Contexts;

#[derive(clap::Args)]
pub struct FleetFlags {
    #[command(flatten)]
    hub: HubFlags,

    /// Only the members of this named fleet [default: the context's fleet or member, else all]
    #[arg(long, value_name = "NAME", value_parser = dns_label, conflicts_with = "local")]
    fleet: Option<String>,

    /// Use no hub: the contexts of the kubeconfig are the members, as in `kubefan local`
    #[arg(long, conflicts_with = "context")]
    local: bool,

    /// With --local, only the contexts that match; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',', requires = "local")]
    contexts: Vec<String>,
}

impl FleetFlags {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        self.connect_with(&CacheFlags::default()).await
    }

    pub async fn connect_with(&self, cache: &CacheFlags) -> anyhow::Result<Client> {
        ensure!(self.local || cache.cache.is_empty(), "--cache needs --local. On a hub, give it to `kubefan install`");
        if self.local {
            let contexts = Contexts { file: self.hub.kubeconfig.clone(), globs: self.contexts.clone() };
            let fleet = LocalFleet::start(contexts, 0, DEFAULT_MEMBER_TIMEOUT, cache).await?;
            let transport = Transport::new(&fleet.endpoint)?;
            tokio::spawn(fleet.watch_kubeconfig(|_| Ok(()), warn));
            return Ok(Client::new(transport, Scope::default()));
        }
        let (mut endpoint, mut scope) = (self.hub.endpoint()?, Scope::default());
        // The URL decides, not the context's name, which the user may have changed.
        let context = Kubeconfig::load(self.hub.kubeconfig.as_deref())?.endpoint(self.hub.context.as_deref());
        if let Some(view) = context.ok().and_then(|context| Scope::split(&context.server)) {
            (endpoint.server, scope) = view;
        }
        let transport = Transport::new(&endpoint).context("cannot use the hub's kubeconfig")?;
        transport.log_in().await.context("cannot log in to the hub")?;
        Ok(Client::new(transport, self.fleet.clone().map_or(scope, Scope::Fleet)))
    }

    /// The context's namespace, as in kubectl.
    pub fn default_namespace(&self) -> String {
        let kubeconfig = Kubeconfig::load(self.hub.kubeconfig.as_deref()).unwrap_or_default();
        kubeconfig.namespace(self.hub.context.as_deref()).unwrap_or("default").to_owned()
    }
}
