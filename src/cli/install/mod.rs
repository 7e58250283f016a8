//! `kubefan install`.

pub mod import_roles;
pub mod manifests;
mod registration;
mod rollout;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::Parser;
use http::StatusCode;
use serde_json::Value;

use self::manifests::{ExternalServer, Manifests};
pub use self::registration::Registration;
use self::rollout::{await_api, await_pods};
use super::api::{Api, elements, path_of, title_of};
use super::changes::Changes;
use super::hub::{HubFlags, NamespaceFlag};
use super::import_flag::ImportFlags;
use super::terminal::{say, warn};
use super::{CommandLine, duration_flag};

/// Install kubefan on the hub, or upgrade it
///
/// Each run states the whole installation, so repeat every flag when you upgrade. Members and the certificate are kept.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Run this image on the hub; none is published, so build one from deploy/Dockerfile
    #[arg(long, value_parser = image_reference)]
    image: Option<String>,

    /// Register a server that you run outside the hub, at an address that the hub's kube-apiserver can reach
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["image", "timeout", "serve_flags"])]
    external: Option<ExternalServer>,

    #[command(flatten)]
    imports: ImportFlags,

    /// How long to wait for the pods, and then for the API; 0s registers the API without waiting
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,

    #[command(flatten)]
    own: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,

    /// More flags for `kubefan serve` in the pods
    #[arg(last = true)]
    serve_flags: Vec<String>,
}

const EXAMPLES: &str = "\
Examples:
  kubefan install --image registry.example/kubefan:0.1.0
  kubefan install --image registry.example/kubefan:0.1.0 --import argocd -- --allow-writes
  kubefan install --external kubefan.example:8443";

fn image_reference(text: &str) -> anyhow::Result<String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/:@[]".contains(&byte);
    ensure!(
        !text.is_empty() && text.bytes().all(allowed) && !text.contains("://"),
        "an image is named as in registry.example/kubefan:0.1.0"
    );
    Ok(text.to_owned())
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    duration_flag::parse(text).context("a duration is written as in 90s or 5m")
}

struct Plan {
    server: Vec<Value>,
    api_services: Vec<Value>,
    /// What an earlier installation made and this one does without.
    obsolete: Vec<Value>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let namespace = &args.own.namespace;
    let mut plan = plan(&args)?;
    let hub = args.hub.api()?;
    fit_to_hub(&hub, namespace, &mut plan).await?;
    rehearse(&hub, &plan).await.map_err(|error| anyhow!("{error:#}; nothing was changed"))?;

    let mut changes = Changes::new(&hub);
    if let Err(error) = apply(&mut changes, &plan.server).await {
        return Err(changes.undo(error).await);
    }
    // An APIService with no server behind it stops the hub from deleting namespaces, so the pods come first.
    let waits = args.external.is_none() && !args.timeout.is_zero();
    if waits {
        await_pods(&hub, namespace, args.timeout).await?;
    }
    if let Err(error) = apply(&mut changes, &plan.api_services).await {
        return Err(changes.undo(error).await);
    }
    remove(&hub, &plan.obsolete).await?;

    if waits {
        await_api(&hub, &plan.api_services, args.timeout).await?;
        say("kubefan is running. Add a member with: kubefan join NAME --member-kubeconfig FILE");
    } else if let Some(ExternalServer { host, port }) = &args.external {
        warn(format!("the hub cannot finish deleting namespaces until `kubefan serve` answers at {host}:{port}"));
    } else {
        warn("the hub cannot finish deleting namespaces until one of kubefan's pods is ready");
    }
    Ok(ExitCode::SUCCESS)
}

fn plan(args: &Args) -> anyhow::Result<Plan> {
    let namespace = &args.own.namespace;
    let imports = args.imports.resolve(namespace)?;
    let mut manifests = Manifests::for_namespace(namespace)?;
    let mut obsolete = Vec::new();
    match (&args.image, &args.external) {
        (Some(image), _) => {
            let import_flags = imports.iter().map(|import| format!("--import={import}"));
            manifests.run_image(image, &import_flags.chain(args.serve_flags.iter().cloned()).collect::<Vec<_>>());
            check_pod_arguments(&manifests.workload, namespace)?;
        }
        (None, Some(server)) => {
            manifests.point_at(server);
            obsolete = std::mem::take(&mut manifests.workload);
        }
        (None, None) => bail!(
            "no image of kubefan is published: build one from deploy/Dockerfile and pass --image IMAGE, or run the \
             server yourself and pass --external HOST:PORT"
        ),
    }
    let mut server = manifests.foundation;
    server.extend(imports.iter().flat_map(|import| import_roles::needed(import, namespace)));
    server.extend(manifests.workload);
    Ok(Plan { server, api_services: manifests.api_services, obsolete })
}

/// A wrong flag is better met here than in the log of a pod that will not start.
fn check_pod_arguments(workload: &[Value], namespace: &str) -> anyhow::Result<()> {
    let arguments = workload
        .iter()
        .flat_map(|object| elements(object, "/spec/template/spec/containers/0/args"))
        .filter_map(Value::as_str)
        .map(|argument| argument.replace("$(POD_NAMESPACE)", namespace).replace("$$", "$"));
    CommandLine::try_parse_from(std::iter::once("kubefan".to_owned()).chain(arguments)).map(drop).map_err(|usage| {
        let usage = usage.to_string();
        let cause = usage.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("`kubefan serve` would not start with the flags after --: {cause}")
    })
}

async fn fit_to_hub(hub: &Api, namespace: &str, plan: &mut Plan) -> anyhow::Result<()> {
    if let Some(Registration { namespace: used, helm_release }) = Registration::find(hub).await? {
        if let Some(release) = helm_release {
            bail!("kubefan is installed by the Helm release {release} in {used}: change it with `helm upgrade`");
        }
        ensure!(
            used == namespace,
            "kubefan is already installed in the namespace {used}: pass --namespace {used}, or uninstall it first"
        );
    }
    if let Some(existing) = hub.find(&format!("/api/v1/namespaces/{namespace}")).await? {
        ensure!(
            existing["metadata"]["deletionTimestamp"].is_null(),
            "the namespace {namespace} is being deleted: try again once it is gone"
        );
        // Our Pod Security labels could stop the pods of whoever else lives there.
        if !manifests::is_ours(&existing) {
            plan.server.retain(|object| object["kind"] != "Namespace");
        }
    }
    for object in plan.server.iter().filter(|object| import_roles::is_grant(object)) {
        if let Some(source_namespace) = object["metadata"]["namespace"].as_str() {
            ensure!(
                hub.find(&format!("/api/v1/namespaces/{source_namespace}")).await?.is_some(),
                "the hub has no namespace {source_namespace} to import from: create it, or name another with \
                 --import SOURCE=NAMESPACES"
            );
        }
    }
    let mut granted = import_roles::present(hub).await?;
    granted.retain(|old| !plan.server.iter().any(|new| path_of(new) == path_of(old)));
    plan.obsolete.extend(granted);
    Ok(())
}

async fn rehearse(hub: &Api, plan: &Plan) -> anyhow::Result<()> {
    for object in plan.server.iter().chain(&plan.api_services) {
        match hub.rehearse_apply(object).await {
            // Its namespace or its role was only rehearsed.
            Err(error) if error.is(StatusCode::NOT_FOUND) => {}
            outcome => drop(outcome.with_context(|| format!("cannot apply {}", title_of(object)))?),
        }
    }
    Ok(())
}

async fn apply(changes: &mut Changes<'_>, objects: &[Value]) -> anyhow::Result<()> {
    for object in objects {
        let (_, effect) = changes.apply(object).await?;
        say(format!("{} {effect}", title_of(object)));
    }
    Ok(())
}

pub async fn remove(hub: &Api, objects: &[Value]) -> anyhow::Result<()> {
    for object in objects {
        let title = title_of(object);
        if hub.delete(&path_of(object)).await.with_context(|| format!("cannot delete {title}"))? {
            say(format!("{title} deleted"));
        }
    }
    Ok(())
}
