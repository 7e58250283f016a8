//! The flags that select a fleet for the read-only commands: a hub, a fleet or member behind it, or local contexts.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};

use super::cache::CacheFlags;
use super::hub::{HubFlags, dns_label};
use super::local::ContextFlags;
use crate::admin::client::ApiClient;
use crate::admin::client::rights::{may_proxy, reachable};
use crate::admin::grants::own::OwnGrants;
use crate::api::names::FLEET_OF_ALL;
use crate::client::kubeconfig::{HubEntries, Kubeconfig, inline_endpoint};
use crate::client::{Endpoint, Transport};
use crate::inspect::{Client, Scope};
use crate::terminal::warn;

#[derive(clap::Args)]
#[command(mut_group("ContextFlags", |flags| flags.requires("local")))]
pub struct FleetFlags {
    #[command(flatten)]
    hub: HubFlags,

    /// Only the members of this named fleet [default: the context's fleet or member, else all, else your only fleet]
    #[arg(long, value_name = "NAME", value_parser = dns_label)]
    fleet: Option<String>,

    /// Use no hub: the contexts of the kubeconfig are the members, as in `kubefan local`
    #[arg(long, conflicts_with = "context")]
    local: bool,

    #[command(flatten)]
    contexts: ContextFlags,
}

pub struct FleetConnection {
    pub client: Client,
    /// The server, with `--local`.
    local: Option<Endpoint>,
}

impl FleetFlags {
    /// `namespace` is the one that the command names. It chooses among the fleets of the user's grants.
    pub async fn connect(&self, namespace: Option<&str>) -> anyhow::Result<Client> {
        self.connect_with(namespace, &CacheFlags::default()).await
    }

    pub async fn connect_with(&self, namespace: Option<&str>, cache: &CacheFlags) -> anyhow::Result<Client> {
        Ok(self.open(namespace, cache).await?.client)
    }

    pub async fn connect_to_history(
        &self,
        namespace: Option<&str>,
        cache: &CacheFlags,
    ) -> anyhow::Result<FleetConnection> {
        ensure!(
            !self.local || !cache.history.history.is_empty(),
            "--local needs the flags with which `kubefan local` records, as in --history pods --keep 8h"
        );
        self.open(namespace, cache).await
    }

    async fn open(&self, namespace: Option<&str>, cache: &CacheFlags) -> anyhow::Result<FleetConnection> {
        let flag = if cache.cache.is_empty() { "--history" } else { "--cache" };
        ensure!(self.local || !cache.has_types(), "{flag} needs --local. On a hub, give it to `kubefan install`");
        let named = self.fleet.clone().map(Scope::Fleet);
        if self.local {
            let settings = self.contexts.settings(self.hub.kubeconfig.as_deref(), cache)?;
            let fleet = self.contexts.connect(settings, "kubefan local", " -- kubectl").await?;
            fleet.print_warnings();
            let mut endpoint = inline_endpoint(fleet.status.kubeconfig.as_bytes())?;
            endpoint.server = Scope::split(&endpoint.server).map_or(endpoint.server, |(server, _)| server);
            tokio::spawn(fleet.follow(None, warn));
            let client = Client::new(Transport::new(&endpoint)?, named.unwrap_or_default());
            return Ok(FleetConnection { client, local: Some(endpoint) });
        }

        let mut endpoint = self.hub.endpoint()?;
        let mut scope = named;
        // The URL decides, not the context's name, which the user may have changed.
        let context = Kubeconfig::load(self.hub.kubeconfig.as_deref())?.endpoint(self.hub.context.as_deref());
        let url = context.ok().map(|context| context.server);
        if let Some((server, of_context)) = url.as_ref().and_then(Scope::split) {
            endpoint.server = server;
            scope = scope.or(Some(of_context));
        }
        let transport = Transport::new(&endpoint).context("cannot use the hub's kubeconfig")?;
        transport.log_in().await.context("cannot log in to the hub")?;

        // These only choose defaults. If the hub does not say, the command's own request tells why.
        let hub = ApiClient::new("the hub", &endpoint)?;
        let (grants, user) = tokio::join!(OwnGrants::read(&hub), hub.user_name());
        let grants = grants.unwrap_or_default();
        let scope = match scope {
            Some(scope) => scope,
            None => default_scope(&hub, &grants, namespace).await?,
        };

        let own_namespaces = grants.namespaces(&hub, &scope).await;
        let mut client = Client::new(transport, scope).at(url.as_ref().and_then(Scope::moment_of));
        client.user = user;
        client.own_namespaces = own_namespaces;
        Ok(FleetConnection { client, local: None })
    }

    /// For a kubeconfig that reaches the same server.
    pub fn hub_entries(&self, connection: &FleetConnection) -> anyhow::Result<HubEntries> {
        Ok(match &connection.local {
            Some(endpoint) => HubEntries::of_endpoint(endpoint),
            None => HubEntries::load(self.hub.kubeconfig.as_deref(), self.hub.context.as_deref())?.0.without_view(),
        })
    }

    /// The context's namespace, as in kubectl. In place of `default`, the first that the user is granted.
    pub fn default_namespace(&self, client: &Client) -> String {
        let kubeconfig = Kubeconfig::load(self.hub.kubeconfig.as_deref()).unwrap_or_default();
        let of_context = kubeconfig.namespace(self.hub.context.as_deref()).unwrap_or("default");
        let own = &client.own_namespaces;
        let Some(first) = own.first().filter(|_| of_context == "default" && !own.iter().any(|it| it == of_context))
        else {
            return of_context.to_owned();
        };
        if own.len() > 1 {
            warn(format!("this is the namespace {first}; you are granted {}, so choose with -n", own.join(", ")));
        }
        first.clone()
    }
}

/// `all`, or the one fleet that the user may use in its place.
async fn default_scope(hub: &ApiClient, grants: &OwnGrants, namespace: Option<&str>) -> anyhow::Result<Scope> {
    if may_proxy(hub, "fleets", FLEET_OF_ALL).await.unwrap_or(true) {
        return Ok(Scope::default());
    }
    let fleets = reachable(hub, "fleets", BTreeSet::new()).await.unwrap_or_default();
    if let [only] = fleets.as_slice() {
        warn(format!("this is the fleet {only}, the only one that you may use"));
        return Ok(Scope::Fleet(only.clone()));
    }

    if let Some(namespace) = namespace
        && let [only] = fleets.iter().filter(|fleet| !grants.exclude(fleet, namespace)).collect::<Vec<_>>()[..]
    {
        warn(format!("this is the fleet {only}, the only one in which you may read the namespace {namespace}"));
        return Ok(Scope::Fleet(only.clone()));
    }

    ensure!(
        fleets.is_empty(),
        "you may use the fleets {}, but not all: choose one with --fleet; `kubefan grant --list` shows your namespaces",
        fleets.join(", ")
    );
    Ok(Scope::default())
}
