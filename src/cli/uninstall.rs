//! `kubefan uninstall`.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::{Value, json};

use super::flags::hub::{HubFlags, NamespaceFlag};
use crate::admin::client::{ApiClient, path_of, text};
use crate::admin::grants;
use crate::admin::install::manifests::{self, Manifests};
use crate::admin::install::registration::Registration;
use crate::admin::install::{delete_objects, import_roles};
use crate::admin::membership::record::Record;
use crate::admin::membership::removal::revoke_all;
use crate::admin::rbac::list_rbac;
use crate::api::names;
use crate::terminal::{info, warn};

/// Remove kubefan from the hub, keeping the member records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also revoke the members' tokens, and delete their records, their agents' accounts, the named fleets and their grants, and the namespace if `install` made it
    #[arg(long)]
    purge: bool,

    #[command(flatten)]
    install_namespace: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan uninstall
  kubefan uninstall --purge";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let namespace = &args.install_namespace.namespace;
    let hub = args.hub.api()?;
    let registration = Registration::find(&hub).await?;
    if let Some(Registration { namespace: used, .. }) = &registration {
        ensure!(used == namespace, "kubefan is installed in the namespace {used}: pass --namespace {used}");
    }
    let mut manifests = Manifests::for_namespace(namespace)?;
    manifests.base.retain(|object| object["kind"] != "Namespace");
    manifests.base.reverse();

    // A server registers its APIServices again for as long as it has its Service.
    let service: Vec<Value> = manifests.base.extract_if(.., |object| object["kind"] == "Service").collect();
    delete_objects(&hub, &service).await?;
    // These go before the pods: while one has no server, the hub cannot finish deleting any namespace.
    delete_objects(&hub, &manifests.api_services).await?;
    delete_objects(&hub, &manifests.workload).await?;
    delete_objects(&hub, &import_roles::list_existing(&hub).await?).await?;
    delete_objects(&hub, &manifests.base).await?;

    if args.purge {
        delete_objects(&hub, &list_rbac(&hub, grants::SELECTOR).await?).await?;
    }

    let records = hub.list(&format!("/api/v1/namespaces/{namespace}/secrets"), names::MEMBER_LABEL).await?;
    let namespace_object = hub.find(&format!("/api/v1/namespaces/{namespace}")).await?;
    match namespace_object {
        None => info(format!("kubefan is not installed, and there is no namespace {namespace}.")),
        Some(namespace_object) if args.purge => purge(&hub, &namespace_object, &records).await?,
        Some(_) => info(format!(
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

async fn purge(hub: &ApiClient, namespace_object: &Value, records: &[Value]) -> anyhow::Result<()> {
    let namespace = text(namespace_object, "/metadata/name");
    let namespaced =
        |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    let mut objects: Vec<Value> = records.iter().map(|it| namespaced("Secret", text(it, "/metadata/name"))).collect();
    objects.push(namespaced("ConfigMap", names::FLEETS_CONFIG_MAP));
    objects.push(namespaced("ConfigMap", names::AGENTS_CONFIG_MAP));
    let members: Vec<Record> = records.iter().cloned().map(Record::from).collect();
    revoke_all(hub, namespace, &members).await?;
    delete_objects(hub, &objects).await?;
    if !manifests::is_managed(namespace_object) {
        info(format!("The namespace {namespace} was kept, since kubefan did not make it."));
    } else if namespace_object["metadata"]["deletionTimestamp"].is_null()
        && hub.delete(&path_of(namespace_object)).await?
    {
        info(format!("Namespace {namespace} deleted"));
    }
    info("kubefan is uninstalled.");
    if !records.is_empty() {
        warn("accounts on the members remain: the warnings above say how to remove each");
    }
    Ok(())
}
