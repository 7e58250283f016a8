//! `kubefan uninstall`.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::{Value, json};

use super::api::{Api, path_of, text};
use super::hub::{HubFlags, NamespaceFlag};
use super::install::manifests::{self, Manifests};
use super::install::{Registration, import_roles, remove};
use super::terminal::{say, warn};
use crate::api::names;

/// Remove kubefan from the hub, keeping the member records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also delete the member records, the named fleets, and the namespace if `install` made it
    #[arg(long)]
    purge: bool,

    #[command(flatten)]
    own: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan uninstall
  kubefan uninstall --purge";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let namespace = &args.own.namespace;
    let hub = args.hub.api()?;
    let registration = Registration::find(&hub).await?;
    if let Some(Registration { namespace: used, .. }) = &registration {
        ensure!(used == namespace, "kubefan is installed in the namespace {used}: pass --namespace {used}");
    }
    let mut manifests = Manifests::for_namespace(namespace)?;
    manifests.foundation.retain(|object| object["kind"] != "Namespace");
    manifests.foundation.reverse();

    // While an APIService outlives its server, the hub cannot delete namespaces, this one included.
    remove(&hub, &manifests.api_services).await?;
    remove(&hub, &manifests.workload).await?;
    remove(&hub, &import_roles::present(&hub).await?).await?;
    remove(&hub, &manifests.foundation).await?;

    let records = hub.list(&format!("/api/v1/namespaces/{namespace}/secrets"), names::MEMBER_LABEL).await?;
    let home = hub.find(&format!("/api/v1/namespaces/{namespace}")).await?;
    match home {
        None => say(format!("kubefan is not installed, and there is no namespace {namespace}.")),
        Some(home) if args.purge => purge(&hub, &home, &records).await?,
        Some(_) => say(format!(
            "kubefan is uninstalled. The namespace {namespace} was kept, with its member records ({}) and named \
             fleets; --purge deletes them.",
            records.len()
        )),
    }
    if let Some(release) = registration.and_then(|registration| registration.helm_release) {
        warn(format!("Helm may still list the release: run `helm uninstall {release} -n {namespace}`"));
    }
    Ok(ExitCode::SUCCESS)
}

async fn purge(hub: &Api, home: &Value, records: &[Value]) -> anyhow::Result<()> {
    let namespace = text(home, "/metadata/name");
    let inside =
        |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    let mut objects: Vec<Value> = records.iter().map(|it| inside("Secret", text(it, "/metadata/name"))).collect();
    objects.push(inside("ConfigMap", names::FLEETS_CONFIG_MAP));
    remove(hub, &objects).await?;
    if !manifests::is_ours(home) {
        say(format!("The namespace {namespace} was kept, since kubefan did not make it."));
    } else if home["metadata"]["deletionTimestamp"].is_null() && hub.delete(&path_of(home)).await? {
        say(format!("Namespace {namespace} deleted"));
    }
    say("kubefan is uninstalled.");
    if !records.is_empty() {
        warn("accounts on the members remain: remove each with `kubefan unjoin NAME --member-kubeconfig FILE`");
    }
    Ok(())
}
